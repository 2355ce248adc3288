"""Defines MAPPO's settings and schedules. `docs/configuration.md` explains each of them."""

from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import AfterValidator, Field, JsonValue

from volley.algorithms.mappo.constraint import ConstraintConfig
from volley.algorithms.ppo.config import PpoConfig
from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.spec import EnvSpec
from volley.errors import BadInput
from volley.plugin import ConfigSection

_SCHEDULE_STEPS = 100  # An env's arguments change at most this often in a horizon.


def _validate_schedule(points: list[list[int | float]]) -> list[list[int | float]]:
    if not points or any(len(point) != 2 for point in points):
        raise ValueError("write it as [[progress, value], ...], such as [[0, 0.2], [0.5, 1.0]]")
    if points[0][0] < 0 or points[-1][0] > 1 or any(a[0] >= b[0] for a, b in pairwise(points)):
        raise ValueError("progress must rise from one point to the next, within 0 to 1")
    return points


Schedule = Annotated[list[list[int | float]], AfterValidator(_validate_schedule)]
"""Points of `[progress, value]`, which are interpolated linearly."""


class SchedulesConfig(ConfigSection):
    """Schedules env arguments and the weights of reward components over a run, by name."""

    env: dict[str, Schedule] = Field(default_factory=dict)
    rewards: dict[str, Schedule] = Field(default_factory=dict)


class SelfPlayConfig(ConfigSection):
    """Sets how often a team plays against an earlier version of the policy."""

    past_share: float = Field(default=0.0, ge=0, le=1)


class ImitationConfig(ConfigSection):
    """Sets for how many env steps a new run imitates the env's expert, before PPO begins."""

    steps: int = Field(default=0, ge=0)


class EvaluationConfig(ConfigSection):
    """Sets the greedy evaluations that run during training, and that choose `RUN@best`."""

    share: float = Field(default=0.05, ge=0, le=1)
    count: int = Field(default=100, ge=1, le=1_000_000)
    episodes: int = Field(default=256, ge=2, le=1000)
    max_steps: int = Field(default=1000, ge=1)


class MappoConfig(PpoConfig):
    """Adds to PPO's settings an env, the weights of its reward components, and schedules."""

    FIXED: ClassVar[tuple[str, ...]] = (
        *PpoConfig.FIXED,
        "env.name",
        "env.teams",
        "env.message_bytes",
        "env.arguments.message_bytes",
        "self_play",
    )
    DERIVED: ClassVar[tuple[str, ...]] = (*PpoConfig.DERIVED, "env.folder")

    env: EnvConfig
    rewards: dict[str, float] = Field(default_factory=dict)
    training_defaults: dict[str, JsonValue] = Field(default_factory=dict)
    imitation: ImitationConfig = ImitationConfig()
    schedules: SchedulesConfig = SchedulesConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    self_play: SelfPlayConfig = SelfPlayConfig()
    constraint: ConstraintConfig = ConstraintConfig()

    def cost_limit(self) -> float | None:
        """Returns the limit on the mean of `constraint.metric`, if there is one."""
        return None if isinstance(self.constraint.limit, str) else self.constraint.limit

    def past_share(self) -> float:
        return self.self_play.past_share

    def has_opponents(self) -> bool:
        """Returns whether teams play against each other, so that the mean return is no score."""
        return bool(self.past_share()) or len(set(self.spec.teams)) > 1

    def env_at(self, progress: float) -> EnvConfig:
        """Returns the env with its scheduled arguments. Evaluation uses a progress of 1."""
        return self.env.with_arguments(self.scheduled_arguments(progress)).for_run(self.spec)

    def training_env(self, progress: float) -> EnvConfig:
        """Returns that env, with `training_defaults` for the arguments that nothing else sets."""
        env = self.env_at(progress)
        return env.with_arguments(self.training_defaults | env.arguments)

    def scheduled_arguments(self, progress: float) -> dict[str, Any]:
        """Returns the scheduled env arguments. A schedule of integers gives integers."""
        rounded, arguments = int(progress * _SCHEDULE_STEPS) / _SCHEDULE_STEPS, {}
        for name, points in self.schedules.env.items():
            value, whole = _interpolate(points, rounded), all(isinstance(v, int) for _, v in points)
            arguments[name] = round(value) if whole else value
        return arguments

    def reward_weights(self, progress: float) -> dict[str, float]:
        """Returns each reward component's weight, in the order of `spec.rewards`."""
        weights = dict.fromkeys(self.spec.rewards, 1.0) | self.rewards
        for name, points in self.schedules.rewards.items():
            weights[name] *= _interpolate(points, progress)
        return weights

    def has_curriculum(self) -> bool:
        return bool(self.schedules.env or self.schedules.rewards)

    def user_code(self) -> list[str]:
        return super().user_code() + self.training_env(1).user_code()

    def check_origin(self, origin: Self) -> None:
        if isinstance(origin, MappoConfig) and origin.spec.kinds != self.spec.kinds:
            ours, theirs = (each.env.arguments.get("message_bytes", 0) for each in (self, origin))
            if ours != theirs:
                raise BadInput(
                    f"--from: set env.arguments.message_bytes to {theirs}, as in that run."
                )
        super().check_origin(origin)

    def completed(self, folder: Path | None) -> Self:
        """Makes the env once, and again at each point of a schedule, to find its shapes."""
        home = str(folder or self.env.folder or Path.cwd()) if self.env.has_files else ""
        config = self.model_copy(update={"env": self.env.model_copy(update={"folder": home})})
        spec = _spec_of(config.env_at(1))
        config = config.model_copy(update={"spec": spec})
        if self.past_share() and len(set(spec.slot_teams())) < 2:
            raise BadInput("self_play.past_share needs opposing teams, and this env has one team.")
        for name, points in self.schedules.env.items():
            if any(_spec_of(config.env_at(progress)) != spec for progress, _ in points):
                raise BadInput(
                    f"schedules.env.{name} changes the env's agents or spaces, which a run keeps."
                )
        if self.training_defaults and _spec_of(config.training_env(1)) != spec:
            raise BadInput("training_defaults must not change the env's agents or spaces.")
        if self.imitation.steps:
            _check_expert(config.env)
        for table, names in (("", self.rewards), ("schedules.", self.schedules.rewards)):
            for name in names.keys() - spec.rewards:
                raise BadInput(
                    f"{table}rewards.{name}: the env has no such reward component. "
                    f"It has {', '.join(spec.rewards)}."
                )
        if self.cost_limit() is not None:
            if config.has_opponents():
                raise BadInput("constraint.limit is for one team, and this run has opposing ones.")
            self.constraint.check_env(spec)
            if self.rewards.get(component := self.constraint.component, 1) <= 0:
                raise BadInput(
                    f"rewards.{component} must be above 0, since the constraint works by scaling "
                    'it. To train without it, also set constraint.limit to "none".'
                )
        return config.with_checked_net(folder)


def _interpolate(points: list[list[float]], progress: float) -> float:
    return float(np.interp(progress, *np.transpose(points)))


def _check_expert(env: EnvConfig) -> None:
    hook = getattr(catalog.env_module(env), "expert", None)
    if not (hook and hook(env)):
        raise BadInput(f"imitation.steps must be 0, since {env.name} has no expert to imitate.")


def _spec_of(env: EnvConfig) -> EnvSpec:
    try:
        envs = catalog.make(env, 1, 0)
    except BadInput as error:
        unknown = ":" in env.name and "keyword argument 'message_bytes'" in str(error)
        if unknown:
            raise BadInput(f"{error} For learned messages, set env.message_bytes.") from error
        raise
    with closing(envs):
        return envs.spec

"""Defines the settings of continual RL. `docs/configuration.md` explains each of them."""

from collections.abc import Sequence
from itertools import product, zip_longest
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from volley.algorithms.continual.stages import Stage, probe_stages
from volley.algorithms.ppo.config import PpoConfig
from volley.envs import maze
from volley.envs.catalog import EnvConfig
from volley.errors import BadInput
from volley.plugin import ConfigSection

_MAX_HEADS = 127  # Each head is an agent type, and a type is one signed byte.


class TaskConfig(ConfigSection):
    """Configures one entry of `tasks`. What it leaves out is taken from `env` and `evaluation`."""

    name: str = ""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    success_return: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in sorted(values.keys() - cls.model_fields) if isinstance(values, dict) else ():
            raise ValueError(f"a task has no {key!r}, only {', '.join(cls.model_fields)}")
        return values


class ScheduleConfig(ConfigSection):
    """Sets the order of the tasks, and the length of a block."""

    order: list[int] = Field(default_factory=list)
    episodes: int = Field(default=0, ge=0)
    announced: bool = True
    together: bool = False


class RewardsConfig(ConfigSection):
    """Weights the env's reward components."""

    goal: float = Field(default=1.0, ge=0)
    skill: float = Field(default=0.02, ge=0)
    normalise: bool = True


class ExplorationConfig(ConfigSection):
    """Sets the intrinsic reward, and the KL penalty towards the uniform policy (`dither`)."""

    enabled: bool = True
    method: Literal["none", "rnd", "curiosity"] = "none"
    weight: float = Field(default=0.1, ge=0.01, le=1)
    drift_weight: float = Field(default=0.1, ge=0.01, le=1)
    least_weight: float = Field(default=0.01, ge=0.01, le=1)
    half_life: float = Field(default=200.0, gt=0)
    dither: float = Field(default=6.0, ge=0)
    dither_half_life: float = Field(default=8.0, gt=0)
    cap: float = Field(default=1.0, gt=0)
    width: int = Field(default=32, ge=1, le=4096)
    learning_rate: float = Field(default=0.003, gt=0, le=1)


class DriftConfig(ConfigSection):
    """Sets the detection of unannounced changes to a task, and the response to them."""

    enabled: bool = True
    contexts: int = Field(default=8, ge=0, le=256)
    evidence: float = Field(default=15.0, gt=0)
    shrink: float = Field(default=0.8, ge=0, le=1)
    passes: int = Field(default=3, ge=1, le=100)
    threshold: float = Field(default=0.15, gt=0)
    window: int = Field(default=400, ge=2, le=1 << 16)
    memory: int = Field(default=2000, ge=2)


class ReplayConfig(ConfigSection):
    """Sets the buffer of old samples, and how much of each minibatch they make up."""

    enabled: bool = True
    capacity: int = Field(default=20_000, ge=1)
    keep_share: float = Field(default=0.1, gt=0, le=1)
    half_life: float = Field(default=0.01, gt=0)
    new_share: float = Field(default=0.7, ge=0.01, le=1)
    priority_share: float = Field(default=0.2, ge=0, le=1)
    uniform_share: float = Field(default=0.1, ge=0, le=1)
    policy_cloning: float = Field(default=2.0, ge=0)
    value_cloning: float = Field(default=1.0, ge=0)

    @model_validator(mode="after")
    def _shares_make_a_batch(self) -> Self:
        if abs((total := self.new_share + self.priority_share + self.uniform_share) - 1) > 1e-6:
            raise ValueError(
                "replay.new_share, replay.priority_share and replay.uniform_share "
                f"must add up to 1, and not to {total:g}"
            )
        return self


class EwcConfig(ConfigSection):
    """Sets elastic weight consolidation."""

    enabled: bool = False
    strength: float = Field(default=300.0, ge=0)
    samples: int = Field(default=512, ge=1, le=1 << 16)


class HeadsConfig(ConfigSection):
    """Gives the policy an output layer for each task."""

    enabled: bool = False
    count: int = Field(default=0, ge=0, le=_MAX_HEADS)


class EvaluationConfig(ConfigSection):
    """Sets the evaluations that run during training."""

    enabled: bool = True
    count: int = Field(default=60, ge=1, le=1_000_000)
    episodes: int = Field(default=100, ge=1, le=10_000)
    max_steps: int = Field(default=10_000, ge=1)
    success_return: float | None = None


class RecoveryConfig(ConfigSection):
    """Sets the extra replay that a task gets while it is being forgotten."""

    enabled: bool = True
    fall: float = Field(default=0.1, gt=0, lt=1)
    priority: float = Field(default=4.0, ge=1)
    batches: int = Field(default=2, ge=0, le=1000)


class EnsembleConfig(ConfigSection):
    """Sets the value heads whose disagreement ranks old tasks for replay."""

    enabled: bool = False
    heads: int = Field(default=5, ge=2, le=256)
    priority: float = Field(default=2.0, ge=1)


class ContinualConfig(PpoConfig):
    """Adds to PPO's settings the tasks, and a section for each part of the algorithm."""

    FIXED: ClassVar[tuple[str, ...]] = (
        *PpoConfig.FIXED,
        *("env.name", "schedule.announced", "heads", "ensemble.enabled", "ensemble.heads"),
        *("exploration.method", "exploration.width"),
    )
    DERIVED: ClassVar[tuple[str, ...]] = (*PpoConfig.DERIVED, "env.folder", "own_ids", "convolved")
    ARCHITECTURE: ClassVar[tuple[str, ...]] = ("net", "ensemble.enabled", "ensemble.heads")

    env: EnvConfig
    tasks: list[TaskConfig] = Field(default_factory=list)
    own_ids: bool = False  # Whether the envs report the task ids themselves.
    convolved: bool = False  # Runs of release 0.3 flattened images, whatever their settings say.
    schedule: ScheduleConfig = ScheduleConfig()
    rewards: RewardsConfig = RewardsConfig()
    exploration: ExplorationConfig = ExplorationConfig()
    drift: DriftConfig = DriftConfig()
    replay: ReplayConfig = ReplayConfig()
    ewc: EwcConfig = EwcConfig()
    heads: HeadsConfig = HeadsConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    recovery: RecoveryConfig = RecoveryConfig()
    ensemble: EnsembleConfig = EnsembleConfig()

    @model_validator(mode="before")
    @classmethod
    def _has_an_env(cls, values: Any) -> Any:
        if (
            isinstance(values, dict)
            and "env" not in values
            and cls.model_fields["env"].is_required()
        ):
            raise ValueError(
                'env.name must be given. Write a file that has extends = "continual", an [env] and '
                "any [[tasks]], as docs/continual.md shows, and train that"
            )
        return values

    def stages(self) -> list[Stage]:
        """Returns the envs that the schedule chooses from. Two may share a task id."""
        tasks, announced = self.tasks or [TaskConfig()], self.schedule.announced
        if not self.tasks and self.env.name == maze.NAME:
            exits = maze.exit_arguments(self.env, announced=announced)
            tasks = [TaskConfig(arguments=dict(arguments)) for arguments in exits]
        stages = []
        for index, task in enumerate(tasks):
            same = task.name in ("", self.env.name)
            env = self.env
            if not same:
                kept = {"folder", "isolation", "wrappers"} if ":" in task.name else {"folder"}
                env = EnvConfig(name=task.name, **env.model_dump(include=kept))
            env = env.for_run(self.spec)
            task_id = 0 if not announced else None if self.own_ids else index
            own, default = task.success_return, self.evaluation.success_return
            threshold = default if own is None else own
            stages.append(Stage(env.with_arguments(task.arguments), task_id, threshold))
        return stages

    def uses_convolutions(self) -> bool:
        return self.net.convolutions and self.convolved

    def has_curriculum(self) -> bool:
        return not (self.schedule.episodes or self.schedule.together)

    def user_code(self) -> list[str]:
        calls = [call for stage in self.stages() for call in stage.env.user_code()]
        if self.env.folder and not calls:  # A task added on resuming would be looked for there.
            calls = [f"look for envs in {self.env.folder!r}"]
        return super().user_code() + list(dict.fromkeys(calls))

    def fits(self, games: int, rows: int, sizes: Sequence[int]) -> bool:
        """Checks the sizes without the last part, which is the `RolloutInfo`."""
        return super().fits(games, rows, sizes[:-1])

    def check_resume(self, saved: Self) -> None:
        """Refuses a task that has moved in the list, since what a run knows is kept by index."""
        old, new = ([(t.name, t.arguments) for t in each.tasks] for each in (saved, self))
        changed = [(i, *pair) for i, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]]
        for (before, task, _), (after, _, other) in product(changed, changed):
            if task and task == other:
                raise BadInput(
                    f"tasks: entry {before} has become entry {after}, but a task's samples and "
                    "scores stay with its index. Restore the order, append any new task, and "
                    "choose what to train with schedule.order."
                )

    def completed(self, folder: Path | None) -> Self:
        """Makes each stage's env once, to find its shapes and its task's id."""
        for name, used in ("memory", self.net.memory != "none"), ("factory", self.net.factory):
            if used:
                raise BadInput(
                    f"net.{name} is for MAPPO. Continual RL rehearses single steps with the "
                    "built-in net, so leave it out."
                )
        user_envs = ":" in self.env.name or any(":" in task.name for task in self.tasks)
        home = str(folder or self.env.folder or Path.cwd()) if user_envs else ""
        config = self.model_copy(update={"env": self.env.model_copy(update={"folder": home})})
        spec, ids = probe_stages(config.stages())
        convolved = self.convolved or not self.spec.kinds  # A new run has no spec yet.
        found = {"own_ids": len(ids) == 1 or any(ids), "convolved": convolved}
        config = config.model_copy(update=found)
        for index in set(self.schedule.order).difference(range(len(ids))):
            choose = f"Choose from 0 to {len(ids) - 1}."
            raise BadInput(f"schedule.order: there is no task {index}. {choose}")
        if self.heads.enabled:
            ids = [ids[i] if s.task is None else s.task for i, s in enumerate(config.stages())]
            count = self.heads.count or min(max(ids) + 1, _MAX_HEADS)
            if count == 1 or not 0 <= min(ids) <= max(ids) < count:
                raise BadInput(
                    f"heads.count: each task's id needs a head, from 0 up, and the ids start as "
                    f"{sorted(set(ids))}. Give a count from 2 to {_MAX_HEADS} that covers all."
                )
            types = [spec.kinds[0].model_copy(update={"name": f"task_{i}"}) for i in range(count)]
            spec = spec.model_copy(update={"kinds": types, "forms": spec.forms * count})
        return config.model_copy(update={"spec": spec}).with_checked_net(folder)

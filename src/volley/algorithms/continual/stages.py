"""Runs the envs of several stages as one batch, with task ids, reward components and success."""

import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.scene import Scene
from volley.envs.spec import EnvSpec
from volley.envs.vector import Arguments, TimeStep, VectorEnv
from volley.errors import BadInput
from volley.plugin import Array

COMPONENTS = "goal", "skill", "exploration"
GOAL, SKILL, EXPLORATION = range(3)

_COMPONENT_OF = {"reward": GOAL, "other": GOAL} | {name: i for i, name in enumerate(COMPONENTS)}
_SUCCESS_METRICS = "success", "is_success"


@dataclass(frozen=True)
class Stage:
    """Describes an env that the schedule can choose, and the task that it counts as.

    Attributes:
        env: Its name and arguments.
        task: Its task id, or None if the env reports that itself.
        success_return: The goal return that counts as a success, if one is set.
    """

    env: EnvConfig
    task: int | None
    success_return: float | None

    def describe(self) -> str:
        """Returns a text that changes if the env or its measure of success does."""
        env = self.env.model_dump(include={"name", "arguments", "wrappers"})
        return json.dumps([env, self.success_return], sort_keys=True)


class StageEnvs(VectorEnv):
    """Concatenates a batch of envs for each stage.

    Its one episode metric is success, which is NaN in a stage that has no measure of it.

    Attributes:
        owners: Each env's index in `stages`.
        returns: Each env's goal return so far in its episode.
    """

    def __init__(self, spec: EnvSpec, stages: Sequence[Stage], counts: Sequence[int], seed: int):
        self.spec, self._stages = spec, stages
        with ExitStack() as on_error:
            self._batches = [
                on_error.enter_context(closing(catalog.make(stage.env, counts[i], seed + i)))
                for i, stage in enumerate(stages)
            ]
            if any(_spaces(batch.spec) != _spaces(spec) for batch in self._batches):
                raise BadInput("The env's spaces are not those that this run started with.")
            self._open = on_error.pop_all()
        sizes = [len(batch.timestep.ended) for batch in self._batches]
        self._slices = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        self._reward_maps = [_reward_map(batch.spec) for batch in self._batches]
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.timestep, self.returns = TimeStep.empty(spec, sum(sizes)), np.zeros(sum(sizes))
        for owner in range(len(stages)):
            self._gather(owner)

    def reset(self, seeds: Sequence[int]) -> None:
        self.returns[:] = 0
        for owner, rows in enumerate(self._slices):
            self._batches[owner].reset(seeds[rows])
            self._gather(owner)

    def step(self, actions: Array) -> None:
        self.step_stages(actions, range(len(self._batches)))

    def step_stages(self, actions: Array, owners: Iterable[int]) -> None:
        """Steps only the envs of those stages."""
        for owner in owners:
            rows = self._slices[owner]
            self._batches[owner].step(actions[rows])
            self.returns[rows][self.timestep.ended[rows]] = 0
            self._gather(owner)

    def request_tasks(self, tasks: Sequence[int]) -> None:
        """Asks envs that choose their own task for one, by stage, from their next reset on."""
        for batch, stage, task in zip(self._batches, self._stages, tasks, strict=True):
            if stage.task is None and hasattr(batch, "requested_task"):
                batch.requested_task = task

    def set_arguments(self, arguments: Arguments) -> None:
        for batch, stage in zip(self._batches, self._stages, strict=True):
            batch.set_arguments(stage.env.with_arguments(arguments).arguments)

    def scene(self, index: int) -> Scene | None:
        owner = int(self.owners[index])
        return self._batches[owner].scene(index - self._slices[owner].start)

    def render_image(self, index: int) -> tuple[Array, float] | None:
        owner = int(self.owners[index])
        return self._batches[owner].render_image(index - self._slices[owner].start)

    def close(self) -> None:
        self._open.close()

    def _gather(self, owner: int) -> None:
        """Copies a stage's time step into the joint one."""
        batch, stage, rows = self._batches[owner], self._stages[owner], self._slices[owner]
        joint, own = self.timestep, batch.timestep
        joint.observations[rows], joint.masks[rows] = own.observations, own.masks
        joint.status[rows], joint.ended[rows] = own.status, own.ended
        joint.task[rows] = own.task if stage.task is None else stage.task
        joint.rewards[rows, 0] = own.rewards[:, 0] @ self._reward_maps[owner]
        self.returns[rows] += joint.rewards[rows, 0, GOAL]
        joint.figures[rows, 0] = _succeeded(stage, batch, self.returns[rows])
        if (heads := len(self.spec.kinds)) > 1:
            tasks = joint.task[rows]
            for task in tasks[(tasks < 0) | (tasks >= heads)]:
                raise BadInput(
                    f"The env's task {task} has no head, since the net has {heads}, from 0 up. "
                    "Start a new run with a higher heads.count."
                )
            joint.kinds[rows, 0] = tasks


def probe_stages(stages: Sequence[Stage]) -> tuple[EnvSpec, list[int]]:
    """Makes each stage's env, and returns their common spec and the task id that each starts in."""
    specs, ids = [], []
    for index, stage in enumerate(stages):
        try:
            envs = catalog.make(stage.env, 1, 0)
        except BadInput as error:
            raise BadInput(f"task {index}: " * (len(stages) > 1) + str(error)) from None
        with closing(envs):
            spec, name = envs.spec, stage.env.name
            ids.append(int(envs.timestep.task[0]))
        if len(spec.agents) != 1:
            raise BadInput(f"{name} has {len(spec.agents)} agents, and continual RL trains one.")
        for component in sorted(set(spec.rewards) - _COMPONENT_OF.keys()):
            raise BadInput(
                f"{name} has a reward component named {component!r}. "
                f"Continual RL knows {', '.join(COMPONENTS)}."
            )
        specs.append(spec)
        if _spaces(spec) != _spaces(specs[0]):
            raise BadInput(
                f"tasks: one net plays them all, so their spaces must agree, but task {index} has "
                f"{_describe(spec)} and task 0 has {_describe(specs[0])}."
            )
    common = {"state": 0, "own_state": False, "rewards": list(COMPONENTS), "figures": ["success"]}
    return specs[0].model_copy(update=common), ids


def _succeeded(stage: Stage, envs: VectorEnv, returns: Array) -> Array:
    """Judges by the stage's threshold, or else by the env's own metric if it has one."""
    if stage.success_return is not None:
        return returns >= stage.success_return
    for index, name in enumerate(envs.spec.figures):
        if name in _SUCCESS_METRICS:
            return (envs.timestep.figures[:, index] > 0) & envs.timestep.ended
    return np.full(len(returns), np.nan)


def _spaces(spec: EnvSpec) -> object:
    """Returns the parts of a spec that all stages must agree on."""
    return spec.kinds[0].model_copy(update={"name": ""}), spec.masked, spec.neighbours


def _describe(spec: EnvSpec) -> str:
    own, masks = spec.kinds[0], " with masks" * spec.masked
    actions = [*(f"one of {n}" for n in own.choices), *(f"a real {b or ''}" for b in own.bounds)]
    return f"{own.observation} observed numbers and actions ({', '.join(actions)}){masks}"


def _reward_map(spec: EnvSpec) -> Array:
    """Returns the 0/1 matrix that maps an env's own reward components to `COMPONENTS`."""
    return np.eye(len(COMPONENTS), dtype=np.float32)[[_COMPONENT_OF[name] for name in spec.rewards]]

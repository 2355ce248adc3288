"""Scores one weights version on some tasks, in envs of its own."""

import math
from typing import Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.scores import TaskResult
from volley.algorithms.continual.stages import StageEnvs
from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.config import MODEL
from volley.envs.global_rngs import OwnGlobalRngs
from volley.plugin import Array, InferenceRequest

RESULTS = TypeAdapter(dict[int, TaskResult])
"""Reads and writes a job's result, by task."""

Play = Literal["greedy", "acting", "untrained"]
"""How actions are chosen: the likeliest, sampled as in training, or as a new net samples them."""

_MAX_NATIVE_ENVS, _MAX_PYTHON_ENVS = 1000, 16  # Each task has at most this many at once.


class EvalSpec(BaseModel):
    """Tells an evaluation job in which stage to play each task, and how many episodes of each."""

    stages: dict[int, int]
    episodes: int
    play: Play = "greedy"


class EvalJob:
    """Plays rounds of one episode in every env, so that short episodes count for no more.

    An episode counts only if the env reports the task that was asked for, so a task may get no
    score. Episode `n` of each task has the seed `seed + n`.
    """

    def __init__(self, config: ContinualConfig, spec: EvalSpec, version: int, seed: int) -> None:
        self._config, self._spec, self._version, self._first_seed = config, spec, version, seed
        self._policy, self._distribution = config.policy(), ActionDistribution(config.spec)
        all_stages = config.stages()
        stages = [all_stages[index] for index in spec.stages.values()]
        limits = [_MAX_PYTHON_ENVS if ":" in s.env.name else _MAX_NATIVE_ENVS for s in stages]
        self._rngs = OwnGlobalRngs()
        with self._rngs:
            counts = [min(spec.episodes, limit) for limit in limits]
            self._envs = StageEnvs(config.spec, stages, counts, seed)
        if any(spec.stages):  # An env that knows nothing of tasks may take no reset options.
            self._envs.request_tasks([*spec.stages])
        owners, sizes = self._envs.owners, np.bincount(self._envs.owners)
        self._tasks, self._stride = np.array([*spec.stages])[owners], sizes[owners]
        self._episode_numbers = np.concatenate([np.arange(size) for size in sizes])
        self._episodes: dict[int, list[tuple[float, float]]] = {task: [] for task in spec.stages}
        self._rng = np.random.default_rng(seed)
        self._start_round()

    def request(self) -> InferenceRequest | None:
        if not self._active.any():
            self._episode_numbers += self._stride
            if self._episode_numbers.min() >= self._spec.episodes:
                self._envs.close()
                return None
            self._start_round()
        rows = self._policy.rows(self._envs.timestep.observations, self._envs.timestep.kinds)
        return InferenceRequest(MODEL, rows[self._active, 0], self._version)

    def deliver(self, outputs: Array, version: int) -> None:
        timestep, active, dist = self._envs.timestep, self._active, self._distribution
        # While its stage plays on, a finished env is stepped too, with an action that it allows.
        padded = np.zeros((len(active), outputs.shape[1]), np.float32)
        padded[active] = outputs
        if self._spec.play == "untrained":
            padded[:] = 0
            padded[:, dist.log_stds] = math.log(self._config.net.initial_noise)
        given = padded, timestep.kinds[:, 0], timestep.masks[:, 0]
        greedy = self._spec.play == "greedy"
        actions = dist.mode(*given) if greedy else dist.sample(*given, self._rng)[0]
        actions = dist.to_env_units(actions, timestep.kinds[:, 0])[:, None]
        with self._rngs:
            self._envs.step_stages(actions, np.unique(self._envs.owners[active]))
        self._steps += 1
        done = active & (timestep.ended | (self._steps >= self._config.evaluation.max_steps))
        for index in (done & (timestep.task == self._tasks)).nonzero()[0]:
            episode = float(self._envs.returns[index]), float(timestep.figures[index, 0])
            self._episodes[self._tasks[index]].append(episode)
        active &= ~done

    def close(self) -> None:
        self._envs.close()

    def results(self) -> dict[int, TaskResult]:
        """Sums up each task that had an episode."""
        played = {task: np.array(each).T for task, each in self._episodes.items() if each}
        return {task: TaskResult.of(*columns) for task, columns in played.items()}

    def result(self) -> bytes:
        return RESULTS.dump_json(self.results())

    def _start_round(self) -> None:
        with self._rngs:
            self._envs.reset((self._first_seed + self._episode_numbers).tolist())
        self._active, self._steps = self._episode_numbers < self._spec.episodes, 0

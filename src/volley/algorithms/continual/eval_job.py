"""Scores one weights version on some tasks, greedily and in envs of its own."""

import numpy as np
from pydantic import BaseModel, TypeAdapter

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.stages import StageEnvs
from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.config import MODEL
from volley.envs.global_rngs import OwnGlobalRngs
from volley.plugin import Array, InferenceRequest

SCORES = TypeAdapter(dict[int, float])
"""Reads and writes a job's result, which is each task's success rate."""

_MAX_NATIVE_ENVS, _MAX_PYTHON_ENVS = 1000, 16  # Each task has at most this many at once.


class EvalSpec(BaseModel):
    """Tells an evaluation job in which stage to play each task, and how many episodes of each."""

    stages: dict[int, int]
    episodes: int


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
        self._successes: dict[int, list[bool]] = {task: [] for task in spec.stages}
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
        # An env that has finished its episode is stepped too, with the first action that it allows.
        padded = np.zeros((len(active), outputs.shape[1]), np.float32)
        padded[active] = outputs
        actions = dist.mode(padded, timestep.kinds[:, 0], timestep.masks[:, 0])
        with self._rngs:
            self._envs.step(dist.to_env_units(actions, timestep.kinds[:, 0])[:, None])
        self._steps += 1
        done = active & (timestep.ended | (self._steps >= self._config.evaluation.max_steps))
        for index in (done & (timestep.task == self._tasks)).nonzero()[0]:
            self._successes[self._tasks[index]].append(timestep.figures[index, 0] > 0)
        active &= ~done

    def close(self) -> None:
        self._envs.close()

    def scores(self) -> dict[int, float]:
        """Returns the success rate of each task that had an episode."""
        return {task: float(np.mean(wins)) for task, wins in self._successes.items() if wins}

    def result(self) -> bytes:
        return SCORES.dump_json(self.scores())

    def _start_round(self) -> None:
        with self._rngs:
            self._envs.reset((self._first_seed + self._episode_numbers).tolist())
        self._active, self._steps = self._episode_numbers < self._spec.episodes, 0

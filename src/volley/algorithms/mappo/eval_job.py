"""Plays the greedy episodes of an evaluation during training, in an actor."""

import time
from collections.abc import Generator
from contextlib import closing, suppress

import numpy as np
from pydantic import BaseModel

from volley.algorithms.mappo.config import MappoConfig
from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.config import MODEL
from volley.envs import catalog
from volley.envs.episodes import Episodes, EpisodeTracker
from volley.envs.global_rngs import OwnGlobalRngs
from volley.envs.vector import ACTING, VectorEnv
from volley.plugin import YIELD, Array, InferenceRequest, Job


class EvalSpec(BaseModel):
    """Tells a job how many episodes each of its versions plays."""

    episodes: int


class EvalResult(BaseModel):
    """Reports an evaluation job.

    Attributes:
        returns: For each of the job's versions, each episode's `return`, and with several agent
            types `return/TYPE` too. A value is None where no such agent took part.
        steps: The env steps that it took.
        seconds: The actor's time that it took, which includes making the envs.
    """

    returns: list[dict[str, list[float | None]]] = []
    steps: int = 0
    seconds: float = 0


class EvalJob:
    """Lets each of a job's versions play from the same seeds, in envs of its own.

    The envs have the arguments that the schedules end with, as in `volley eval`. There are never
    more of them than training has, and an episode is cut off after `evaluation.max_steps`.
    """

    def __init__(self, config: MappoConfig, job: Job) -> None:
        self._config, self._result, self._rngs = config, EvalResult(), OwnGlobalRngs()
        self._policy, self._distribution = config.policy(), ActionDistribution(config.spec)
        self._outputs: Array = np.empty(0)
        self._requests = self._play(job)

    def request(self) -> InferenceRequest | None:
        started, request = time.perf_counter(), None
        with self._rngs, suppress(StopIteration):
            request = next(self._requests)
        self._result.seconds += time.perf_counter() - started
        return request

    def deliver(self, outputs: Array, version: int) -> None:
        self._outputs = outputs.copy()  # They are read only at the next request.

    def close(self) -> None:
        """Closes the envs of a job that is left unfinished."""
        self._requests.close()

    def result(self) -> bytes:
        return self._result.model_dump_json().encode()

    def _play(self, job: Job) -> Generator[InferenceRequest, None, None]:
        config, episodes = self._config, EvalSpec.model_validate_json(job.details).episodes
        count = min(episodes, config.fleet.games or episodes)
        with closing(catalog.make(config.env_at(1), count, job.seed)) as envs:
            size = len(envs.timestep.ended)
            # A round of fewer episodes would cost as much, since every env is stepped.
            firsts = range(job.seed, job.seed + episodes // size * size, size)
            for version in job.versions:
                rounds = []
                for first in firsts:
                    envs.reset(range(first, first + size))
                    rounds.append((yield from self._play_round(envs, version)))
                self._result.returns.append(_returns(Episodes.concatenate(rounds)))

    def _play_round(
        self, envs: VectorEnv, version: int
    ) -> Generator[InferenceRequest, None, Episodes]:
        """Plays one episode in every env, so that short episodes count for no more."""
        tracker, now, distribution = EpisodeTracker(envs), envs.timestep, self._distribution
        for _ in range(self._config.evaluation.max_steps):
            if not tracker.running.any():
                break
            acting = np.nonzero(now.status == ACTING)
            actions = np.zeros((*now.status.shape, envs.spec.action_size), np.float32)
            if len(slots := acting[1]):
                types = now.kinds[acting]
                rows = self._policy.rows(now.observations[acting], types, slots)
                yield InferenceRequest(MODEL, rows, version)
                greedy = distribution.mode(self._outputs, types, now.masks[acting])
                actions[acting] = distribution.to_env_units(greedy, types)
            else:
                yield YIELD
            envs.step(actions)
            tracker.record_step()
            self._result.steps += len(now.ended)
        return tracker.results(len(now.ended))


def _returns(played: Episodes) -> dict[str, list[float | None]]:
    return {
        name: [value if np.isfinite(value) else None for value in values.tolist()]
        for name, values in played.metrics.items()
        if name.partition("/")[0] == "return"
    }

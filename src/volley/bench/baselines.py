"""Measures the baselines of a fleet: the net alone, and the search alone, on the same cores."""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from volley.inference.backends import make_backends
from volley.inference.backends.stub import StubModel
from volley.plugin import Evaluate, LearnerContext, RunConfig
from volley.plugin.registry import find_algorithm

_SEARCH_GAMES = 128
_SAMPLE_GAMES = 24
_MAX_SAMPLE_STEPS = 20_000


class BareNet:
    """Runs the worker's fastest backend in a tight loop, on as many threads as the worker has."""

    def __init__(self, config: RunConfig) -> None:
        self._threads = config.fleet.worker_threads
        algorithm = find_algorithm(config.algorithm)
        with TemporaryDirectory() as folder:
            self.weights = algorithm.make_learner(config, LearnerContext(Path(folder))).weights()
        name, backend = next(iter(make_backends(config).items()))
        self._model = algorithm.make_models(config)[name]
        self.evaluate = backend.load(self.weights[name])
        self.backend = backend.name

    def rate(self, batch: int, seconds: float) -> float:
        """Returns the evaluations a second at one batch size, measured for `seconds`."""
        rows = self._model.examples(batch)
        self.evaluate(rows)

        def loop(_: int) -> float:
            started, calls = time.monotonic(), 0
            while (elapsed := time.monotonic() - started) < seconds:
                self.evaluate(rows)
                calls += 1
            return calls * batch / elapsed

        with ThreadPoolExecutor(self._threads) as pool:
            return sum(pool.map(loop, range(self._threads)))


@dataclass(frozen=True)
class SearchRate:
    """Reports how fast the actors work when inference costs nothing."""

    evaluations_per_second: float  # with the stub in the same process, summed over the cores
    simulations_per_cpu_second: float  # of the search and its encoding, without the stub's time


def measure_search(config: RunConfig, seconds: float, cores: int) -> SearchRate:
    """Runs a rollout group against the stub on each core, for `seconds`."""
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        rates = list(pool.map(partial(_search_on_one_core, config, seconds), range(cores)))
    return SearchRate(
        sum(rate.evaluations_per_second for rate in rates),
        sum(rate.simulations_per_cpu_second for rate in rates) / cores,
    )


def _search_on_one_core(config: RunConfig, seconds: float, seed: int) -> SearchRate:
    stubs = {name: StubModel(signature) for name, signature in config.signatures().items()}
    group = find_algorithm(config.algorithm).make_rollout_group(config, seed)
    group.set_workload(_SEARCH_GAMES, b"")
    started, cpu_started, in_stub, evaluations = time.monotonic(), time.thread_time(), 0.0, 0
    while (elapsed := time.monotonic() - started) < seconds and (request := group.request()):
        before = time.thread_time()
        outputs = stubs[request.model](request.rows)
        in_stub += time.thread_time() - before
        group.deliver(outputs, 1)
        group.collect()
        evaluations += len(outputs)
    cpu_seconds = time.thread_time() - cpu_started - in_stub
    return SearchRate(evaluations / elapsed, group.steps / cpu_seconds)


def simulations_per_game(config: RunConfig, evaluate: Evaluate) -> float:
    """Returns the mean simulations in a game, or env steps in an episode, from whole games.

    A fleet is measured for too short a time to finish enough games to count them.
    """
    group = find_algorithm(config.algorithm).make_rollout_group(config, 0)
    group.set_workload(_SAMPLE_GAMES, b"")
    if not config.IN_ENVS:  # Games now play on to their ends, whereas envs would stop at once.
        group.set_workload(0, b"")
    outputs, games = next(iter(config.signatures().values())).outputs, 0
    while request := group.request():
        group.deliver(evaluate(request.rows).astype(outputs.dtype), 1)
        if config.IN_ENVS and (experience := group.collect()):
            games += experience.games
            if games >= 4 * _SAMPLE_GAMES or group.steps >= _MAX_SAMPLE_STEPS:
                return group.steps / max(1, games)
    return group.steps / _SAMPLE_GAMES

"""Sizes a fleet to the machine. `docs/benchmarks.md` has the measurements behind the rules."""

import math

from volley.config.schema import MOST_GROUPS
from volley.config.settings import Settings

SIZED = tuple(
    f"fleet.{name}"
    for name in ("actors", "groups", "dispatchers", "worker_threads", "learner_threads")
)

_CORES_PER_CPU_ACTOR = 8  # a CPU spends over ten times as long in the net as in the search
_REQUESTS_PER_THREAD = 1.5  # so that a thread of the worker finds a request waiting
_MOST_DIRECT_ACTORS = 32  # up to here, a dispatcher was measured to cost more than it saves


def size_fleet(given: Settings, *, device: str, cores: int) -> Settings:
    """A value for each of `SIZED`, to suit those that were `given`."""
    learner_threads = 1
    if device == "cpu":
        actors = 1 + cores // _CORES_PER_CPU_ACTOR
        # The worker's threads yield to every other, so they can claim every core.
        worker_threads = cores
        learner_threads = min(8, max(1, cores // 2))
    elif device == "cuda":
        actors = max(1, cores - 2)
        worker_threads = 2  # one copies while the other computes
    else:
        actors, worker_threads = cores, 1
    actors = given.get("fleet.actors", actors)
    requests = _REQUESTS_PER_THREAD * given.get("fleet.worker_threads", worker_threads)
    groups = min(MOST_GROUPS, max(2, math.ceil(requests / max(1, actors))))
    dispatchers = max(0, actors - 1) // _MOST_DIRECT_ACTORS
    sizes = actors, groups, dispatchers, worker_threads, learner_threads
    return dict(zip(SIZED, sizes, strict=True))

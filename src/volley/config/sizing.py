"""Sizes a fleet to the machine. `docs/benchmarks.md` has the measurements behind the rules."""

from volley.config.settings import Settings

SIZED = ("fleet.actors", "fleet.dispatchers", "fleet.worker_threads", "fleet.learner_threads")

_CORES_PER_CPU_ACTOR = 12  # a CPU spends over ten times as long in the net as in the search
_ACTORS_PER_DISPATCHER = 16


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
    dispatchers = given.get("fleet.actors", actors) // _ACTORS_PER_DISPATCHER
    return dict(zip(SIZED, (actors, dispatchers, worker_threads, learner_threads), strict=True))

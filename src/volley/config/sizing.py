"""Sizes a fleet to the machine. `docs/benchmarks.md` has the measurements behind the rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from volley import machine
from volley.config.settings import Settings
from volley.plugin import RunConfig
from volley.plugin.config import MAX_ACTORS, MAX_GROUPS, MAX_THREADS

_SIZED_FIELDS = ("actors", "groups", "dispatchers", "worker_threads", "learner_threads")
SIZED = tuple(f"fleet.{name}" for name in _SIZED_FIELDS)
"""The settings that follow the machine at each start, unless the user has given them."""

_DEFAULT_MEMORY_SHARE = 0.8  # The share is of the machine's or the container's memory.
_REQUESTS_PER_THREAD = 1.5  # This many let each thread of a worker find a request waiting.
_MAX_DIRECT_ACTORS = 32  # Up to here, a dispatcher was measured to cost more than it saves.
_FIRST_ACTORS_PER_GPU = 6  # The local runner adds more if it measures that these cannot fill it.


@dataclass(frozen=True)
class Node:
    """Describes one machine of a cluster by its cores and GPUs."""

    id: str
    cores: int
    gpus: int


def worker_devices(device: str, listed: Sequence[str], nodes: Sequence[Node] = ()) -> list[str]:
    """Returns each worker's device.

    Unless the user has `listed` them, there is one worker, or on a cluster one for each GPU or for
    each machine.
    """
    counts = {"cuda": sum(node.gpus for node in nodes), "cpu": len(nodes)}
    return list(listed) or [device] * max(1, counts.get(device, 1))


def threads_per_worker(device: str, cores: int) -> int:
    """Returns how many threads a worker on that kind of device should have.

    On a GPU, one copies while the other computes. On a CPU they run at a low priority, so they
    can claim every core.
    """
    return {"cpu": min(max(1, cores), MAX_THREADS), "cuda": 2, "stub": 1}[device]


def most_gpu_actors(cores: int, workers: int) -> int:
    """Returns how many actors have a core each, beside the learner and the workers on GPUs."""
    return min(max(1, cores - 1 - workers), MAX_ACTORS)


def size_fleet(
    given: Settings,
    *,
    device: str,
    cores: int,
    workers: int = 1,
    nodes: Sequence[Node] = (),
    cores_per_actor: int = 8,
) -> Settings:
    """Returns a value for each setting in `SIZED`.

    Args:
        given: The settings that the user chose, which the others have to suit.
        device: The run's kind of device: `cpu`, `cuda` or `stub`.
        cores: The cores of this machine, which runs the learner.
        workers: The number of inference workers.
        nodes: The cluster that runs the other services. Without one, this machine runs them.
        cores_per_actor: On a CPU, there is a further actor for each so many cores.
    """
    node_cores = [node.cores for node in nodes] or [cores]
    if device == "cpu":
        actors = sum(1 + each // cores_per_actor for each in node_cores)
    elif device == "cuda":
        actors = most_gpu_actors(sum(node_cores), workers)
        actors = actors if nodes else min(actors, _FIRST_ACTORS_PER_GPU * workers)
    else:
        actors = sum(node_cores)
    actors = given.get("fleet.actors", min(actors, MAX_ACTORS))
    worker_threads = threads_per_worker(device, sum(node_cores) // workers)
    trains_on_cpu = (given.get("fleet.learner_device") or device) == "cpu"
    learner_threads = min(8, max(1, cores // 2)) if trains_on_cpu else 1
    requests = _REQUESTS_PER_THREAD * workers * given.get("fleet.worker_threads", worker_threads)
    groups = min(MAX_GROUPS, max(2, math.ceil(requests / max(1, actors))))
    dispatchers = max(0, actors - 1) // _MAX_DIRECT_ACTORS
    sizes = actors, groups, dispatchers, worker_threads, learner_threads
    return dict(zip(SIZED, sizes, strict=True))


def memory_budget_mb(config: RunConfig) -> int:
    """Returns `limits.memory_mb`, or else the default share of this machine's memory."""
    return config.limits.memory_mb or int(_DEFAULT_MEMORY_SHARE * machine.memory_mb())

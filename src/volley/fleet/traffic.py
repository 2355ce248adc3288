"""The fleet's counters, added up over its services."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, zip_longest

from pydantic import BaseModel

from volley.wire.messages import Counters, Role

_SHORTEST = 1e-5  # seconds
_PER_DOUBLING = 4
_BUCKETS = 96


class Traffic(BaseModel):
    evaluations: int = 0
    batches: int = 0
    simulations: int = 0
    retries: int = 0
    refused: int = 0
    busy_seconds: float = 0  # of the workers, each averaged over its threads
    # The time that those counts cover, by the services' own clocks, which makes rates exact.
    worker_seconds: float = 0
    actor_seconds: float = 0
    latencies: list[int] = []  # the actors' round trips, counted by `count_latency`

    def add(self, role: Role, before: Counters, after: Counters) -> None:
        for name in ("evaluations", "batches", "simulations", "retries", "refused", "busy_seconds"):
            setattr(self, name, getattr(self, name) + getattr(after, name) - getattr(before, name))
        if role == "gpu_worker":
            self.worker_seconds += after.seconds - before.seconds
        elif role == "actor":
            self.actor_seconds += after.seconds - before.seconds
            counts = zip_longest(self.latencies, after.latencies, before.latencies, fillvalue=0)
            self.latencies = [total + new - old for total, new, old in counts]


def count_latency(counts: list[int], seconds: float) -> None:
    """Adds to a histogram whose buckets are each 19% wider than the last."""
    bucket = min(_BUCKETS - 1, int(_PER_DOUBLING * math.log2(max(seconds / _SHORTEST, 1))))
    counts.extend([0] * (bucket + 1 - len(counts)))
    counts[bucket] += 1


def latency_quantile(counts: Sequence[int], share: float) -> float:
    """In seconds, at the middle of its bucket."""
    bucket = bisect_left(list(accumulate(counts)), share * sum(counts))
    return float(_SHORTEST * 2 ** ((bucket + 0.5) / _PER_DOUBLING))

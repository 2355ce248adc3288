"""The fleet's counters and gauges, added up over its services."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, zip_longest

from pydantic import BaseModel

from volley import machine
from volley.wire.messages import Counters, Gauges

SHORTEST_LATENCY = 1e-5  # seconds
LATENCIES_PER_DOUBLING = 4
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
    cpu_seconds: dict[str, float] = {}  # by role
    latencies: list[int] = []  # the actors' round trips, counted by `count_latency`
    batch_sizes: list[int] = []  # the workers' batches, counted by `count_batch`

    def add(self, role: str, before: Counters, after: Counters) -> None:
        """Lists and maps are replaced, so a shallow copy keeps its figures."""

        def growth(name: str) -> float:
            return max(0, getattr(after, name) - getattr(before, name))

        for name in ("evaluations", "batches", "simulations", "retries", "refused", "busy_seconds"):
            setattr(self, name, getattr(self, name) + growth(name))
        used = self.cpu_seconds.get(role, 0) + growth("cpu_seconds")
        self.cpu_seconds = self.cpu_seconds | {role: used}
        if role == "gpu_worker":
            self.worker_seconds += growth("seconds")
            self.batch_sizes = _grown(self.batch_sizes, before.batch_sizes, after.batch_sizes)
        elif role == "actor":
            self.actor_seconds += growth("seconds")
            self.latencies = _grown(self.latencies, before.latencies, after.latencies)


class Load(BaseModel):
    """What the live processes of one role hold and use, summed over them."""

    count: int = 0
    cores: float = 0
    rss_mb: float = 0
    gpu_mb: float = 0
    queue: int = 0

    @classmethod
    def of(cls, services: Sequence[Gauges]) -> "Load":
        sums = {name: sum(getattr(g, name) for g in services) for name in Gauges.model_fields}
        return cls(count=len(services), **sums)


def own_gauges(*, queue: int = 0) -> Gauges:
    return Gauges(rss_mb=machine.rss_mb(), gpu_mb=machine.gpu_mb(), queue=queue)


def _grown(totals: list[int], before: list[int], after: list[int]) -> list[int]:
    counts = zip_longest(totals, before, after, fillvalue=0)
    return [total + max(0, new - old) for total, old, new in counts]


def _count(counts: list[int], bucket: int) -> None:
    if bucket >= len(counts):
        counts.extend([0] * (bucket + 1 - len(counts)))
    counts[bucket] += 1


def count_batch(counts: list[int], rows: int) -> None:
    """Bucket `i` counts the batches of up to `2**i` rows that no earlier bucket does."""
    _count(counts, (rows - 1).bit_length())


def count_latency(counts: list[int], seconds: float) -> None:
    """Adds to a histogram whose buckets are each 19% wider than the last."""
    doublings = math.log2(max(seconds / SHORTEST_LATENCY, 1))
    _count(counts, min(_BUCKETS - 1, int(LATENCIES_PER_DOUBLING * doublings)))


def latency_at(bucket: int) -> float:
    """In seconds, at the middle of the bucket."""
    return float(SHORTEST_LATENCY * 2 ** ((bucket + 0.5) / LATENCIES_PER_DOUBLING))


def latency_quantile(counts: Sequence[int], share: float) -> float:
    return latency_at(bisect_left(list(accumulate(counts)), share * sum(counts)))

"""Measures one setting of the fleet, on real processes in a temporary run folder."""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import psutil

from volley.config.recipe import Recipe, SettingsLayer
from volley.config.settings import Settings
from volley.errors import Failure
from volley.runners.local import LocalRunner
from volley.runners.serial import SerialRunner
from volley.runtime.service_spec import plan_services
from volley.telemetry.status import Status, last_status
from volley.training.open_run import OpenRun, open_run
from volley.wire.histograms import latency_quantile

_START_SECONDS = 180
_ROUNDS = 5
_SETTLE_SECONDS = 0.8  # for the games in flight to follow the worker's speed

Rate = TypeVar("Rate")


@dataclass(frozen=True)
class Point:
    """Records one setting of the fleet and what was measured with it.

    The fields are `--json` keys.
    """

    device: str
    training: bool
    actors: int  # With 0, everything runs in one process.
    dispatchers: int
    groups: int
    games: int  # 0 is automatic
    batch_rows: int
    flush_ms: float
    evaluations_per_second: float
    simulations_per_second: float
    mean_batch: float
    p50_ms: float | None
    p99_ms: float | None
    worker_busy: float
    cpu: dict[str, float]  # cores in use, by role
    rss_mb: dict[str, float]  # summed over a role's processes
    games_per_second: float = 0  # filled in from the simulations that a game takes

    def simulations_per_cpu_second(self) -> float:
        return self.simulations_per_second / sum(self.cpu.values())

    def settings(self) -> Settings:
        """Returns the fleet's settings that reproduce this point."""
        names = ("actors", "dispatchers", "groups", "games", "batch_rows", "flush_ms")
        return {f"fleet.{name}": getattr(self, name) for name in names}


@dataclass(frozen=True)
class _Sample:
    """Captures the fleet's counters at one moment, with CPU seconds and memory summed by role."""

    clock: float
    status: Status
    cpu: dict[str, float]
    rss_mb: dict[str, float]


def with_settings(recipe: Recipe, settings: Settings) -> Recipe:
    """Returns the recipe with further settings, as if they had been given as flags."""
    return replace(
        recipe, flags=SettingsLayer(recipe.flags.source, recipe.flags.settings | settings)
    )


@contextmanager
def scratch_run(recipe: Recipe) -> Iterator[OpenRun]:
    """Opens a run in a temporary folder, which is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="volley-bench-") as folder:
        run = open_run(recipe, Path(folder))
        try:
            yield run
        finally:
            os.close(run.lock)


def measure(recipe: Recipe, seconds: float, *, warm_up: float = 0) -> Point:
    """Starts a fleet, lets it warm up, and measures it. Both times are in seconds."""
    with scratch_run(recipe) as run:
        if run.config.fleet.actors == 0:
            serial = SerialRunner(run.folder, run.config)
            serial.step()
            samples = _sample_twice(serial.poll, lambda: serial.status, warm_up, seconds)
            serial.stop()
            return _point(run, *samples)
        with LocalRunner(run) as fleet:
            return _measure_fleet(run, fleet, warm_up, seconds)


def measure_in_turns(
    recipe: Recipe, seconds: float, baseline: Callable[[], Rate], *, warm_up: float = 0
) -> list[tuple[Point, Rate]]:
    """Measures a fleet, and a baseline that runs while the fleet is frozen.

    A machine's speed may drift by half within seconds. So the two alternate for several short
    rounds, and only the two rates of one round may be compared.
    """
    rounds = []
    with scratch_run(recipe) as run, LocalRunner(run) as fleet:
        for index in range(_ROUNDS):
            point = _measure_fleet(run, fleet, 0 if index else warm_up, seconds)
            with fleet.frozen():
                rounds.append((point, baseline()))
    return rounds


def median_turn(
    turns: list[tuple[Point, Rate]], rate: Callable[[Rate], float]
) -> tuple[Point, Rate]:
    """Returns the round in which the fleet's share of its baseline's `rate` is the median."""
    return sorted(turns, key=lambda t: t[0].evaluations_per_second / rate(t[1]))[len(turns) // 2]


def _measure_fleet(run: OpenRun, fleet: LocalRunner, warm_up: float, seconds: float) -> Point:
    deadline = time.monotonic() + _START_SECONDS
    while not _has_started(last_status(run.folder), run):
        if time.monotonic() > deadline:
            raise Failure(f"The fleet did not start within {_START_SECONDS} seconds.")
        fleet.poll()
    status = partial(last_status, run.folder)
    return _point(run, *_sample_twice(fleet.poll, status, warm_up + _SETTLE_SECONDS, seconds))


def _has_started(status: Status, run: OpenRun) -> bool:
    return status.evaluations > 0 and len(status.services) == 1 + len(plan_services(run.config))


def _sample_twice(
    work: Callable[[], object], status: Callable[[], Status], warm_up: float, seconds: float
) -> tuple[_Sample, _Sample]:
    """Keeps calling `work`, and returns a sample from after the warm-up and one `seconds` later."""

    def after(duration: float, before: Status) -> _Sample:
        def both_have_reported(now: Status) -> bool:
            return now.evaluations > before.evaluations and now.simulations > before.simulations

        until = time.monotonic() + duration
        while time.monotonic() < until or not both_have_reported(status()):
            if time.monotonic() > until + _START_SECONDS:
                raise Failure(f"The fleet has evaluated nothing for {_START_SECONDS} seconds.")
            work()
        return _sample(status().model_copy())

    first = after(warm_up, Status())
    return first, after(seconds, first.status)


def _sample(status: Status) -> _Sample:
    cpu: dict[str, float] = defaultdict(float)
    rss: dict[str, float] = defaultdict(float)
    for service in status.services:
        process = psutil.Process(service.pid)
        cpu[service.role] += sum(process.cpu_times()[:2])
        rss[service.role] += process.memory_info().rss / 2**20
    return _Sample(time.monotonic(), status, cpu, rss)


def _point(run: OpenRun, first: _Sample, last: _Sample) -> Point:
    fleet, a, b, wall = run.config.fleet, first.status, last.status, last.clock - first.clock
    evaluations = b.evaluations - a.evaluations
    worker_seconds = b.worker_seconds - a.worker_seconds or wall
    actor_seconds = (b.actor_seconds - a.actor_seconds) / max(1, fleet.actors) or wall
    latencies = [new - old for new, old in zip_longest(b.latencies, a.latencies, fillvalue=0)]
    return Point(
        device=run.config.device,
        training=fleet.training,
        actors=fleet.actors,
        dispatchers=fleet.dispatchers,
        groups=fleet.groups,
        games=fleet.games,
        batch_rows=fleet.batch_rows,
        flush_ms=fleet.flush_ms,
        evaluations_per_second=evaluations / worker_seconds,
        simulations_per_second=(b.simulations - a.simulations) / actor_seconds,
        mean_batch=evaluations / (b.batches - a.batches),
        p50_ms=1000 * latency_quantile(latencies, 0.5) if latencies else None,
        p99_ms=1000 * latency_quantile(latencies, 0.99) if latencies else None,
        worker_busy=(b.busy_seconds - a.busy_seconds) / worker_seconds,
        cpu={role: (used - first.cpu[role]) / wall for role, used in last.cpu.items()},
        rss_mb=dict(last.rss_mb),
    )

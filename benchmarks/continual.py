"""Measures continual RL, and prints the tables of `docs/benchmarks.md`.

    python benchmarks/continual.py dispatch
    python benchmarks/continual.py cartpoles --rows preset --minutes 5
    python benchmarks/continual.py minigrid --rows preset together --seeds 0 1

Each seed trains in one process for the table's env steps, or with `--minutes` on a fleet. Its
result is cached, so a later command trains only the seeds and rows that are new. Delete the cache
after a change to the code. `minigrid` and `minatar` need the packages of those names.
"""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import continual_tables as tables
import continual_tasks as tasks
from continual_training import Report, Trial

from volley.config.recipe import parse_assignments
from volley.config.settings import Settings

_PLAIN: Settings = {"replay.enabled": False, "drift.enabled": False}
# Old samples are so few in a batch, or in the buffer, that tasks do fall. That leaves the other
# parts something to do.
_THIN = {"replay.new_share": 0.994, "replay.priority_share": 0.004, "replay.uniform_share": 0.002}
_SMALL: Settings = {"replay.capacity": 30}
_EWC: Settings = {"ewc.enabled": True}
_PARTS: dict[str, Settings] = {
    "ewc": _EWC,
    "ensemble": {"ensemble.enabled": True},
    "no-recovery": {"recovery.enabled": False},
}
METHODS: dict[str, Settings] = {
    "preset": {},
    "fine-tuning": _PLAIN,
    "together": _PLAIN | {"schedule.together": True},
    "ewc": _EWC,
    "ewc-alone": _PLAIN | _EWC,
    "rnd": {"exploration.method": "rnd"},
    "no-dither": {"exploration.dither": 0.0},
    "no-dither+rnd": {"exploration.dither": 0.0, "exploration.method": "rnd"},
    "thin": {**_THIN},
    **{f"thin+{name}": _THIN | part for name, part in _PARTS.items()},
    "small": _SMALL,
    **{f"small+{name}": _SMALL | part for name, part in _PARTS.items()},
}
RESPONSES: dict[str, Settings] = {
    "preset": {},
    "fine-tuning": _PLAIN,
    "no-shrink": {"drift.shrink": 0.0},
    "one-pass": {"drift.passes": 1},
    "no-contexts": {"drift.contexts": 0},
}


@dataclass(frozen=True)
class Table:
    """Describes a benchmark: what is trained and for how long, its rows, and its columns."""

    preset: str
    settings: Settings
    steps: int
    rows: dict[str, Settings]
    cells: Callable[[Sequence[Report]], tables.Cells] = tables.scores


def _acting(settings: Settings, steps: int, target: float) -> Table:
    cells = partial(tables.acting_recovery, target=target)
    return Table("continual", settings, steps, RESPONSES, cells)


# 128 mazes make batches of the size that each of a fleet's two groups does.
_MAZE: Settings = {"fleet.games": 128}
_MOVES = _MAZE | {"schedule.announced": False, "evaluation.count": 120}
TABLES = {
    "cartpoles": Table("continual", tasks.CARTPOLES | {"evaluation.count": 8}, 100_000, METHODS),
    "dispatch": _acting(tasks.DISPATCH, 90_000, 9),
    "hidden-poles": _acting(tasks.HIDDEN_POLES, 80_000, 180),
    "maze": Table("moving-exit", _MAZE | {"evaluation.count": 30}, 720_000, METHODS),
    "moves": Table("moving-exit", _MOVES, 720_000, RESPONSES, tables.greedy_recovery),
    "minigrid": Table("continual", tasks.MINIGRID, 500_000, METHODS),
    "minatar": Table("continual", tasks.MINATAR, 240_000, METHODS),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--rows", nargs="+", help="all of the table's by default")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--steps", type=int, default=0, help="env steps, in place of the table's")
    parser.add_argument("--minutes", type=float, default=0, help="trains on a fleet for so long")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--cache", type=Path, default=Path("bench/continual"))
    asked = parser.parse_args()
    table, cache = TABLES[asked.table], asked.cache.resolve()
    for row in set(asked.rows or ()) - table.rows.keys():
        parser.error(f"{asked.table} has no row {row}. Choose from {', '.join(table.rows)}.")
    if asked.minutes and isinstance(table.cells, partial):
        parser.error(f"{asked.table} counts each rollout's episodes, so it takes no --minutes.")
    os.chdir(Path(__file__).parent)  # A run looks for its envs' module in the working directory.
    for index, row in enumerate(asked.rows or table.rows):
        settings = table.settings | table.rows[row] | parse_assignments(asked.set)
        trial = partial(Trial, table.preset, settings, asked.steps or table.steps, asked.minutes)
        reports = [trial(seed).report(cache) for seed in asked.seeds]
        costs = {key: f"{fmean(r[key] for r in reports):,.0f}" for key in ("steps", "cpu_seconds")}
        cells = table.cells(reports) | costs
        if not index:
            print("| |", " | ".join(cells), "|")
        print(f"| {row} |", " | ".join(cells.values()), "|", flush=True)


if __name__ == "__main__":
    main()

"""Defines `volley sweep`."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Option, Typer

from volley import machine
from volley.cli import options
from volley.config.grid import parse_grid
from volley.errors import Failure
from volley.flags import Force, Json
from volley.runners.sweep import SweepRunner
from volley.runners.sweep_plan import plan_sweep
from volley.runtime.shutdown import StopRequest
from volley.store.output import check_output

commands = Typer()

_VARY = "Try each of these values of a setting. Repeat it for a grid."
_RUN = "The folder for all the runs. Default: runs/PRESET-sweep."
_MINUTES = "Each run's training time. Default: its horizon."
_PARALLEL = "The most runs at once. Default: one for each core."
_METRIC = "What to compare. Default: the algorithm's main metric."


@commands.command()
def sweep(
    source: options.Source,
    vary: Annotated[list[str] | None, Option(metavar="KEY=A,B...", help=_VARY)] = None,
    seeds: Annotated[str, Option(metavar="N,N...", help="Each combination's seeds.")] = "1,2,3",
    run: Annotated[Path | None, Option("--run", metavar="DIR", help=_RUN)] = None,
    minutes: Annotated[float | None, Option(help=_MINUTES)] = None,
    hours: options.Hours = None,
    steps: options.Steps = None,
    cores: options.Cores = None,
    parallel: Annotated[int | None, Option(min=1, metavar="N", help=_PARALLEL)] = None,
    actors: Annotated[int | None, Option(help="For each run. 0 is one process.")] = None,
    device: options.Device = None,
    assignments: options.Assignments = None,
    metric: Annotated[str | None, Option(metavar="NAME", help=_METRIC)] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a grid of settings by seeds, and compare them. The same command again resumes."""
    from volley.plot.sweep_report import report_sweep, sweep_table

    machine.limit_cores(min(cores or sys.maxsize, machine.cores()))
    if (minutes := options.time_limit_minutes(minutes, hours)) is not None:
        options.check_minutes(minutes)
    flags = {"device": device, "fleet.actors": actors}
    shared = [*(assignments or []), *(f"{k}={v}" for k, v in flags.items() if v is not None)]
    recipe = options.parse_recipe(source, shared, {})
    grid = parse_grid(vary or [], recipe.flags.settings)
    parent = run or Path("runs", f"{recipe.name}-sweep")
    plan = plan_sweep(recipe, grid, seeds, parent, minutes=minutes, steps=steps, parallel=parallel)
    picture = parent / "sweep.png"
    for path in (picture, picture.with_suffix(".csv")):
        check_output(path, force=force)

    outcome = SweepRunner(plan, source, shared, _say).run(stop := StopRequest())
    report = report_sweep(plan.trials, outcome, metric, picture, force=force, warn=_say)
    if as_json:
        print(json.dumps(report, default=str))
    else:
        Console(width=None if sys.stdout.isatty() else 10_000).print(sweep_table(report))
    if "picture" in report:
        _say(f"Wrote {picture} and {report['csv']}.")
    if left := len(plan.trials) - len(outcome.done):
        message = f"{left} of {len(plan.trials)} runs are not done. The same command resumes them."
        if not stop:
            raise Failure(message)
        _say(message)
        raise KeyboardInterrupt


def _say(line: str) -> None:
    with suppress(OSError):  # A closed pipe must not end the runs.
        print(line, file=sys.stderr, flush=True)

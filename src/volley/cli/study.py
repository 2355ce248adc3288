"""Defines `volley study`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from volley import machine
from volley.cli import options, sweep
from volley.config.device_probe import find_device
from volley.config.recipe import Recipe
from volley.config.resolve import resolve_new
from volley.errors import BadInput
from volley.flags import Force, Json
from volley.plugin import Study
from volley.plugin.registry import find_algorithm
from volley.runners.study import measure_study, study_grid, training_note
from volley.runners.sweep import SweepRunner
from volley.runners.sweep_plan import plan_sweep
from volley.runtime.shutdown import StopRequest
from volley.store.output import check_output, write_outputs

commands = Typer()

_RUN = "The folder for the runs and the results. Default: runs/PRESET-study."
_EPISODES = "The episodes for each run in each condition."


@commands.command()
def study(
    source: options.Source,
    seeds: Annotated[str, Option(metavar="N,N...", help="Each variant's seeds.")] = "1,2,3",
    episodes: Annotated[int, Option(min=2, max=10_000_000, metavar="N", help=_EPISODES)] = 1000,
    run: Annotated[Path | None, Option("--run", metavar="DIR", help=_RUN)] = None,
    minutes: sweep.Minutes = None,
    hours: options.Hours = None,
    steps: options.Steps = None,
    cores: options.Cores = None,
    parallel: sweep.Parallel = None,
    actors: sweep.Actors = None,
    device: options.Device = None,
    assignments: options.Assignments = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare vehicles with and without messages, in tables and plots. Again, it resumes."""
    from volley.plot.study_report import headline_table, study_files

    minutes = sweep.apply_budget(minutes, hours, cores)
    shared = sweep.shared_assignments(assignments, device, actors)
    recipe = options.parse_recipe(source, shared, {})
    design, parent = _find_study(recipe, minutes), run or Path("runs", f"{recipe.name}-study")
    grid = list(study_grid(design).values())
    plan = plan_sweep(recipe, grid, seeds, parent, minutes=minutes, steps=steps, parallel=parallel)
    paths = {suffix: parent / f"study.{suffix}" for suffix in ("md", "csv", "png", "pdf")}
    for path in paths.values():
        check_output(path, force=force)

    outcome = SweepRunner(plan, source, shared, sweep.say).run(stop := StopRequest())
    if (done := [trial for trial in plan.trials if trial.folder in outcome.done]) and not stop:
        rows = []
        for row in measure_study(design, done, episodes, sweep.say):
            if stop:
                raise KeyboardInterrupt
            rows.append(row)
        design = replace(design, notes=[*design.notes, training_note(design, done)])
        report = {"episodes": episodes, "notes": design.notes, "rows": list(map(asdict, rows))}
        report["files"] = list(map(str, paths.values()))
        # The results come first, so that they are not lost if a file cannot be written.
        print(json.dumps(report) if as_json else headline_table(design, rows, episodes).rstrip())
        contents = study_files(design, rows, episodes)
        write_outputs({path: contents[suffix] for suffix, path in paths.items()}, force=force)
        sweep.say(f"Wrote {', '.join(map(str, paths.values()))}.")
    elif len(done) == len(plan.trials):
        raise KeyboardInterrupt
    sweep.check_finished(plan, outcome, stop)


def _find_study(recipe: Recipe, minutes: float | None) -> Study:
    config = resolve_new(
        recipe, minutes=minutes, find_device=find_device, cores=machine.cores()
    ).config
    if config.device == "stub":
        raise BadInput("--device stub trains no net, so there would be nothing to compare.")
    if not (found := find_algorithm(config.algorithm).study(config)):
        raise BadInput(
            f"{recipe.name} has no study, as the presets of connected vehicles do, such as merge. "
            "To compare settings of your choice, use volley sweep."
        )
    return found

"""Plans the runs of `volley sweep`, and checks every one of them before any is started."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from volley import machine
from volley.config.budget import steps_done
from volley.config.device_probe import find_device
from volley.config.grid import Combination
from volley.config.recipe import Recipe
from volley.config.resolve import ResolvedConfig, changes, resolve_new
from volley.config.settings import within
from volley.errors import BadInput
from volley.plugin import RunConfig
from volley.runners.seeds import seconds_per_seed
from volley.store.output import check_folder
from volley.store.run import RunFolder
from volley.telemetry.seed_runs import INCIDENTAL_SETTINGS, seed_folders
from volley.telemetry.status import last_status
from volley.training.memory_estimate import check_memory, estimate_memory

_MEMORY_SHARE = 0.7  # The runs' estimates fill this much of the free memory. Replay takes more.


@dataclass(frozen=True)
class Trial:
    """Represents one run of a sweep: a combination of settings, and a seed."""

    combination: Combination
    seed: int
    folder: RunFolder
    config: RunConfig


@dataclass(frozen=True)
class SweepPlan:
    """Says what a sweep trains, and how it shares the machine.

    Attributes:
        trials: Every run, with all combinations of one seed before those of the next. So a sweep
            that is stopped early has something to compare.
        minutes: Each run's training time over all its starts.
        steps: Each run's step budget.
        parallel: How many runs train at once.
        one_process: Whether each run is given `--actors 0`.
    """

    trials: list[Trial]
    minutes: float | None
    steps: int | None
    parallel: int
    one_process: bool

    def is_done(self, trial: Trial) -> bool:
        """Returns whether a run has had its time or its steps."""
        status = last_status(trial.folder)
        done = steps_done(trial.config, games=status.games, rows=status.rows)
        in_time = status.seconds < seconds_per_seed(trial.config, self.minutes, self.steps)
        return not in_time or bool(self.steps and done >= self.steps)


def plan_sweep(
    recipe: Recipe,
    grid: Sequence[Combination],
    seeds: str,
    parent: Path,
    *,
    minutes: float | None,
    steps: int | None,
    parallel: int | None,
) -> SweepPlan:
    """Returns the plan, or raises `BadInput` for the first run that could not start."""
    if "seed" in recipe.flags.settings:
        raise BadInput("--set seed: give the seeds with --seeds.")
    numbers, cores = list(seed_folders(seeds, parent)), machine.cores()
    parallel = min(parallel or cores, cores, len(grid) * len(numbers))
    trials, sized = [], True
    for combination in grid:
        try:
            resolved = resolve_new(
                recipe.with_flags(combination.settings),
                minutes=minutes,
                find_device=find_device,
                cores=cores // parallel,
            )
            check_memory(resolved.config)
        except BadInput as error:
            where = f"With {combination.label}: " if combination.texts else ""
            raise BadInput(f"{where}{error}") from None
        sized &= "fleet.actors" in resolved.sized and not resolved.config.workers
        check_folder(parent / combination.folder_name)
        for seed, folder in seed_folders(seeds, parent / combination.folder_name).items():
            _check_resumable(folder, resolved)
            trials.append(Trial(combination, seed, folder, resolved.config))
    trials.sort(key=lambda trial: numbers.index(trial.seed))
    # On one core a fleet gains nothing. Against the clock, though, one process may follow another
    # schedule. A sweep that has begun goes on as it began, so that its runs stay comparable.
    begun = next((trial.folder for trial in trials if trial.folder.is_run()), None)
    alone = not begun.config().fleet.actors if begun else bool(steps) and cores // parallel == 1
    one_process = sized and alone
    needed_mb = max(_memory_mb(trial.config, one_process=one_process) for trial in trials)
    parallel = max(1, min(parallel, int(_MEMORY_SHARE * _free_mb() / needed_mb)))
    return SweepPlan(trials, minutes, steps, parallel, one_process)


def _check_resumable(folder: RunFolder, resolved: ResolvedConfig) -> None:
    """Refuses a folder whose results would be reported for settings that did not produce them."""
    if not folder.is_run():
        if not folder.is_vacant():
            raise BadInput(f"{folder} holds something other than a run. Give --run a new folder.")
        return
    ignored = (*INCIDENTAL_SETTINGS, *resolved.sized, *resolved.config.DERIVED)
    for key, (old, new) in changes(folder.config(), resolved.config).items():
        is_set_horizon = key == "horizon_minutes" and resolved.config.fixed_horizon
        if is_set_horizon or not within(key, ignored):
            raise BadInput(
                f"{folder} was trained with {key} = {old!r}, and this sweep has {new!r}. "
                "Give --run a new folder."
            )


def _memory_mb(config: RunConfig, *, one_process: bool) -> float:
    if one_process:
        config = config.model_copy(update={"fleet": config.fleet.model_copy(update={"actors": 0})})
    return sum(estimate_memory(config).values()) / 2**20


def _free_mb() -> float:
    return min(machine.available_mb(), machine.memory_mb())

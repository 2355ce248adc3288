"""Does the work of `volley plot`: reads the runs, chooses the metrics, and writes the files."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from volley.errors import BadInput
from volley.plot.curves import Axis, History, as_csv, curve
from volley.plot.experiments import group_runs
from volley.plot.figure import draw
from volley.plugin.registry import find_algorithm
from volley.store.metrics import read_history
from volley.store.output import check_output, write_outputs
from volley.store.run import RunFolder
from volley.telemetry.seed_runs import expand_seeds

_AXES: dict[str, Axis] = {"games": "games", "steps": "env_steps", "time": "minutes"}

Warn = Callable[[str], None]


def plot_runs(
    paths: list[Path],
    patterns: list[str] | None,
    x: str | None,
    out: Path,
    *,
    separate: bool = False,
    groups: dict[str, list[RunFolder]] | None = None,
    force: bool,
    warn: Warn,
) -> dict[str, Any]:
    """Writes a figure of learning curves and a CSV beside it, and returns what `--json` prints.

    Args:
        paths: Runs, or folders of seeds.
        patterns: The metrics' names or shell-style patterns. None chooses the default metric.
        x: `games`, `steps` or `time`. None means env steps if every run has them, and else games.
        out: The figure's path, which ends in `.png` or `.pdf`.
        separate: Whether each run gets a curve of its own, with no mean over seeds.
        groups: The runs of each curve by its name, in place of a grouping by their settings.
        force: Whether to replace files that Volley did not write.
        warn: Shows the user one line.
    """
    suffix, table = out.suffix.lower().removeprefix("."), out.parent / f"{out.stem}.csv"
    if suffix not in ("png", "pdf"):
        raise BadInput(f"--out {out}: end the name in .png or .pdf. The CSV is written beside it.")
    for path in (out, table):
        check_output(path, force=force)
    runs = {path.resolve(): RunFolder(path) for path in expand_seeds(paths)}.values()
    for run in runs:
        run.manifest()  # This refuses a folder that is not a run.
    histories: dict[RunFolder, History] = {run: read_history(run) for run in runs}
    metrics = _choose_metrics(patterns, histories, warn)
    drawn = {run: h for run, h in histories.items() if any(line.keys() & metrics for line in h)}
    groups = groups or ({str(run): [run] for run in drawn} if separate else group_runs(drawn))
    axis = _choose_axis(x, drawn)
    curves = [
        found
        for metric in metrics
        for name, seeds in groups.items()
        if (found := curve(name, [histories[run] for run in seeds], metric, axis))
    ]
    if not curves:
        raise BadInput("There is nothing to draw: every value is infinite or not a number.")
    numbers = as_csv(curves, axis).encode(errors="replace")
    write_outputs({out: draw(curves, axis, suffix, warn), table: numbers}, force=force)
    summaries = [
        {"metric": c.metric, "name": c.name, "runs": list(map(str, groups[c.name]))}
        | {"last": {axis: c.x[-1], "mean": c.mean[-1], "runs": int(c.runs[-1])}}
        | ({"rated_versions": c.last_rated_versions} if c.last_rated_versions else {})
        for c in curves
    ]
    return {"picture": str(out), "csv": str(table), "curves": summaries}


def _choose_axis(x: str | None, histories: dict[RunFolder, History]) -> Axis:
    """Returns the axis that `--x` names. An online run's steps are its clients' decisions."""
    with suppress(BadInput):  # Metrics can be drawn without the algorithm that logged them.
        if x in (None, "steps") and all(run.config().SERVES_CLIENTS for run in histories):
            return "decisions"
    stepless = [run for run in histories if not any("env_steps" in line for line in histories[run])]
    if x == "steps" and stepless:
        raise BadInput(f"--x steps: {stepless[0]} has no env steps. Give games or time.")
    return _AXES[x or ("games" if stepless else "steps")]


def _choose_metrics(
    patterns: list[str] | None, histories: dict[RunFolder, History], warn: Warn
) -> list[str]:
    """Returns the metrics that match the patterns, and warns of each run that lacks one."""
    logged = {run: set[str]().union(*history) for run, history in histories.items()}
    known = sorted(set[str]().union(*logged.values()))
    if not known:
        raise BadInput(f"There are no metrics yet in {', '.join(map(str, histories))}.")
    chosen = []
    for pattern in patterns or [next((n for n in _defaults(histories) if n in known), known[0])]:
        if not (names := [name for name in known if fnmatchcase(name.lower(), pattern.lower())]):
            raise BadInput(f"--metric {pattern}: no run has it. Choose from {', '.join(known)}.")
        chosen += [name for name in names if name not in chosen]
    for run in logged:
        if lacking := [name for name in chosen if name not in logged[run]]:
            warn(f"{run} has no {', '.join(lacking)}, and is left out there.")
    return chosen


def _defaults(runs: Iterable[RunFolder]) -> list[str]:
    """Returns the candidates for the default metric, best first, whatever the order of the runs.

    An algorithm offers `return` if that is among its headline metrics, and else the first two of
    them: the main one and its stand-in. Later ones tend to be counters, which show no learning.
    """
    offered = {}
    for run in runs:
        with suppress(BadInput):  # Metrics can be drawn without the algorithm that logged them.
            headline = find_algorithm(name := run.config().algorithm).headline_metrics
            offered[name] = ("return",) if "return" in headline else headline[:2]
    main = [metric for name in sorted(offered) for metric in offered[name]]
    return [*main, "return", "loss/total", "games_per_second"]

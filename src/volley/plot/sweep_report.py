"""Summarises a sweep: a row for each combination of settings, and a figure of their curves."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from volley.plot.report import Warn, plot_runs
from volley.runners.sweep import SweepOutcome
from volley.runners.sweep_plan import Trial
from volley.store.metrics import read_history
from volley.store.run import RunFolder


def report_sweep(
    trials: Sequence[Trial],
    outcome: SweepOutcome,
    metric: str | None,
    out: Path,
    *,
    force: bool,
    warn: Warn,
) -> dict[str, Any]:
    """Writes the figure and its CSV, and returns what `--json` prints.

    `metric` is a name, or None for the one that `volley plot` would choose.
    """
    by_label: dict[str, list[Trial]] = {}
    for trial in trials:
        by_label.setdefault(trial.combination.label or str(out.parent), []).append(trial)
    groups = {
        label: runs
        for label, seeds in by_label.items()
        if (runs := [trial.folder for trial in seeds if read_history(trial.folder, limit=1)])
    }
    files = {}
    if paths := [run.path for runs in groups.values() for run in runs]:
        patterns = [metric] if metric else None
        drawn = plot_runs(paths, patterns, None, out, groups=groups, force=force, warn=warn)
        metric, files = (
            drawn["curves"][0]["metric"],
            {key: drawn[key] for key in ("picture", "csv")},
        )
    rows = [_row(seeds, outcome, metric or "") for seeds in by_label.values()]
    return {"metric": metric, "rows": rows, **files}


def sweep_table(report: dict[str, Any]) -> Table:
    """Returns a report's rows as a table, in the order of the grid."""
    keys = list(dict.fromkeys(key for row in report["rows"] for key in row["settings"]))
    table = Table(box=None, pad_edge=False)
    for title in (*keys, report["metric"] or "mean", "95% interval", "seeds"):
        table.add_column(Text(title), justify="left" if title in keys else "right", overflow="fold")
    for row in report["rows"]:
        states = [run["state"] for run in row["runs"]]
        left_out = [f", {states.count(s)} {s}" for s in ("failed", "unfinished") if s in states]
        cells = [
            *(str(row["settings"].get(key, "")) for key in keys),
            "" if row["mean"] is None else _number(row["mean"]),
            "" if row["low"] is None else f"{_number(row['low'])} to {_number(row['high'])}",
            f"{row['seeds']}{''.join(left_out)}",
        ]
        table.add_row(*map(Text, cells))
    return table


def _row(seeds: Sequence[Trial], outcome: SweepOutcome, metric: str) -> dict[str, Any]:
    """Averages the last values of the runs that are done, with Student's 95% interval."""
    from scipy.special import stdtrit

    runs = [_run(trial, outcome, metric) for trial in seeds]
    values = [run["value"] for run in runs if run["state"] == "done" and run["value"] is not None]
    count, mean, low, high = len(values), float(np.mean(values)) if values else None, None, None
    if mean is not None and count > 1:
        margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count))
        low, high = mean - margin, mean + margin
    summary = {"mean": mean, "low": low, "high": high, "seeds": count}
    return {"settings": seeds[0].combination.settings, **summary, "runs": runs}


def _run(trial: Trial, outcome: SweepOutcome, metric: str) -> dict[str, Any]:
    folder, error = trial.folder, outcome.errors.get(trial.folder)
    state = "failed" if error else "done" if folder in outcome.done else "unfinished"
    fields = {"run": str(folder), "seed": trial.seed, "state": state}
    return fields | {"value": _last_value(folder, metric), "error": error}


def _last_value(run: RunFolder, metric: str) -> float | None:
    values = (line.get(metric, math.nan) for line in reversed(read_history(run)))
    return next(filter(math.isfinite, values), None)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

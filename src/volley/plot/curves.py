"""Turns runs' metrics into curves, each with its mean and spread over seeds."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from volley.plugin import Array

History = Sequence[Mapping[str, float]]
"""A run's lines of metrics, oldest first."""
Axis = Literal["games", "env_steps", "decisions", "minutes"]

_MAX_POINTS = 1000  # in a mean over several runs
_NUMBER_COLUMNS = ("runs", "mean", "std", "low", "high", "rated_version")


@dataclass(frozen=True)
class Series:
    """Holds one metric of one run, at strictly increasing `x`."""

    x: Array
    y: Array

    def at(self, x: Array) -> Array:
        """Interpolates the metric, and gives NaN outside of the range that the run covers."""
        return np.interp(x, self.x, self.y, left=np.nan, right=np.nan)


@dataclass(frozen=True)
class Curve:
    """Summarises one metric over an experiment's seeds. Each array has an entry for each `x`."""

    metric: str
    name: str
    seeds: list[Series]
    x: Array
    runs: Array  # how many of the seeds reach each x
    mean: Array
    std: Array  # NaN where there is one run
    low: Array  # the lowest and the highest seed, or a lone run's own interval
    high: Array
    rated_versions: list[Series]  # for a rating, the version that each point of each seed is for

    @property
    def last_rated_versions(self) -> list[int]:
        return [int(versions.y[-1]) for versions in self.rated_versions]


def series(history: History, metric: str, axis: Axis) -> Series | None:
    """Returns the finite values of one run's metric, or None if there are none."""
    points: list[tuple[float, float]] = []
    column = "rows" if axis == "decisions" else axis
    for line in history:
        if not math.isfinite(value := line.get(metric, math.nan)):
            continue
        x = line["seconds"] / 60 if axis == "minutes" else line.get(column, 0)
        # After a crash, training time goes back to the checkpoint's, and what lay beyond is void.
        while points and points[-1][0] >= x:
            points.pop()
        points.append((x, value))
    return Series(*np.array(points, float).T) if points else None


def curve(name: str, histories: Sequence[History], metric: str, axis: Axis) -> Curve | None:
    """Averages a metric over the runs that have it, or returns None if none has."""
    seeds = [found for history in histories if (found := series(history, metric, axis))]
    if not seeds:
        return None
    x = np.unique(np.concatenate([seed.x for seed in seeds]))
    if len(seeds) > 1 and len(x) > _MAX_POINTS:
        ends = [seed.x[end] for seed in seeds for end in (0, -1)]
        x = np.union1d(x[:: math.ceil(len(x) / _MAX_POINTS)], ends)
    values = np.ma.masked_invalid([seed.at(x) for seed in seeds])
    runs = values.count(axis=0)
    mean, low, high = (a.data for a in (values.mean(0), values.min(0), values.max(0)))
    if len(seeds) == 1:
        lines = [line for history in histories for line in history if metric in line]
        lower, upper = (series(lines, f"{metric}_{end}", axis) for end in ("low", "high"))
        if lower and upper:
            low, high = lower.at(x), upper.at(x)
    std = np.where(runs > 1, values.std(axis=0, ddof=1).data, np.nan)
    rated = [series(history, "rated_version", axis) for history in histories if metric == "elo"]
    return Curve(metric, name, seeds, x, runs, mean, std, low, high, list(filter(None, rated)))


def as_csv(curves: Iterable[Curve], axis: Axis) -> str:
    """Returns a table with a row for each point of each curve."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["metric", "curve", axis, *_NUMBER_COLUMNS])
    for c in curves:
        names = _text_cell(c.metric), _text_cell(c.name)
        is_one_rating = len(c.seeds) == len(c.rated_versions) == 1
        versions = c.rated_versions[0].at(c.x) if is_one_rating else np.full(len(c.x), np.nan)
        writer.writerows(
            [*names, *("" if math.isnan(n) else f"{n:.12g}" for n in numbers)]
            for numbers in zip(c.x, c.runs, c.mean, c.std, c.low, c.high, versions, strict=True)
        )
    return text.getvalue()


def _text_cell(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    # A tab or a line break could begin another cell, and some spreadsheets take full-width signs.
    text = " ".join(text.replace("\t", " ").splitlines())
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text

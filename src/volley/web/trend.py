"""Tells whether a run's score is still improving, and by how much."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Literal

from volley.plugin import ScoreMetric

Metrics = Mapping[str, float]

_NIGHT_SECONDS = 12 * 3600
_RECENT_SHARE = 0.25
_MIN_LINES = 4
_MADS = 1.96 * 1.4826  # A normal 95% interval, in median absolute deviations.


@dataclass(frozen=True)
class Trend:
    """Holds the change of a score over the last `seconds` of training.

    The verdict is `flat` while the change is within `margin`, which noise alone could explain.
    """

    seconds: float
    change: float
    margin: float
    verdict: Literal["better", "worse", "flat"]


def trends(history: Sequence[Metrics], score: ScoreMetric) -> list[Trend]:
    """Returns the trend of the last quarter of the training, and then that of the last night.

    Neither covers more than 12 hours, so a long run has only one. A run has none if it is too
    short, or if its score was not measured in that quarter, as when a rating is only a bound.
    """
    lines = [line for line in history if math.isfinite(line.get(score.name, math.nan))]
    if len(lines) < _MIN_LINES:
        return []
    now = history[-1]["seconds"]
    spans = min(_NIGHT_SECONDS, _RECENT_SHARE * now), _NIGHT_SECONDS
    if lines[-1]["seconds"] <= now - spans[0]:
        return []
    starts = (
        max((at for at, line in enumerate(lines[:-1]) if line["seconds"] <= now - span), default=0)
        for span in spans
    )
    return [_trend(lines[start:], score) for start in dict.fromkeys(starts)]


def _trend(lines: Sequence[Metrics], score: ScoreMetric) -> Trend:
    first, last = lines[0], lines[-1]
    change, margin = last[score.name] - first[score.name], _margin(lines, score.name)
    seconds = last["seconds"] - first["seconds"]
    if abs(change) <= margin or math.isclose(last[score.name], first[score.name]):
        return Trend(seconds, change, margin, "flat")
    improved = (change < 0) == score.lower_is_better
    return Trend(seconds, change, margin, "better" if improved else "worse")


def _margin(lines: Sequence[Metrics], name: str) -> float:
    """Combines the intervals at both ends, or else measures the scatter from line to line."""
    ends, low, high = (lines[0], lines[-1]), f"{name}_low", f"{name}_high"
    if all(low in line and high in line for line in ends):
        return math.hypot(*((line[high] - line[low]) / 2 for line in ends))
    steps = [after[name] - before[name] for before, after in pairwise(lines)]
    typical = median(steps)
    return _MADS * median(abs(step - typical) for step in steps)

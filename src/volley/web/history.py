"""Reads what the Training tab charts of a run: its metrics, its restarts and its score."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from volley.errors import Failure
from volley.plugin import ScoreMetric
from volley.store.metric_lines import RESTARTS
from volley.store.metrics import read_history
from volley.store.run import RunFolder
from volley.web.trend import Trend, trends

_MAX_POINTS = 600  # about one for each pixel of a chart
_USUAL_SCORES = ScoreMetric("elo", "Rating (Elo)"), ScoreMetric("return", "Return")


@dataclass(frozen=True)
class History:
    """Answers `GET /runs/N/history`. The pages read these fields by name."""

    columns: dict[str, list[float | None]]  # by metric, with None where a line lacks it
    restarts: list[int]  # the index of the first line after each restart of the learner
    score: ScoreMetric | None
    trends: list[Trend]


def history(run: RunFolder) -> History:
    lines = read_history(run, limit=_MAX_POINTS)
    counts = [0, *(line.pop(RESTARTS, 0) for line in lines)]
    restarts = [at for at in range(len(lines)) if counts[at + 1] > counts[at]]
    names = dict.fromkeys(name for line in lines for name in line)
    columns = {name: [line.get(name) for line in lines] for name in names}
    score = _score(run, names)
    return History(columns, restarts, score, trends(lines, score) if score else [])


def _score(run: RunFolder, recorded: Collection[str]) -> ScoreMetric | None:
    """Returns the first score that the run has recorded, or else the one that it is expected to."""
    with suppress(Failure):  # The run's summary says why it cannot be read.
        algorithm = run.algorithm()
        if scores := algorithm.score_metrics:
            return next((score for score in scores if score.name in recorded), scores[0])
        for names in recorded, algorithm.headline_metrics:
            for score in _USUAL_SCORES:
                if score.name in names:
                    return score
    return None

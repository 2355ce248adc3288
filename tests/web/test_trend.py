"""Whether a score is still improving."""

import pytest

from volley.plugin import ScoreMetric
from volley.web.trend import trends
from watched_runs import rating

ELO, ERROR = ScoreMetric("elo", "Elo"), ScoreMetric("error", "Error", lower_is_better=True)


def hourly(lines):
    return [line | {"seconds": 3600 * hour} for hour, line in enumerate(lines)]


def test_a_plateau_is_told_from_the_nights_gain():
    recent, night = trends(hourly(rating(elo, 1) for elo in (0, 300, 490, 500, 540)), ELO)
    assert (recent.seconds, recent.change, recent.verdict) == (3600, 40, "flat")
    assert recent.margin == pytest.approx(30 * 2**0.5)
    assert (night.seconds, night.change, night.verdict) == (4 * 3600, 540, "better")


@pytest.mark.parametrize(("slope", "verdict"), [(-1, "better"), (1, "worse"), (0.01, "flat")])
def test_without_an_interval_a_change_must_exceed_the_scatter(slope, verdict):
    lines = hourly(
        {"error": slope * hour + (0, 0.3, -0.2, 0.5, 0.1)[hour % 5]} for hour in range(99)
    )
    assert [(t.seconds, t.verdict) for t in trends(lines, ERROR)] == [(12 * 3600, verdict)]


def test_a_score_that_has_hardly_been_measured_has_no_trend():
    assert (
        trends(hourly([{}, {}, {"error": float("nan")}, {"error": 2}, {"error": 1}]), ERROR) == []
    )


def test_a_score_that_is_no_longer_measured_has_no_trend():
    assert trends(hourly([*(rating(100 * hour, 1) for hour in range(5)), {}, {}, {}]), ELO) == []

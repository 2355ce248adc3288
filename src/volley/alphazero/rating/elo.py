"""Bradley-Terry ratings for a run's versions, against rungs whose ratings are given.

A version has few games of its own. So, as in Coulom's whole-history rating, the prior is a random
walk: versions that are close in training are close in strength, and share their evidence.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_PER_LOGIT = 400 / math.log(10)
_FIRST_SPREAD = 600.0  # of the first version, around the lowest rung
_WALK = 200.0  # the spread of the change while the training rows grow by a factor of e
_SMALLEST_STEP = 0.01
_Z = 1.959964


class Score(NamedTuple):
    """`opponent` is a version, or else 0, and then `rung` is the budget of `classical`."""

    version: int
    opponent: int
    rung: int
    wins: int
    games: int


class Rating(NamedTuple):
    """With its 95% interval."""

    elo: float
    low: float
    high: float


def fit(
    rows: Mapping[int, int], scores: Sequence[Score], ladder: Mapping[int, float]
) -> dict[int, Rating]:
    """`rows` has each version, oldest first, with the number of rows that the run had by then."""
    place, base = {version: index for index, version in enumerate(rows)}, min(ladder.values())
    steps = np.eye(len(rows)) - np.eye(len(rows), k=-1)
    growth = np.maximum(_SMALLEST_STEP, np.diff(np.log1p(list(rows.values()))))
    variances = np.append(_FIRST_SPREAD**2, _WALK**2 * growth) / _PER_LOGIT**2
    prior = steps.T @ (steps / variances[:, None])

    sides, offsets = np.zeros((len(scores), len(rows))), np.zeros(len(scores))
    for index, score in enumerate(scores):
        sides[index, place[score.version]] = 1
        if score.opponent:
            sides[index, place[score.opponent]] = -1
        else:
            offsets[index] = (ladder[score.rung] - base) / _PER_LOGIT
    wins, games = np.array([s.wins for s in scores]), np.array([s.games for s in scores])

    logits = np.zeros(len(rows))
    for _ in range(100):  # Newton's method, with short steps since the curvature changes fast
        chance = 1 / (1 + np.exp(offsets - sides @ logits))
        curvature = prior + sides.T @ (sides * (games * chance * (1 - chance))[:, None])
        step = np.linalg.solve(curvature, sides.T @ (wins - games * chance) - prior @ logits)
        longest = np.abs(step).max()
        logits += step / max(1, longest)
        if longest < 1e-4:
            break
    margins = _Z * _PER_LOGIT * np.sqrt(np.diag(np.linalg.inv(curvature)))
    elos = base + _PER_LOGIT * logits
    return {
        version: Rating(float(elo), float(elo - margin), float(elo + margin))
        for version, elo, margin in zip(rows, elos, margins, strict=True)
    }

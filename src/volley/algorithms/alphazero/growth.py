"""Decides how large the net and the search are, from the evaluations that a run has spent.

Everything here is a function of the run's total of training rows. So growth does not depend on the
machine's speed or on how the time was cut into starts, and a crash cannot lose or repeat a step.
`docs/benchmarks.md` says how far the points rest on measurements.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from volley.algorithms.alphazero.config import Config, NetConfig, SearchConfig

# Each stage's blocks, channels and simulations. A run never falls below its own settings.
_STAGES = (
    (3, 48, 16),
    (3, 48, 32),
    (4, 64, 32),
    (6, 64, 48),
    (6, 96, 48),
    (8, 128, 64),
    (12, 160, 96),
    (15, 192, 128),
)


class Stage(NamedTuple):
    """Gives the net and search sizes that a run uses from `rows` training rows on.

    Self-play spends `evaluations` net evaluations to produce that many rows.
    """

    rows: int
    evaluations: float
    net: NetConfig
    search: SearchConfig


def stages(config: Config) -> Iterator[Stage]:
    """Yields the stages of a run in order. The first has the run's own settings."""
    yield (stage := Stage(0, 0, config.net, config.search))
    for index, (blocks, channels, simulations) in enumerate(_STAGES * config.growth.enabled):
        evaluations = config.growth.first * config.growth.factor**index
        rows = stage.rows + int(
            (evaluations - stage.evaluations) / _evaluations_per_row(stage.search)
        )
        search = with_simulations(config.search, max(simulations, config.search.simulations))
        yield (stage := Stage(rows, evaluations, config.net.at_least(blocks, channels), search))


def stage_at(config: Config, total_rows: int) -> Stage:
    """Returns the stage of a run that has made so many training rows."""
    return list(takewhile(lambda stage: stage.rows <= total_rows, stages(config)))[-1]


def evaluations_at(config: Config, total_rows: int) -> float:
    """Returns about how many evaluations self-play has spent on so many training rows."""
    stage = stage_at(config, total_rows)
    return stage.evaluations + (total_rows - stage.rows) * _evaluations_per_row(stage.search)


def with_simulations(search: SearchConfig, simulations: int) -> SearchConfig:
    """Returns the search with more simulations, and its other budgets raised in step."""
    ratio = simulations / search.simulations
    return search.model_copy(
        update={
            "simulations": simulations,
            "fast_simulations": round(search.fast_simulations * ratio),
            "candidates": round(search.candidates * ratio**0.5),
        }
    )


def _evaluations_per_row(search: SearchConfig) -> float:
    """Counts the simulations of a row's own search, and of the fast searches between rows."""
    return search.simulations + search.fast_simulations * (1 / search.full_share - 1)

"""Summarises a population for `volley psro show` and the dashboard.

The field names of these classes are keys of `--json`.
"""

from dataclasses import dataclass

import numpy as np

from volley.algorithms.psro.analysis.clustering import Cluster, clusters
from volley.algorithms.psro.config import PsroConfig
from volley.algorithms.psro.population import INITIAL, Population, RoundSummary
from volley.errors import BadInput
from volley.store.run import RunFolder


@dataclass(frozen=True)
class PolicySummary:
    """Describes one member. `score` is its payoff against the other side's mixture."""

    name: str
    origin: str
    parent: str
    round: int
    lines: int
    score: float
    score_error: float
    weight: float
    flags: list[str]


@dataclass(frozen=True)
class PayoffMatrix:
    """Holds each row policy's payoff against each column policy, heaviest first."""

    rows: list[str]
    columns: list[str]
    means: list[list[float]]
    errors: list[list[float]]
    counts: list[list[int]]


@dataclass(frozen=True)
class SideOverview:
    name: str
    policies: list[PolicySummary]  # The heaviest comes first.
    payoffs: PayoffMatrix
    clusters: list[Cluster]


@dataclass(frozen=True)
class Overview:
    game: str
    exact: bool
    made_by: str
    solver: str
    rounds: list[RoundSummary]
    sides: list[SideOverview]
    nash_conv: float | None  # That of the present mixture, in an exact game.


def load_population(run: RunFolder) -> Population:
    """Loads a run's saved population and its game, whose code the user must have trusted."""
    config = run.trusted_config()
    if not isinstance(config, PsroConfig):
        raise BadInput(f"{run} is a run of {config.algorithm}, and has no population of policies.")
    return Population.load(run.path, config)


def made_by(population: Population) -> str:
    """Lists the origins of the population's policies, in words."""
    record = population.record
    origins = [*record.proposed, *(m.origin for m in record.members if m.origin != INITIAL)]
    return ", ".join(dict.fromkeys(origins)) or INITIAL


def line_count(source: str) -> int:
    return len(source.splitlines())


def overview(population: Population, *, max_size: int | None = None) -> Overview:
    """Summarises every side. A payoff matrix has at most `max_size` rows and columns."""
    game, members = population.game, population.members
    orders = [
        np.lexsort((-population.scores(side)[0], -population.weights(side)))
        for side in range(len(game.sides))
    ]
    shown = [np.array(population.indices(i))[order][:max_size] for i, order in enumerate(orders)]
    sides = []
    for side, spec in enumerate(game.sides):
        policies = summarise_policies(population, side)
        rows, columns = shown[side], shown[game.opponent(side)]
        matrices = population.means, population.errors, population.counts.astype(int)
        payoffs = PayoffMatrix(
            [members[index].name for index in rows],
            [members[index].name for index in columns],
            *(matrix[np.ix_(rows, columns)].tolist() for matrix in matrices),
        )
        ordered = [policies[index] for index in orders[side]]
        sides.append(SideOverview(spec.name, ordered, payoffs, clusters(population, side)))
    solver, rounds = population.config.meta_solver(), population.record.rounds
    origins, nash_conv = made_by(population), population.nash_conv()
    return Overview(game.name, bool(game.tree), origins, solver, rounds, sides, nash_conv)


def summarise_policies(population: Population, side: int) -> list[PolicySummary]:
    summaries = []
    for m, score, error in population.scored(side):
        lineage, lines = (m.name, m.origin, m.parent, m.round), line_count(m.source)
        summaries.append(PolicySummary(*lineage, lines, score, error, m.weight, [*m.audit.flags]))
    return summaries

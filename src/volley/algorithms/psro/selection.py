"""Ranks the candidates that may join the population, and picks the members that make room."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from volley.algorithms.psro.config import SelectionConfig
from volley.algorithms.psro.population import Member, Population
from volley.plugin import Array

_UNIT_NODES = 1000  # A syntax tree of this size has a complexity of 1.
_SIGNIFICANCE = 3  # A specialist must win by this many standard errors.


def behaviour_distances(behaviour: Array, others: Sequence[Array]) -> Array:
    """Returns the mean total variation distance from a behaviour `[probe, action]` to others."""
    return np.asarray(abs(np.array(others) - behaviour).sum((1, 2)) / (2 * len(behaviour)))


@lru_cache(2048)
def _size_and_lines(source: str) -> tuple[int, frozenset[str]]:
    """Returns the size of a program's syntax tree, and its lines without comments or spaces."""
    lines = frozenset(re.sub(r"#.*|[ \t]", "", source).replace("'", '"').split())
    return sum(1 for _ in ast.walk(ast.parse(source))), lines


def code_distance(source: str, other: str) -> float:
    """Returns the Jaccard distance between two programs' sets of lines."""
    ours, theirs = _size_and_lines(source)[1], _size_and_lines(other)[1]
    return 1 - len(ours & theirs) / len(ours | theirs)


def merits(
    candidates: Sequence[tuple[str, Array]],
    gains: Array,
    members: Sequence[tuple[str, Array]],
    weights: SelectionConfig,
) -> Array:
    """Returns each candidate's gain, less its complexity, plus its novelty in behaviour and code.

    Args:
        candidates: The source and the behaviour `[probe, action]` of each candidate.
        gains: Each one's payoff above the mixture's. The largest in size is scaled to 1.
        members: The sources and behaviours that novelty is measured against.
        weights: The weight of each term.
    """
    scores = gains / (abs(gains).max() or 1)
    for index, (source, behaviour) in enumerate(candidates):
        scores[index] -= weights.complexity * _size_and_lines(source)[0] / _UNIT_NODES
        if members:
            nearest = behaviour_distances(behaviour, [probs for _, probs in members]).min()
            scores[index] += weights.behaviour_novelty * nearest
            nearest = min(code_distance(source, other) for other, _ in members)
            scores[index] += weights.code_novelty * nearest
    return np.asarray(scores)


def specialists(means: Array, errors: Array, baseline: float) -> Array:
    """Returns, for each row, whether it alone beats `baseline` significantly in some column."""
    beats = means - _SIGNIFICANCE * errors > baseline + 1e-9
    return np.asarray((beats & (beats.sum(0) == 1)).any(1))


def specialist_names(population: Population, side: int) -> set[str]:
    """Returns the names of the side's members that are the only one to beat some opponent.

    To beat a policy is to earn more against it than the two mixtures earn against each other.
    """
    baseline = float(population.weights(side) @ population.scores(side)[0])
    means, errors = (population.block(m, side) for m in (population.means, population.errors))
    mask = specialists(means, errors, baseline)
    return {m.name for m, special in zip(population.members_of(side), mask, strict=True) if special}


def to_retire(population: Population, side: int) -> list[str]:
    """Returns the members to retire: those that have been out of the mixture for longest.

    Specialists go last. The first policy and those that a user added are never retired.
    """
    others = population.members_of(side)[1:]
    if (excess := 1 + len(others) - population.config.loop.population) <= 0:
        return []
    special = specialist_names(population, side)

    def priority(member: Member) -> tuple[bool, int, float]:
        return member.name in special, member.used, member.weight

    retirable = [member for member in others if not member.by_hand]
    return [member.name for member in sorted(retirable, key=priority)[:excess]]

"""Clusters policies by their behaviour, and describes each cluster in a few words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from volley.algorithms.psro.matches import probes
from volley.algorithms.psro.population import Member, Population
from volley.algorithms.psro.programs.rule_source import format_choice, format_condition
from volley.algorithms.psro.programs.rules import Condition, Rule, TablePlayer, follows, holds
from volley.algorithms.psro.spaces import SideSpec
from volley.plugin import Array

_MAX_CLUSTERS = 6
_MIN_DISTANCE = 0.05  # Policies that differ on less than this share of decisions are never split.
_SIMPLICITY_BONUS = 0.2  # A label takes two conditions only if they tell this much more than one.
_MIN_CONTRAST = 0.05  # A label mentions a probability only if it exceeds the others' by this much.

_MAX_TESTS = 512  # Every pair of them is compared, for every action.


@dataclass(frozen=True)
class Cluster:
    """Names policies that behave alike, with a description and their total weight."""

    label: str
    weight: float
    policies: list[str]


def candidate_conditions(side: SideSpec, obs: Array) -> list[Condition]:
    """Returns conditions that split the observations: on each value, or on a few quantiles."""
    tests = []
    for column, field in enumerate(side.fields):
        numbers = np.unique(obs[column])
        if field.values or len(numbers) <= 3:
            kinds = ("==", "!=")[: min(2, len(numbers) - 1)]
        else:
            numbers = np.unique(np.quantile(obs[column], [0.2, 0.4, 0.6, 0.8]).round(2))
            kinds = ("<", ">=")
        tests += [Condition(column, test, n) for n in numbers.tolist() for test in kinds]
    return tests


def _behaviours(population: Population, side: int) -> Array:
    """Returns the side's probabilities `[policy, probe, action]`.

    At a state that a policy's own play never reaches, it is given the mean of those that reach it.
    """
    probs = np.array([population.behaviours[member.name] for member in population.members_of(side)])
    if not (tree := population.game.tree):
        return probs
    reached = np.array([tree.reach(plan) > 0 for plan in tree.plans(probs)])[..., None]
    return np.where(reached, probs, (probs * reached).sum(0) / reached.sum(0).clip(1))


def describe(population: Population, members: Sequence[Member]) -> str:
    """Says what the members mostly do, and where they differ most from the rest of their side."""
    game, index = population.game, members[0].side
    side, obs, names = game.sides[index], probes(game, index), {m.name for m in members}
    ours = np.array([member.name in names for member in population.members_of(index)])
    behaviours = _behaviours(population, index)
    probs, others = behaviours[ours].mean(0), list(behaviours[~ours])
    legal = side.legal(obs).T
    uniform = legal / legal.sum(1, keepdims=True)
    if abs(probs - uniform).mean() < 0.01:
        return "plays at random"
    shares = {action: float(probs[:, n].mean()) for n, action in enumerate(side.actions)}
    for follow in follows(side):
        followed = TablePlayer(side, [(Rule((), follow),)]).decide(obs).probs
        shares[format_choice(side, follow)] = float((followed * probs).sum(1).mean())
    usual = max(shares, key=shares.__getitem__)
    label, rest = f"plays {usual} {shares[usual]:.0%}", np.mean(others or [uniform], axis=0)
    if not (tests := candidate_conditions(side, obs)):
        return label
    tests = tests[:: 1 + len(tests) // _MAX_TESTS]
    masks = np.array([holds(test, obs) for test in tests], float)
    # Each is `[action, test, test]`. Where the two tests are the same one, there is one condition.
    sizes, own, other = ((masks * each.T[:, None]) @ masks.T for each in (legal, probs, rest))
    sizes = sizes.clip(1)
    contrast = (own - other) / sizes**0.5 * (1 + _SIMPLICITY_BONUS * np.eye(len(tests)))
    best = action, *pair = np.unravel_index(contrast.argmax(), sizes.shape)
    share, usually = own[best] / sizes[best], other[best] / sizes[best]
    if share - usually < _MIN_CONTRAST:
        return label
    when = " and ".join(format_condition(side, tests[test]) for test in sorted(set(pair)))
    return f"{label}; {side.actions[action]} {share:.0%} if {when} (others {usually:.0%})"


def clusters(population: Population, side: int) -> list[Cluster]:
    """Clusters a side by Ward's method on its probabilities at the probes, heaviest first."""
    from scipy.cluster.hierarchy import fcluster, linkage

    members, labels = population.members_of(side), np.ones(1, np.int32)
    if len(members) > 1:
        probs = _behaviours(population, side)
        tree = linkage(probs.reshape(len(probs), -1) / (2 * probs.shape[1]) ** 0.5, "ward")
        labels = fcluster(tree, max(_MIN_DISTANCE**0.5, tree[-_MAX_CLUSTERS:, 2][0]), "distance")
    groups = [[members[i] for i in np.flatnonzero(labels == n)] for n in np.unique(labels)]
    result = [
        Cluster(describe(population, group), sum(m.weight for m in group), [m.name for m in group])
        for group in groups
    ]
    return sorted(result, key=lambda cluster: -cluster.weight)

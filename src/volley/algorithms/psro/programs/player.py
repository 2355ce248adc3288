"""Defines `Player`, the interface of any program that is ready to play."""

from typing import NamedTuple

import numpy as np

from volley.plugin import Array

CRASHED = -1
"""Stands in for a rule's index where the program raised an error or was stopped."""


class Decisions(NamedTuple):
    """Holds a player's decisions on a batch of observations.

    Attributes:
        probs: The probabilities `[row, action]`. A row sums to 1 over its legal actions, or is all
            0 where the player failed.
        rules: For each row, the index of the `return` statement of `act` that decided it.
    """

    probs: Array
    rules: Array


class Player:
    """Plays one seat in a batch of matches."""

    error = ""  # The reason for its first failure, if it knows one.
    misspelt = ""  # Describes the first name that it returned which is not an action.
    reads_history = False  # Whether its decisions may depend on what `record_actions` tells it.

    def decide(self, obs: Array, matches: Array | None = None, agent: int = 0) -> Decisions:
        """Returns its decision on each observation.

        Args:
            obs: The observations, `[column, row]`.
            matches: The match of each row. None means that row `i` belongs to match `i`.
            agent: Which agent of a team is acting. Each agent has variables of its own.
        """
        raise NotImplementedError

    def record_actions(self, actions: Array, matches: Array | None = None, agent: int = 0) -> None:
        """Tells it the actions that were drawn from its last decisions, by their index.

        Its observations and these actions are the match's history, which a stateful player keeps.
        """


def legal_probs(weights: Array, legal: Array) -> Array:
    """Drops the weights of illegal actions, and normalises the rest along the last axis."""
    weights = weights * legal
    total = weights @ np.ones(weights.shape[-1])
    return np.asarray(weights / np.maximum(total, np.finfo(float).tiny)[..., None])


def sample_actions(probs: Array, rng: np.random.Generator) -> Array:
    """Samples an action for each row. A row that is all 0 gets the index after the last action."""
    left, actions = rng.random(len(probs)) * (1 - 1e-9), np.zeros(len(probs), int)
    for share in probs.T:
        left -= share
        actions += left >= 0
    return actions

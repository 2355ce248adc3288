"""Defines the interface of an oracle."""

from typing import Protocol

import numpy as np

from volley.algorithms.psro.jobs import T, Work
from volley.algorithms.psro.population import Population, Proposal
from volley.plugin import Experience, Tensors


class Oracle(Protocol):
    """Proposes approximate best responses. It runs in the learner.

    Only `propose` is required. The other methods stand in for those of `volley.plugin.Learner` and
    its capabilities, for an oracle that trains a network on the fleet.
    """

    def propose(self, population: Population) -> Work[list[Proposal]]:
        """Returns proposals for every side, and yields any jobs that it needs the actors to do.

        Args:
            population: The round's working copy. `population.opponents` gives the mixture to
                respond to. Draw from `population.rng`, so that a round can be replayed.
        """

    def add_experience(self, experience: Experience) -> None:
        return

    def take_losses(self) -> dict[str, float] | None:
        """Returns the losses of an update, if there has been one since the last call."""
        return None

    def weights(self) -> dict[str, Tensors]:
        return {}

    def on_published(self, version: int) -> None:
        return

    def directive(self) -> bytes:
        return b""

    def statistics(self) -> dict[str, float]:
        return {}


def sample_parent(ranked: list[T], rng: np.random.Generator) -> T:
    """Draws a parent from programs that are sorted best first, and favours the better ones."""
    return ranked[int(len(ranked) * rng.random() ** 3)]

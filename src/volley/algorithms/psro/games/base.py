"""Defines the interface of a two-seat game that PSRO can play."""

from volley.algorithms.psro.games.tree import GameTree
from volley.algorithms.psro.programs.rules import TablePlayer
from volley.algorithms.psro.spaces import Play, SideSpec
from volley.plugin import Array


class Game:
    """Plays a whole batch of matches between two seats at once.

    Attributes:
        name: The game's name in reports.
        rules: Its rules in words, for a language model.
        sides: One entry for each population. With a single side, both seats draw from the same
            population, and the game must favour neither of them.
        zero_sum: Whether the seats' payoffs always sum to 0.
        tree: The whole game tree, if payoffs are computed exactly instead of being sampled.
    """

    name: str
    rules: str
    sides: tuple[SideSpec, ...]
    zero_sum: bool = True
    tree: GameTree | None = None

    def play(self, seeds: Array) -> Play:
        """Plays one match for each of the integers `seeds`."""
        raise NotImplementedError

    def play_tables(self, first: TablePlayer, second: TablePlayer, seeds: Array) -> Array | None:
        """Returns the payoffs `[match, seat]` of rule tables, if the game has a fast path."""
        return None

    def step_fields(self, side: int) -> list[str] | None:
        """Returns the fields of a step of `obs.history`, or None if the side has no history.

        An exact game has none, since a policy there is a function of its information state.
        """
        return None if self.tree else self.sides[side].step_fields

    def opponent(self, side: int) -> int:
        """Returns the index of the side that this one plays against, which may be itself."""
        return len(self.sides) - 1 - side

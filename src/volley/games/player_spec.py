"""Parses the names by which players are asked for, such as `classical:3000` or `RUN@best:1s`."""

from dataclasses import dataclass
from functools import partial

from volley.errors import BadInput
from volley.games.players import Budget, PlayerFactory
from volley.games.rules import Rules
from volley.games.trained import RunReader, TrainedNet
from volley.store.weights import find_weights

EXTERNAL_PREFIX = "cmd:"
MAX_SIMULATIONS = 1_000_000
# Every game has `random` and `mcts`, and says for itself whether it has the others.
_WITHOUT_BUDGET = ("random", "greedy")
_WITH_BUDGET = ("mcts", "classical", "openspiel")


@dataclass(frozen=True)
class PlayerSpec:
    """Describes a player as the user named it: who plays, and on what budget.

    Attributes:
        name: The whole name.
        kind: The name without its budget: a built-in player, or a version of a run.
        budget: What it may spend on a move.
        net: The run's net, or None for a built-in player.
    """

    name: str
    kind: str
    budget: Budget
    net: TrainedNet | None = None

    @property
    def rules(self) -> Rules | None:
        """Returns the game of a net. A built-in player is not tied to one."""
        return self.net.rules if self.net else None

    def check_game(self, rules: Rules) -> None:
        """Raises `BadInput` unless it can play that game."""
        if (own := self.rules) is None:
            rules.player(self.kind, self.budget)
        elif own.identity != rules.identity:
            sizes = f"{own.where}, not {rules.size}x{rules.size}"
            games = sizes if own.size and rules.size else f"{own.name}, not {rules.name}"
            raise BadInput(f"{self.kind} plays {games}.")

    def factory(self, rules: Rules) -> PlayerFactory:
        """Returns a factory of such players for a game."""
        self.check_game(rules)
        if self.net is None:
            return partial(rules.player, self.kind, self.budget)
        return partial(self.net.make_player, self.budget)


def parse_player(name: str, runs: RunReader) -> PlayerSpec:
    """Parses a player's name, and loads its net if it names a run.

    It refuses a `cmd:` program, so that a name from a web page or a file starts no process.
    """
    if name.startswith(EXTERNAL_PREFIX):
        raise BadInput(f"{name}: a program can only play in volley match or volley tournament.")
    if name in _WITHOUT_BUDGET:
        return PlayerSpec(name, name, Budget())
    kind, _, amount = name.rpartition(":")
    if not kind or kind in _WITHOUT_BUDGET:
        raise BadInput(
            f"{name} is not a player. Write random, greedy, mcts:N, classical:N, openspiel:N or "
            "RUN:N, where N is a count (400) or a time (1s)."
        )
    budget = Budget.parse(amount, name)
    if kind in _WITH_BUDGET:
        return PlayerSpec(name, kind, budget)
    if budget.count > MAX_SIMULATIONS:
        raise BadInput(f"{name}: a run can search at most {MAX_SIMULATIONS:,} simulations.")
    return PlayerSpec(name, kind, budget, runs.load_net(*find_weights(kind)))

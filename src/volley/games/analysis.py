"""Analyses a position with a player: the chance to win, the best moves, and the territory."""

import random
from dataclasses import dataclass, replace

from volley.errors import BadInput
from volley.games.player_spec import MAX_SIMULATIONS, PlayerSpec
from volley.games.players import Actions, Budget, GameState, Ranking, Turn
from volley.games.rules import Rules


@dataclass(frozen=True)
class Candidate:
    """Pairs a move with the mover's chance to win after it.

    Fewer visits make that chance rougher.
    """

    move: Actions
    win_chance: float
    visits: int


@dataclass(frozen=True)
class Analysis:
    """Holds a player's assessment of a position: its win chance, best moves and territory.

    Attributes:
        win_chance: The chance that the side to move wins, with a draw as half a win.
        proven: Whether that chance is an exact result.
        best: The move that the player would make, then others. It is empty once the game is over.
        territory: A net's prediction for each square by its name, from 1 if it will be the first
            player's to -1. It is empty if there is no net, or the game is not about territory.
    """

    win_chance: float
    proven: bool
    best: list[Candidate]
    territory: dict[str, float]


class Analyzer:
    """Analyses positions with one player. Threads may share it, and `seed` varies a timed net."""

    def __init__(self, player: PlayerSpec, rules: Rules, seed: int | None = 0) -> None:
        if player.net is None and player.kind not in ("classical", "greedy", "mcts"):
            raise BadInput(
                f"{player.name} gives no win chances. Use RUN:N, classical:N, mcts:N or greedy."
            )
        player.check_game(rules)
        self._player, self._rules, self._rng = player, rules, random.Random(seed)

    def scaled(self, factor: int) -> "Analyzer":
        """Returns an analyzer whose player has `factor` times the budget, up to a net's limit."""
        count, seconds = factor * self._player.budget.count, factor * self._player.budget.seconds
        budget = Budget(min(count, MAX_SIMULATIONS) if self._player.net else count, seconds)
        return Analyzer(replace(self._player, budget=budget), self._rules)

    def analyze(self, position: GameState, *, best: int = 3) -> Analysis:
        """Returns the analysis of a position, with up to `best` moves."""
        ranking, proven = self._rank(position) if position.result is None else ([], True)
        moves = [Candidate(tuple(move), (value + 1) / 2, visits) for move, value, visits in ranking]
        win_chance = moves[0].win_chance if position.result is None else (position.result + 1) / 2
        return Analysis(win_chance, proven, moves[:best], self._territory(position))

    def _rank(self, position: GameState) -> tuple[Ranking, bool]:
        """Ranks the moves, and also returns whether the first one's value is proven."""
        net, budget = self._player.net, self._player.budget
        if net is None:
            return self._rules.rank_moves(self._player.kind, position, budget)
        if solved := self._rules.rank_solved(position):
            return solved, True
        ranking, proven = net.rank_moves(position.board, budget, self._rng.getrandbits(63))
        return (ranking, proven) if ranking else self._rank_forced(position)

    def _rank_forced(self, position: GameState) -> tuple[Ranking, bool]:
        """Values a forced move, which is not searched, by the position after it."""
        (move,) = self._rules.player("random", Budget()).moves([Turn(position, (), 0)])
        after = position.after(move)
        sign = 1 if after.mover == position.mover else -1
        if after.result is not None:
            return [(move, sign * after.result, 1)], True
        ((_, value, visits), *_), proven = self._rank(after)
        return [(move, sign * value, visits)], proven

    def _territory(self, position: GameState) -> dict[str, float]:
        owners = self._player.net.ownership(position.board) if self._player.net else None
        return {} if owners is None else self._rules.territory(position, owners)

"""Marks the moves of a game that gave away win chance, once a deeper search has confirmed it."""

from dataclasses import dataclass

from volley.games.analysis import Analysis, Analyzer
from volley.games.players import Actions, GameState

_DEEPER = 4  # A mark is confirmed with this many times the budget.


@dataclass(frozen=True)
class Mark:
    """Names the moves that give away at least `cost` of the mover's win chance."""

    sign: str
    meaning: str
    cost: float


MARKS = (Mark("?", "mistake", 0.15), Mark("??", "blunder", 0.3))


@dataclass(frozen=True)
class Judgement:
    """Holds what a move gave away, and the analysis of the position in which it was played."""

    cost: float
    before: Analysis

    @property
    def mark(self) -> str:
        """Returns the sign of the gravest mark that the move earns, or an empty string."""
        return next((mark.sign for mark in reversed(MARKS) if self.cost >= mark.cost), "")


def first_judgement(
    position: GameState, move: Actions, before: Analysis, after: Analysis
) -> Judgement:
    """Judges a move by the analyses on either side of it. The best move always costs 0."""
    if before.best[0].move == move:
        return Judgement(0.0, before)
    return Judgement(max(0.0, before.win_chance - _movers_chance(position, move, after)), before)


def confirm(analyzer: Analyzer, position: GameState, move: Actions) -> Judgement:
    """Judges a move again, by a deeper search of it and of the best move.

    Both are searched from the position after them. The search before a move sees less far than the
    one after it, so comparing those two blames a move for a danger that no move could have avoided.
    """
    deeper = analyzer.scaled(_DEEPER)
    before = deeper.analyze(position)
    if (best := before.best[0].move) == move:
        return Judgement(0.0, before)

    def chance_after(choice: Actions) -> float:
        return _movers_chance(position, choice, deeper.analyze(position.after(choice)))

    reachable = before.win_chance if before.proven else chance_after(best)
    return Judgement(max(0.0, reachable - chance_after(move)), before)


def _movers_chance(position: GameState, move: Actions, after: Analysis) -> float:
    """Returns the win chance of the side that made a move, which may be to move again."""
    again = position.after(move).mover == position.mover
    return after.win_chance if again else 1 - after.win_chance

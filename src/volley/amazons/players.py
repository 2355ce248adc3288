"""The players that need no net, and what every player has in common."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from volley.amazons.position import Move, Position, rules
from volley.errors import BadInput

_MOST = 2_000_000_000


@dataclass(frozen=True)
class Turn:
    """A game that awaits a move."""

    position: Position
    history: Sequence[Move]  # from the start position
    seed: int


class Player(Protocol):
    """Used by one thread at a time."""

    def moves(self, turns: Sequence[Turn]) -> list[Move]:
        """A move for each game. They come together so that a net can batch them."""


@dataclass(frozen=True)
class Budget:
    """So much work or so many seconds for a move; the other is 0."""

    count: int = 0
    seconds: float = 0

    @classmethod
    def parse(cls, text: str, player: str) -> Self:
        if re.fullmatch(r"[0-9]{1,10}", text) and 0 < int(text) <= _MOST:
            return cls(count=int(text))
        timed = re.fullmatch(r"([0-9]{0,6}\.?[0-9]+)(s|ms)", text)
        if timed and float(timed[1]) > 0:
            return cls(seconds=float(timed[1]) / (1000 if timed[2] == "ms" else 1))
        raise BadInput(
            f"{player}: the budget after the colon must be a count from 1 to {_MOST:,} "
            "(such as 400) or a time (such as 1s)."
        )


class _OneAtATime:
    def __init__(self, choose: Callable[[bytes, int], tuple[int, int, int]]) -> None:
        self._choose = choose

    def moves(self, turns: Sequence[Turn]) -> list[Move]:
        return [Move(*self._choose(turn.position.board, turn.seed)) for turn in turns]


def random_player(size: int) -> Player:
    return _OneAtATime(rules(size).random_move)


def greedy_player(size: int) -> Player:
    return _OneAtATime(rules(size).greedy_move)


def classical_player(size: int, budget: Budget) -> Player:
    search = rules(size).Classical()
    evaluations, seconds = budget.count or 1 << 62, budget.seconds or float("inf")
    return _OneAtATime(lambda board, seed: search.choose(board, evaluations, seconds, seed))

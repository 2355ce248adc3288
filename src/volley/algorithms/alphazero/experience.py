"""Gives the sizes of a game, and the binary layout of the experience that self-play writes."""

from functools import cache
from typing import Any, Self

import numpy as np

from volley import engine
from volley.plugin import ConfigSection


class GameShape(ConfigSection):
    """Holds the sizes of a game, which `games/shape.hpp` describes.

    A run of a Python game records them, so that its status and its files can be read without
    running the game's code. An action takes `action_bytes` in a record, and a move has up to
    `sub_moves` of them.
    """

    planes: int = 0
    rows: int = 0
    columns: int = 0
    binary: bool = True
    actions: int = 0
    max_actions: int = 0
    policy_planes: int = 0
    board_bytes: int = 0
    owners: int = 0
    action_bytes: int = 0
    sub_moves: int = 0

    @classmethod
    def of(cls, game: Any) -> Self:
        """Reads the sizes of one of the engine's games."""
        shape = game.shape
        sizes = {k: getattr(shape if hasattr(shape, k) else game, k) for k in cls.model_fields}
        return cls(**sizes)

    def suits(self, other: Self) -> bool:
        """Returns whether a net and samples of one game fit the other."""
        return self == other.model_copy(update={"max_actions": self.max_actions})

    @property
    def squares(self) -> int:
        return self.rows * self.columns

    @property
    def empty_planes(self) -> int:
        """Returns how many planes of zeros the built-in net adds, as its kernels take eights."""
        return -self.planes % 8

    @property
    def row_bytes(self) -> int:
        return self.planes * ((self.squares + 7) // 8 if self.binary else 2 * self.squares)


@cache
def built_in_shape(game: str) -> GameShape:
    return GameShape.of(engine.game(game))


@cache
def sample_dtype(shape: GameShape) -> np.dtype[np.void]:
    """Returns the type of one training sample, which is `Sample` in `mcts/samples.hpp`.

    It holds the position, each square's final owner, the search's policy, the discounted mean of
    the later search values, and the game's margin and result. All are as the mover sees them.
    """
    return np.dtype(
        [
            ("board", "u1", (shape.board_bytes,)),
            ("owner", "i1", (shape.owners,)),
            ("policy", "<f2", (shape.actions,)),
            *((name, "<f2") for name in ("lookahead", "margin", "result")),
        ],
        align=True,
    )


@cache
def record_dtype(shape: GameShape) -> np.dtype[np.void]:
    """Returns the type of a game's result and actions, as `RecordHeader` there describes it."""
    actions = ("actions", f"<u{shape.action_bytes}", (shape.max_actions,))
    return np.dtype([("length", "<u2"), ("result", "i1"), ("random_actions", "u1"), actions])

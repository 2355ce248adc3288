"""Checks a user's game against `volley.plugin.Game`, so that a mistake names its method."""

import random
import re
import time
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from volley.errors import BadInput
from volley.plugin import Array, Game, Symmetry
from volley.plugin.factory import user_errors

_METHODS = ("to_move", "legal_actions", "play", "result", "copy", "observation")
_MAX_NUMBER = 65_000  # The engine counts actions and moves in 16 bits, and rows are half floats.
_MAX_SYMMETRIES = 255
_GAMES, _SECONDS = 20, 3.0  # The check plays so many random games, or fewer if they are slow.


class Description(NamedTuple):
    """Holds all that a position says of itself. Once the game is over, that is only its result."""

    result: int | None
    mover: int = 0
    legal: Sequence[int] = ()
    observation: Array | None = None

    def difference(self, other: "Description") -> str | None:
        """Returns the first method that answers differently in the two positions, if any does."""
        same = {
            "result()": self.result == other.result,
            "to_move()": self.mover == other.mover,
            "legal_actions()": sorted(self.legal) == sorted(other.legal),
            "observation()": self.observation is None
            or other.observation is None
            or np.allclose(self.observation, other.observation, atol=1e-5),
        }
        return next((method for method, agrees in same.items() if not agrees), None)


class GameCheck:
    """Calls a game's methods, and raises `BadInput` for any answer that breaks the protocol.

    Making one checks only what the start position shows. `play_random_games` checks the rules.

    Attributes:
        shape: The shape of an observation.
        symmetries: The game's own, after one that changes nothing.
    """

    def __init__(self, name: str, start: Game) -> None:
        self.name, self._start = name, start
        for method in _METHODS:
            if not callable(getattr(start, method, None)):
                kind = type(start).__name__
                raise self._error(f"it returned a {kind}, which has no method {method}()")
        for attribute in ("num_actions", "max_moves"):
            value = getattr(start, attribute, None)
            if not isinstance(value, Integral) or not 1 <= int(value) <= _MAX_NUMBER:
                expected = f"a whole number from 1 to {_MAX_NUMBER:,}"
                raise self._error(f"{attribute} must be {expected}, and it is {value!r}")
        if self.call(start, "result") is not None:
            raise self._error("result() must be None at the start, and until the game is over")
        self.shape: tuple[int, ...] = self._numbers(start, "observation").shape
        self.is_grid = len(self.shape) == 3
        if len(self.shape) not in (1, 3) or not all(self.shape):
            raise self._error(
                f"observation() returned the shape {list(self.shape)}, which must be [planes, "
                "rows, columns] or [size]"
            )
        self.sides, self.symmetries = self._sides(), self._symmetries()

    def call(self, game: Game, method: str, *arguments: int) -> Any:
        with user_errors(self.name, lambda: f"in {method}({', '.join(map(str, arguments))})"):
            return getattr(game, method)(*arguments)

    def describe(self, game: Game) -> Description:
        """Returns a position's answers, if they are well formed."""
        if (result := self.call(game, "result")) is not None:
            if isinstance(result, bool) or not isinstance(result, Real) or result not in (1, 0, -1):
                raise self._error(f"result() returned {result!r}, which must be None, 1, 0 or -1")
            return Description(int(float(result)))
        mover = self.call(game, "to_move")
        if not isinstance(mover, Integral) or mover not in (0, 1):
            raise self._error(f"to_move() returned {mover!r}, which must be 0 or 1")
        observation = self._numbers(game, "observation")
        if observation.shape != self.shape:
            raise self._error(
                f"observation() returned the shape {list(observation.shape)}, and at the start "
                f"{list(self.shape)}. It must never change"
            )
        return Description(None, int(mover), self.legal_actions(game), observation)

    def legal_actions(self, game: Game) -> list[int]:
        actions, limit = self.call(game, "legal_actions"), self._start.num_actions
        if not isinstance(actions, Sequence | np.ndarray) or isinstance(actions, str | bytes):
            raise self._error(f"legal_actions() returned a {type(actions).__name__}, not a list")
        if not len(actions):
            raise self._error(
                "legal_actions() is empty in a position where result() is None. End the game "
                "there, or give the player an action that passes"
            )
        for action in actions:
            whole = isinstance(action, Integral) and not isinstance(action, bool)
            if not whole or not 0 <= action < limit:
                raise self._error(
                    f"legal_actions() holds {action!r}, and an action must be a whole number from "
                    f"0 to {limit - 1}, since num_actions is {limit}"
                )
        if len(set(actions)) < len(actions):
            raise self._error("legal_actions() holds an action twice")
        return [int(action) for action in actions]

    def action_name(self, action: int) -> str:
        named = hasattr(self._start, "action_name")
        return str(self.call(self._start, "action_name", action) if named else action)

    def board(self, game: Game) -> list[list[int]] | None:
        if not hasattr(game, "board") or not callable(game.board):
            return None
        board = self._numbers(game, "board")
        if board.ndim != 2 or not board.size or not np.isin(board, (0, 1, 2)).all():
            raise self._error("board() must return rows of equal length that hold 0, 1 or 2")
        rows: list[list[int]] = board.astype(int).tolist()
        return rows

    def endless(self) -> BadInput:
        return self._error(
            f"result() is still None after max_moves = {self._start.max_moves} moves. Make the "
            "game end by then, for example in a draw, or raise max_moves. A run that "
            "has started then goes on in a new folder, with --from"
        )

    def play_random_games(self) -> None:
        """Checks the rules, the copies and the symmetries in random games."""
        names = [self.action_name(action) for action in range(self._start.num_actions)]
        if len(set(names)) < len(names) or not all(re.fullmatch(r"[^\s,;#]+", n) for n in names):
            raise self._error(
                "action_name() must give each action a name of its own, with no space, comma, "
                "semicolon or #"
            )
        rng, deadline = random.Random(0), time.monotonic() + _SECONDS
        for _ in range(_GAMES):
            self._play_game(rng)
            if time.monotonic() > deadline:
                break

    def _play_game(self, rng: random.Random) -> None:
        """Plays one game, and its image under each symmetry beside it."""
        game, now, moves = self._start, self.describe(self._start), list[int]()
        images = [self._copy(game, now) for _ in self.symmetries]
        while True:
            for number, image in enumerate(images):
                self._check_image(number, now, self.describe(image), moves)
            self.board(game)
            if now.result is not None:
                return
            if len(moves) == self._start.max_moves:
                raise self.endless()
            moves.append(action := rng.choice(now.legal))
            copy = self._copy(game, now)
            returned = self.call(copy, "play", action)
            after = self.describe(copy)
            is_new = returned is not copy and isinstance(returned, type(game))
            if is_new and not now.difference(after):
                raise self._error("play() returned a new position, and must change its own")
            if method := now.difference(self.describe(game)):
                raise self._error(
                    f"copy() shares state with its original, whose {method} changed when the copy "
                    f"played action {action}. Copy every list and array that play() changes"
                )
            for image, symmetry in zip(images, self.symmetries, strict=True):
                self.call(image, "play", symmetry.actions[action])
            game, now = copy, after

    def _copy(self, game: Game, description: Description) -> Game:
        copy: Game = self.call(game, "copy")
        if copy is game or not isinstance(copy, type(game)):
            raise self._error(f"copy() must return a new {type(game).__name__}")
        if method := description.difference(self.describe(copy)):
            raise self._error(f"copy() returned a position whose {method} is not the original's")
        return copy

    def _check_image(
        self, number: int, original: Description, image: Description, moves: list[int]
    ) -> None:
        """Checks a position against the one that the images of its moves have led to."""
        symmetry, observation = self.symmetries[number], original.observation
        if observation is not None:
            planes = observation.reshape(-1, len(symmetry.squares))
            observation = planes[:, np.argsort(symmetry.squares)].reshape(self.shape)
        legal = [symmetry.actions[action] for action in original.legal]
        method = original._replace(legal=legal, observation=observation).difference(image)
        where = f"after the actions {moves}" if moves else "at the start"
        if method and number:
            raise self._error(
                f"symmetries[{number - 1}] does not commute with the rules: {where}, {method} is "
                "not the image of the original's"
            )
        if method:
            raise self._error(
                f"play() gave two results for the same actions: {method} differs {where}. The game "
                "must have no chance in it, and copy() must copy all that play() reads or changes"
            )

    def _numbers(self, game: Game, method: str) -> Array:
        answer = self.call(game, method)
        try:
            array = np.array(answer, np.float32)
        except (TypeError, ValueError):
            raise self._error(
                f"{method}() must return an array of numbers, or nested lists of equal length"
            ) from None
        if not (np.abs(array) <= _MAX_NUMBER).all():
            raise self._error(f"{method}() must return finite numbers, best from -1 to 1")
        return array

    def _sides(self) -> tuple[str, str]:
        sides = getattr(self._start, "sides", ("First", "Second"))
        if not isinstance(sides, tuple | list) or len(sides) != 2:
            raise self._error(f"sides must be the names of two players, and it is {sides!r}")
        return str(sides[0]), str(sides[1])

    def _symmetries(self) -> list[Symmetry]:
        given = getattr(self._start, "symmetries", [])
        is_list = isinstance(given, Sequence) and all(isinstance(s, Symmetry) for s in given)
        if not is_list or len(given) > _MAX_SYMMETRIES:
            raise self._error(
                f"symmetries must be a list of at most {_MAX_SYMMETRIES} volley.plugin.Symmetry"
            )
        squares = int(np.prod(self.shape[-2:]))
        identity = Symmetry(list(range(squares)), list(range(self._start.num_actions)))
        checked = [identity]
        for number, symmetry in enumerate(given):
            parts = {part: np.ravel(getattr(symmetry, part)).tolist() for part in vars(identity)}
            for part, images in parts.items():
                if sorted(images, key=str) != sorted(getattr(identity, part), key=str):
                    raise self._error(
                        f"symmetries[{number}].{part} must hold each number from 0 to "
                        f"{len(getattr(identity, part)) - 1} once"
                    )
            checked.append(Symmetry(*([int(i) for i in images] for images in parts.values())))
        return checked

    def _error(self, problem: str) -> BadInput:
        return BadInput(f"{self.name}: {problem}.")

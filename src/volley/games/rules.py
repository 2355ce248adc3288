"""Defines what players, commands and the dashboard know of a game, whoever wrote its rules."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from volley.errors import BadInput
from volley.games.ladder import ENGINE_LADDER, Ladder
from volley.games.move_text import split_moves, write_game_text
from volley.games.players import (
    Actions,
    Budget,
    GameState,
    Player,
    Ranking,
    Turn,
    Unbatched,
)
from volley.games.rollouts import Thinking, finish, rank_by_rollouts, rollout_move
from volley.plugin import Array

GameInput = str | Iterable[str]
"""A game is a list of moves in its notation, or a text that holds them."""

_MOVES_SHOWN = 12


@dataclass(frozen=True)
class Position:
    """Implements `GameState` with a board of the engine's."""

    engine: Any
    board: Any
    mover: int
    result: int | None

    @classmethod
    def of(cls, engine: Any, board: Any) -> Self:
        mover, _, result = engine.status(board)
        return cls(engine, board, mover, result)

    def after(self, move: Actions) -> Self:
        board = self.board
        for action in move:
            board = self.engine.play(board, action)
        return self.of(self.engine, board)


class Rules:
    """Wraps a C++ game whose moves are single actions. Other kinds of game derive from it.

    Attributes:
        name: The game's name, as the setting `game` gives it.
        engine: The engine's object for the game, which has its rules and its searches.
        sides: The names of the first and the second player.
        opening_moves: How many random moves open a game of a match.
        size: The size of the board, for a game that `--size` chooses by it.
    """

    size: int | None = None

    def __init__(self, name: str, engine: Any) -> None:
        self.name, self.engine = name, engine
        self.sides: tuple[str, str] = engine.sides
        self.opening_moves: int = engine.opening_moves

    @property
    def identity(self) -> object:
        """Returns a value that is equal for two names of one game."""
        return type(self.engine), self.engine.shape.rows

    @property
    def where(self) -> str:
        """Completes "They played 10 games..."."""
        return f"of {self.name}"

    @property
    def max_opening_moves(self) -> int:
        return int(self.engine.shape.max_actions) // 3

    @property
    def ladder(self) -> Ladder:
        return ENGINE_LADDER._replace(elos=self.engine.ladder() or ENGINE_LADDER.elos)

    def start(self) -> GameState:
        return Position.of(self.engine, self.engine.start())

    def random_game_length(self, seed: int) -> int:
        """Plays a game of random actions, and returns how many there were."""
        rng, position, length = random.Random(seed), self.start(), 0
        while position.result is None:
            position = position.after((rng.choice(self.engine.legal(position.board)),))
            length += 1
        return length

    def write_move(self, move: Actions) -> str:
        return " ".join(map(self.engine.action_name, move))

    def describe_move(self, position: GameState, move: Actions) -> str:
        """Says what a legal move does, if its notation is only a number."""
        return ""

    def legal_moves(self, position: GameState) -> dict[str, Actions]:
        """Returns the legal moves by their notation."""
        return {self.write_move((a,)): (a,) for a in self.engine.legal(position.board)}

    def read_moves(self, game: GameInput) -> list[Actions]:
        """Parses a game from the start. A forced pass may be left out, as records often do."""
        position, moves = self.start(), list[Actions]()
        for number, text in enumerate(self._split(game), 1):
            legal = self.legal_moves(position)
            if list(legal) == ["pass"] and text.lower() != "pass":
                moves.append(legal["pass"])
                legal = self.legal_moves(position := position.after(moves[-1]))
            move = legal.get(text) or legal.get(text.lower())
            if move is None:
                raise BadInput(f"Move {number}, {text!r}, is illegal: {_choices(list(legal))}.")
            moves.append(move)
            position = position.after(move)
        return moves

    def read_position(self, game: GameInput) -> GameState:
        """Returns the position at the end of a game that a user gives."""
        position = self.start()
        for move in self.read_moves(game):
            position = position.after(move)
        return position

    def write_game(
        self, moves: Sequence[Actions], names: Sequence[str], winner: int | None, comment: str
    ) -> str:
        """Returns the record of a finished game: a line of comment, and a line of moves."""
        players = " against ".join(map("{} ({})".format, names, self.sides))
        result = "Drawn" if winner is None else f"{self.sides[winner]} won"
        return write_game_text(f"{players}. {result}. {comment}", map(self.write_move, moves))

    def grid(self, position: GameState) -> list[list[int]] | None:
        """Returns the rows of the board, if it has one: 0 is empty, and 1 and 2 are the sides."""
        rows, columns = self.engine.shape.rows, self.engine.shape.columns
        return [list(position.board[row * columns :][:columns]) for row in range(rows)]

    def square_of(self, position: GameState, action: int) -> int | None:
        """Returns the square of `grid` that stands for a legal action, if one does."""
        square: int = self.engine.action_square(position.board, action)
        return square if square >= 0 else None

    def text(self, position: GameState) -> str:
        return "\n".join(
            " ".join(".XO#"[cell] for cell in row) for row in self.grid(position) or []
        )

    def territory(self, position: GameState, owners: Array) -> dict[str, float]:
        """Names the squares of a net's forecast for the mover, if that means something here."""
        return {}

    def describe_net(self) -> str:
        """Describes the inputs and outputs of a net, for whoever receives an exported model."""
        shape = self.engine.shape
        return (
            f"Volley's net for {self.name}.\n\n"
            f"Input `planes`: float32 [batch, {shape.planes}, {shape.rows}, {shape.columns}]. "
            f"{self._describe_planes()}\n"
            f"Output `logits`: [batch, {shape.actions}], by action. Take the softmax over the "
            "legal actions alone.\nOutput `value`: [batch], from -1 to 1, for the mover.\n"
        )

    def player(self, kind: str, budget: Budget) -> Player:
        """Returns a new built-in player, or raises `BadInput` if this game has no such player."""
        if kind == "random":
            return Unbatched(self._random_move)
        if kind == "mcts":
            return Unbatched(lambda turn: finish(rollout_move(self.engine, turn, budget)))
        raise BadInput(f"{kind} does not play {self.name}. Use random, mcts:N or RUN:N.")

    def rung_move(self, turn: Turn, rung: int) -> Thinking[Actions]:
        """Chooses the move of one of the ladder's rungs."""
        return rollout_move(self.engine, turn, Budget(count=rung))

    def solved_move(self, board: Any) -> Actions | None:
        """Returns the move of the game's exact solver, if it has one that can prove the result."""
        return None

    def rank_solved(self, position: GameState) -> Ranking:
        """Returns the `solved_move` with its value, or nothing."""
        return []

    def rank_moves(self, kind: str, position: GameState, budget: Budget) -> tuple[Ranking, bool]:
        """Ranks moves as a built-in player does, and says whether the first value is proven."""
        return finish(rank_by_rollouts(self.engine, Turn(position, (), 0), budget))

    def _random_move(self, turn: Turn) -> Actions:
        return (random.Random(turn.seed).choice(self.engine.legal(turn.position.board)),)

    def _describe_planes(self) -> str:
        return "Volley's docs/formats.md lists them. Row 0 is the top."

    def _split(self, game: GameInput) -> list[str]:
        if not isinstance(game, str):
            return [str(move).strip() for move in game]
        return split_moves(game, {self.write_move((a,)) for a in range(self.engine.shape.actions)})


def _choices(legal: list[str]) -> str:
    if not legal:
        return "the game is over"
    more = ", and others" if len(legal) > _MOVES_SHOWN else ""
    return f"the legal moves are {', '.join(legal[:_MOVES_SHOWN])}{more}"

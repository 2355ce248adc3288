"""Translates between a game's rules and the pages, for any game whose moves are single actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from volley.errors import BadInput
from volley.games.move_text import split_games, write_game_text
from volley.games.players import Actions, GameState, winner_of
from volley.games.python_game import PythonRules
from volley.games.rules import Rules
from volley.games.views.grid import grid_layout
from volley.games.views.responses import Baseline, Download, ListedGame, MoveView, Strength


@dataclass(frozen=True)
class BoardView:
    """Holds a position as a grid with the square of the last move, or else as text."""

    grid: list[list[int]] | None = None
    last_square: int | None = None
    text: str = ""


class Presenter:
    """Presents one game to `static/board.js`. A game with a board of its own derives from it."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def baseline(self) -> Baseline:
        # A rollout in Python is far slower than one in the engine.
        counts = (10, 100, 1000) if isinstance(self.rules, PythonRules) else (30, 1000, 10_000)
        gentle, casual, strong = map(str, counts)
        budgets: dict[Strength, str] = {"Gentle": gentle, "Casual": casual, "Strong": strong}
        return Baseline("mcts", "Plain MCTS", "simulations", budgets | {"Full": "3s"}, strong)

    def layout(self) -> Any:
        return grid_layout(self.rules)

    def read_start(self, text: str) -> tuple[Rules, GameState]:
        """Reads a `ListedGame.start`, and returns the position with the rules that it follows."""
        raise BadInput(f"A game of {self.rules.name} can only begin at its usual start.")

    def illegal_reason(self, position: GameState, move: Actions) -> str | None:
        """Returns why a page's move is not legal, or None if it is."""
        if position.result is not None:
            return "the game is over"
        legal = len(move) == 1 and move[0] in self.rules.engine.legal(position.board)
        return None if legal else "the rules do not allow it there"

    def board(self, position: GameState, last: MoveView | None) -> Any:
        """Presents a position, to which the move `last` has led."""
        if (grid := self.rules.grid(position)) is None:
            return BoardView(text=self.rules.text(position))
        return BoardView(grid, last.square if last else None)

    def move(self, position: GameState, move: Actions) -> MoveView:
        """Presents a legal move. A described one keeps its notation, which pasted games need."""
        notation, words = self.rules.write_move(move), self.rules.describe_move(position, move)
        text = notation if words in ("", notation) else f"{words} ({notation})"
        return MoveView(move, text, self.rules.square_of(position, *move))

    def legal(self, position: GameState) -> Any:
        moves = self.rules.legal_moves(position).values() if position.result is None else ()
        return [self.move(position, move) for move in moves]

    def records(self, text: str) -> list[ListedGame]:
        """Lists the games in a pasted text."""
        games, listed = split_games(text), list[ListedGame]()
        if not games:
            raise BadInput("There are no moves in that text.")
        for number, game in enumerate(games, 1):
            try:
                moves = self.rules.read_moves("\n".join(game.lines))
            except BadInput as error:
                raise BadInput(f"Game {number}: " * (len(games) > 1) + str(error)) from None
            end = self.positions(self.rules.start(), moves)[-1]
            result = "" if end.result is None else f": {self.result(winner_of(end))}"
            listed.append(ListedGame(f"Pasted {number}{result}", moves, " ".join(game.comments)))
        return listed

    def download(self, game: ListedGame, start: GameState) -> Download:
        """Writes a legal game in the form that `records` reads."""
        named = zip(game.names, self.rules.sides, strict=True)
        players = " against ".join(f"{name} ({side})" for name, side in named if name)
        comment = ". ".join(filter(None, [game.label, players, game.note]))
        return Download(write_game_text(comment, map(self.rules.write_move, game.moves)), ".txt")

    def positions(self, start: GameState, moves: Sequence[Actions]) -> list[GameState]:
        """Returns the position before each move and after the last, if all the moves are legal."""
        positions = [start]
        for number, move in enumerate(moves, 1):
            if reason := self.illegal_reason(positions[-1], move):
                raise BadInput(f"Move {number} is illegal: {reason}.")
            positions.append(positions[-1].after(move))
        return positions

    def result(self, winner: int | None) -> str:
        return "Drawn" if winner is None else f"{self.rules.sides[winner]} won"

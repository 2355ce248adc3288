"""Fits the dashboard's Play and Review tabs to Amazons: its board, records and `classical`."""

from pathlib import Path
from typing import Any

from volley.games.amazons.game import amazons
from volley.games.amazons.notation import SIDES, illegal_reason
from volley.games.amazons.position import Move, Position
from volley.games.amazons.records import Record, read_records
from volley.games.amazons.records.sgf_writer import write_sgf
from volley.games.players import Actions, GameState
from volley.games.rules import Rules
from volley.games.trained import RunReader
from volley.games.views import board_views
from volley.games.views.presenter import Presenter
from volley.games.views.responses import Baseline, Download, ListedGame, MoveView
from volley.plugin import Views

_CLASSICAL = Baseline(
    kind="classical",
    title="Classical engine",
    unit="evaluations",
    budgets={"Gentle": "100", "Casual": "3000", "Strong": "30000", "Full": "3s"},
    analysis_budget="30000",
)


def amazons_views(runs: RunReader) -> Views:
    """Returns the Play and Review tabs."""
    return board_views(runs, AmazonsPresenter, Path(__file__).with_name("static"))


class AmazonsPresenter(Presenter):
    """Presents Amazons to its own `static/board.js`."""

    def baseline(self) -> Baseline:
        return _CLASSICAL

    def layout(self) -> dict[str, int | None]:
        return {"size": self.rules.size}

    def read_start(self, text: str) -> tuple[Rules, GameState]:
        position = Position.parse(text)
        return amazons(position.size), position

    def illegal_reason(self, position: GameState, move: Actions) -> str | None:
        assert isinstance(position, Position)
        if len(move) != len(Move._fields):
            return "a move has three squares"
        if not all(0 <= square < position.size**2 for square in move):
            return "it is off the board"
        return illegal_reason(position, Move(*move))

    def board(self, position: GameState, last: MoveView | None) -> str:
        """Returns the cells, as in `Position.parse`."""
        return str(position).split()[0].replace("/", "")

    def move(self, position: GameState, move: Actions) -> MoveView:
        return MoveView(move, self.rules.write_move(move))

    def legal(self, position: GameState) -> Any:
        """Returns the arrows of the legal moves, by amazon and then by destination."""
        game = self.rules.engine

        def tree(board: bytes, depth: int) -> Any:
            squares = game.legal(board)
            return {s: tree(game.play(board, s), depth - 1) for s in squares} if depth else squares

        return tree(position.board, depth=2)

    def records(self, text: str) -> list[ListedGame]:
        return [
            ListedGame(
                _label(number, game),
                game.moves,
                " ".join(game.notes),
                str(game.start),
                (game.white, game.black),
                game.winner,
            )
            for number, game in enumerate(read_records(text), 1)
        ]

    def download(self, game: ListedGame, start: GameState) -> Download:
        assert isinstance(start, Position)
        winner = game.winner if game.winner in (0, 1) else None
        return Download(
            write_sgf(Record(start, game.moves, *game.names, winner), game.note), ".sgf"
        )


def _label(number: int, record: Record) -> str:
    """Names a pasted game. It leads with the result, since a match's games share their names."""
    result = "" if record.winner is None else f": {SIDES[record.winner]} won"
    names = f" ({record.white or '?'} against {record.black or '?'})"
    return f"Pasted {number}{result}{names if record.white or record.black else ''}"

"""Serves the dashboard's tabs for a board game: a board to play on, and a review of games.

A page knows no rules. It holds a game as its moves, with its `start` position if that is unusual,
and sends them with each request.
"""

from pathlib import Path

from volley.games.trained import RunReader
from volley.games.views.handlers import Handlers
from volley.games.views.presenter import Presenter
from volley.games.views.saved_games import save_game, saved_games
from volley.plugin import Views


def board_views(
    runs: RunReader, presenter: type[Presenter] = Presenter, own_folder: Path | None = None
) -> Views:
    """Returns the Play and Review tabs. It loads no game, since the run may not be trusted.

    Args:
        runs: Reads a run's game, nets and self-play, and checks that the run is trusted.
        presenter: Presents positions and moves in the form that the board reads.
        own_folder: A game's own static files, whose `board.js` takes the place of the shared one.
    """
    handlers = Handlers(runs, presenter)
    return Views(
        folder=own_folder,
        more_folders=(Path(__file__).with_name("static"),),
        tabs={"play": "Play", "review": "Review"},
        quick={
            "game": handlers.game,
            "self_play": handlers.self_play,
            "players": handlers.players,
            "download": handlers.download,
            "saved_games": saved_games,
            "save_game": save_game,
        },
        slow={
            "records": handlers.records,
            "reply": handlers.reply,
            "analyze": handlers.analyze,
            "judge": handlers.judge,
        },
    )

"""Keeps the games that a user has played or pasted in the dashboard.

They are in the user's state folder, under the run's id. A browser's own storage would lose them
when the port changes, and a run's folder may be read-only or somebody else's.
"""

import hashlib
import logging
import secrets
import threading
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from volley.games.players import Actions
from volley.games.views.responses import Strength
from volley.store.files import write_atomically
from volley.store.run import RunFolder
from volley.store.user_state import make_state_subfolder, state_folder

log = logging.getLogger(__name__)

GameId = Annotated[str, Field(pattern=r"^[0-9a-z-]{1,64}$")]
Side = Literal[0, 1]

_WRITING = threading.Lock()  # Two pages may save one game at once, through one temporary file.


class PlaySettings(BaseModel):
    """Holds the choices on the Play tab. After a game's end, they are for the next game."""

    opponent: str
    strength: Strength
    side: Side


class SavedGame(BaseModel):
    """Adds to the fields of a `ListedGame` what is needed to find it, and to go on playing it.

    Attributes:
        id: Names its file.
        changed: When it was last saved, in milliseconds since 1970.
        began: When the user began to play it, likewise.
        side: The side that the user played, or None for a pasted game.
        settings: The choices that it was left with, or None for a pasted game.
    """

    id: GameId
    changed: int
    label: str
    moves: list[Actions]
    note: str = ""
    start: str | None = None
    names: tuple[str, str] = ("", "")
    winner: Side | None = None
    began: int | None = None
    side: Side | None = None
    settings: PlaySettings | None = None


def saved_games(run: RunFolder) -> list[SavedGame]:
    """Returns the user's games with this run, in no particular order."""
    return list(filter(None, map(_read, (state_folder() / _subfolder(run)).glob("*.json"))))


def save_game(run: RunFolder, game_id: GameId, game: SavedGame | None, known: int = 0) -> str:
    """Stores a game, or deletes it if it is None. Returns why it could not, or an empty string.

    `known` is the `changed` of the stored game that the page has seen. If another page has played
    on since, those moves are kept as a game of their own.
    """
    path, moves = _file(run, game_id), game.moves if game else []
    try:
        with _WRITING:
            make_state_subfolder("games")
            path.parent.mkdir(exist_ok=True)
            stored = _read(path)
            if stored and stored.changed != known and stored.moves != moves[: len(stored.moves)]:
                stored.id = secrets.token_hex(8)
                write_atomically(_file(run, stored.id), stored.model_dump_json().encode())
            if game:
                write_atomically(path, game.model_dump_json().encode())
            else:
                path.unlink(missing_ok=True)
    except OSError as error:
        return f"{state_folder()} cannot be written: {error.strerror}."
    return ""


def _read(path: Path) -> SavedGame | None:
    try:
        return SavedGame.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError):
        log.warning("%s cannot be read, and is left out", path)
        return None


def _subfolder(run: RunFolder) -> Path:
    # The id is hashed, since somebody else's `run.json` may have any text in it.
    return Path("games", hashlib.sha256(run.manifest().id.encode()).hexdigest()[:16])


def _file(run: RunFolder, game_id: str) -> Path:
    return state_folder() / _subfolder(run) / f"{game_id}.json"

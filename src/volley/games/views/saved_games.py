"""Keeps the games that a user has played or pasted in the dashboard."""

import secrets
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from volley.games.players import Actions
from volley.games.views.responses import Strength
from volley.store.run import RunFolder
from volley.store.user_work import UserWork

GameId = Annotated[str, Field(pattern=r"^[0-9a-z-]{1,64}$")]
Side = Literal[0, 1]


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
    return list(UserWork(run, "games", SavedGame).read_all().values())


def save_game(run: RunFolder, game_id: GameId, game: SavedGame | None, known: int = 0) -> str:
    """Stores a game, or deletes it if it is None. Returns why it could not, or an empty string.

    `known` is the `changed` of the stored game that the page has seen. If another page has played
    on since, those moves are kept as a game of their own.
    """
    games, moves = UserWork(run, "games", SavedGame), game.moves if game else []
    with games.lock:
        stored = games.read(game_id)
        if stored and stored.changed != known and stored.moves != moves[: len(stored.moves)]:
            stored.id = secrets.token_hex(8)
            if problem := games.write(stored.id, stored):
                return problem
        return games.write(game_id, game)

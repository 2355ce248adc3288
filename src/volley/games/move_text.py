"""Reads and writes games as plain text: lines of moves, under comments that start with `#`."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

_DECORATION = re.compile(r"\x1b\[[0-9;]*m|```\w*")  # A terminal's colours, and Markdown's fences.
_COMMENT = re.compile(r"(?:^|\s)#")
_SEPARATORS = re.compile(r"[\s,;]+")
# In Connect Four, a number and a full stop at the very end are a move.
_MOVE_NUMBER = re.compile(r"(?<![^\s,;])\d+[.)]+(?=\s*\S)")
_SQUARE = re.compile(r"[a-z]\d+", re.IGNORECASE)
_QUOTES = "\"'[]\u2018\u2019\u201c\u201d"


@dataclass(frozen=True)
class GameText:
    """Holds the lines of one game: its comments without their `#`, and its moves."""

    comments: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def write_game_text(comment: str, moves: Iterable[str]) -> str:
    """Returns a line of comment, and a line of moves."""
    return f"# {' '.join(comment.split())}\n{' '.join(moves)}\n"


def split_games(text: str) -> list[GameText]:
    """Returns the games that have moves. A line of comment after moves starts the next game."""
    invisible = {ord(c): None for c in set(text) if unicodedata.category(c) == "Cf"}
    games = [GameText()]
    for line in _DECORATION.sub("", text.translate(invisible)).splitlines():
        moves, *comment = map(str.strip, _COMMENT.split(line, maxsplit=1))
        if moves:
            games[-1].lines.append(moves)
        elif comment:
            if games[-1].lines:
                games.append(GameText())
            games[-1].comments.append(comment[0].lstrip("# "))
    return [game for game in games if game.lines]


def split_moves(text: str, names: Collection[str]) -> list[str]:
    """Returns the moves in a text, without comments, move numbers and quotation marks.

    `names` are all the game's moves. Those that are single characters or squares, as in `4453` and
    `f5d6c3`, need nothing between them.
    """
    text = " ".join(line for game in split_games(text) for line in game.lines)
    if all(word in names for word in _words(text)):  # A game's own names may look like anything.
        return _words(text)
    text = unicodedata.normalize("NFKC", text)
    if re.match(r"1[.)](?!0)", text):
        text = _MOVE_NUMBER.sub(" ", text)
    words = [word if word in names else word.strip(_QUOTES) for word in _words(text)]
    if all(len(name) == 1 for name in names):
        return list("".join(words))
    return [move for word in words for move in _squares(word, names)]


def _words(text: str) -> list[str]:
    return list(filter(None, _SEPARATORS.split(text)))


def _squares(word: str, names: Collection[str]) -> list[str]:
    """Splits a word that is a row of squares, and leaves any other as it is."""
    squares = _SQUARE.findall(word)
    joined = "".join(squares) == word and all(square.lower() in names for square in squares)
    return squares if joined and word not in names else [word]

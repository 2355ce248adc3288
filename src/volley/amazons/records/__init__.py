"""Reads game records in the forms that `docs/records.md` lists.

Each form's module finds what is written, as a `Transcript`. `replay` holds that against the rules.
"""

import math
import sys
import unicodedata
from pathlib import Path

from volley.amazons.position import rules
from volley.amazons.records import botzone, prose, tags
from volley.amazons.records.replay import Record, replay
from volley.amazons.records.transcript import Transcript
from volley.errors import BadInput

__all__ = ["LARGEST_BYTES", "Record", "read_file", "read_record", "read_records"]

LARGEST_BYTES = 4 << 20
_TOO_LARGE = f"It is over {LARGEST_BYTES >> 20} MB, the most that is read as game records."
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]


def read_file(path: Path) -> str:
    """A file's text. `-` is standard input."""
    from charset_normalizer import from_bytes

    try:
        with sys.stdin.buffer if path == Path("-") else path.open("rb") as file:
            data = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{error.strerror}.") from None
    if len(data) > LARGEST_BYTES:
        raise BadInput(_TOO_LARGE)
    # Moves are mostly punctuation, which the library marks down. So it may rule out no reading
    # for that, nor rank one above valid UTF-8.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda r: ("\0" in str(r), r.encoding != "utf_8"), default=None)
    if text is None or "\0" in str(text):
        raise BadInput("It is not text. Save the record as plain text, in UTF-8.")
    return str(text)


def read_record(text: str, size: int | None = None, *, game: int | None = None) -> Record:
    """The text's one game, or else its game number `game`, from 1."""
    found = _transcripts(text, size)
    if game is None and len(found) > 1:
        raise BadInput(f"There are {len(found)} games here. Give one alone, or choose with --game.")
    if game is not None and not 1 <= game <= len(found):
        raise BadInput(f"There is no game {game} here. Choose from 1 to {len(found)}.")
    return _replay(found, game or 1, size)


def read_records(text: str, size: int | None = None) -> list[Record]:
    found = _transcripts(text, size)
    return [_replay(found, game, size) for game in range(1, len(found) + 1)]


def _transcripts(text: str, size: int | None) -> list[Transcript]:
    if size is not None:
        rules(size)
    if len(text) > LARGEST_BYTES:
        raise BadInput(_TOO_LARGE)
    invisible = {ord(c): None for c in set(text) if unicodedata.category(c) == "Cf"}
    text = "\n".join(text.translate(invisible).splitlines())
    # Either may quote the other, in a comment or in a bot's debugging output.
    as_json, as_tags = botzone.JSON_OPENING.search(text), tags.OPENING.search(text)
    if as_json and not (as_tags and as_tags.start() < as_json.start()):
        found = botzone.read_json(text)
    else:
        found = tags.read(text) or prose.read(text) or botzone.read_lines(text)
    if not found:
        raise BadInput(
            "No moves were found. Give moves such as d1-d7/g7, or SGF, GGF or a Botzone log."
        )
    return found


def _replay(found: list[Transcript], game: int, size: int | None) -> Record:
    try:
        return replay(found[game - 1], size)
    except BadInput as error:
        raise BadInput(f"Game {game}: {error}" if len(found) > 1 else str(error)) from None

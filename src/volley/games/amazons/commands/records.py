"""Defines the commands for game records: `volley convert` and `volley analyze`."""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from volley import machine
from volley.errors import BadInput
from volley.flags import Json
from volley.games.amazons.game import amazons
from volley.games.amazons.notation import SIDES, write_move
from volley.games.amazons.position import Position
from volley.games.amazons.records import Record, read_file, read_record, read_records
from volley.games.amazons.records.sgf_writer import write_sgf
from volley.games.amazons.review import Review
from volley.games.analysis import Analyzer
from volley.games.player_spec import parse_player
from volley.games.progress import progress_bar
from volley.games.trained import RunReader

File = Annotated[
    Path, Argument(metavar="FILE", help="A game record in any form, or - for standard input.")
]
Size = Annotated[int | None, Option(help="6, 8 or 10. Default: as the record shows.")]
GameNumber = Annotated[int | None, Option(metavar="N", help="Which of a file's games, from 1.")]


def convert(
    file: File,
    to: Annotated[
        Literal["moves", "sgf"], Option(case_sensitive=False, help="moves is one d1-d7/g7 a line.")
    ] = "moves",
    size: Size = None,
    game: GameNumber = None,
    as_json: Json = False,
) -> None:
    """Check a game record, and print it as moves or as SGF."""
    with _errors_naming(file):
        text = read_file(file)
        all_games = to == "sgf" and game is None
        records = read_records(text, size) if all_games else [read_record(text, size, game=game)]
    _print_notes(records)
    if to == "sgf":
        converted = "".join(map(write_sgf, records))
    else:
        (record,) = records
        converted = "".join(f"{write_move(move, record.size)}\n" for move in record.moves)
        if not record.start.board.startswith(Position.start(record.size).board[: record.size**2]):
            print(f"These moves start from the record's own setup: {record.start}", file=sys.stderr)
    games = [_record_fields(record) for record in records]
    _print_utf8(json.dumps({"games": games, "text": converted}) + "\n" if as_json else converted)


def analyze(
    runs: RunReader,
    file: File,
    player: Annotated[
        str,
        Option("--player", metavar="PLAYER", help="RUN:N, classical:N or greedy. N may be a time."),
    ] = "classical:100000",
    size: Size = None,
    game: GameNumber = None,
    as_json: Json = False,
) -> None:
    """Show a game's win chances and best moves, move by move."""
    with _errors_naming(file):
        record = read_record(read_file(file), size, game=game)
    analyzer = Analyzer(parse_player(player, runs), amazons(record.size))
    _print_notes([record])
    bar = progress_bar(len(record.moves) + 1, "positions")
    with ThreadPoolExecutor(machine.cores()) as pool, bar as advance:
        review = Review.of(record, analyzer, pool, advance)
    if as_json:
        print(json.dumps({"player": player} | _record_fields(record) | review.report()))
    else:
        print(review.table())


@contextmanager
def _errors_naming(file: Path) -> Iterator[None]:
    """Puts the file's name before the message of any `BadInput`."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def _print_notes(records: list[Record]) -> None:
    for number, record in enumerate(records, 1):
        for note in record.notes:
            print(f"Game {number}: {note}" if len(records) > 1 else note, file=sys.stderr)


def _record_fields(record: Record) -> dict[str, Any]:
    """Returns all of a record, for `--json`."""
    return {
        "size": record.size,
        "moves": [write_move(move, record.size) for move in record.moves],
        "winner": None if record.winner is None else SIDES[record.winner].lower(),
        "white": record.white,
        "black": record.black,
        "start": str(record.start),
        "notes": record.notes,
    }


def _print_utf8(text: str) -> None:
    """Prints in UTF-8 whatever the locale, since the SGF says that it is in UTF-8."""
    sys.stdout.buffer.write(text.encode(errors="replace"))

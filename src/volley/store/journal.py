"""Experience on disk: numbered shards of checksummed records, appended and never rewritten.

Each shard opens with the ledger as it then stood, so the newest shard alone gives the run's
totals, and old shards can be deleted.
"""

import logging
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import msgpack

from volley.plugin import Experience
from volley.store.files import numbered, write_atomically

log = logging.getLogger(__name__)

_FRAME = struct.Struct("<II")  # the length and the CRC-32 of what follows
_SUFFIX = ".shard"
SHARD_BYTES = 8 << 20


@dataclass
class Ledger:
    games: int = 0
    rows: int = 0
    last: dict[int, int] = field(default_factory=dict)  # each actor's newest stored sequence number

    def enter(self, actor: int, sequence: int, experience: Experience) -> None:
        self.games += experience.games
        self.rows += experience.rows
        self.last[actor] = sequence


def read_ledger(folder: Path) -> Ledger:
    for path in reversed(numbered(folder, _SUFFIX).values()):
        records = _records(path)
        if opening := next(records, None):
            ledger = Ledger(**opening)
            for actor, sequence, *experience in records:
                ledger.enter(actor, sequence, Experience(*experience))
            return ledger
    return Ledger()


def read_newest(folder: Path, rows: int) -> Iterator[tuple[Experience, int]]:
    """Experience that covers the newest `rows` rows, oldest first, with the running row total."""
    first = read_ledger(folder).rows - rows
    starts = _starts(folder)
    since = max((start for start in starts.values() if start <= first), default=0)
    for path, total in starts.items():
        if total < since:
            continue
        records = _records(path)
        next(records, None)
        for _, _, *fields in records:
            experience = Experience(*fields)
            total += experience.rows
            if total > first:
                yield experience, total


class Journal:
    """The one writer. Every start begins a new shard, so a torn record is always a shard's last."""

    def __init__(self, folder: Path, *, shard_bytes: int = SHARD_BYTES) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.ledger = read_ledger(folder)
        self._shard_bytes = shard_bytes
        self._file: BinaryIO | None = None

    def append(self, actor: int, sequence: int, experience: Experience) -> None:
        """It is safe once `sync` has returned."""
        if self._file is None or self._file.tell() >= self._shard_bytes:
            self.close()
            number = max(numbered(self.folder, _SUFFIX), default=0) + 1
            path = self.folder / f"{number:08}{_SUFFIX}"
            write_atomically(path, b"".join(_framed(asdict(self.ledger))))
            self._file = path.open("ab")
        record = (actor, sequence, experience.games, experience.rows, experience.parts)
        self._file.writelines(_framed(record))
        self.ledger.enter(actor, sequence, experience)

    def sync(self) -> None:
        if self._file is not None:
            self._file.flush()
            os.fdatasync(self._file.fileno())

    def close(self) -> None:
        self.sync()
        if self._file is not None:
            self._file.close()
            self._file = None


def copy_rows(source: Path, target: Path) -> None:
    """Replaces the target's shards by the source's experience. Its games are not counted again."""
    for path in numbered(target, _SUFFIX).values():
        path.unlink()
    journal = Journal(target)
    for experience, _ in read_newest(source, read_ledger(source).rows):
        journal.append(0, 0, replace(experience, games=0))
    journal.close()


def prune(folder: Path, *, keep_from_row: int, budget_bytes: int) -> None:
    """Deletes the oldest shards beyond the budget, but none with rows from `keep_from_row` on."""
    shards = list(numbered(folder, _SUFFIX).values())
    excess = sum(path.stat().st_size for path in shards) - budget_bytes
    for path, following in pairwise(shards):
        if excess <= 0:
            break
        opening = next(_records(following), None)
        if opening and opening["rows"] > keep_from_row:
            break
        excess -= path.stat().st_size
        path.unlink()


def _starts(folder: Path) -> dict[Path, int]:
    """Each readable shard, with the number of rows before it."""
    openings = ((path, next(_records(path), None)) for path in numbered(folder, _SUFFIX).values())
    return {path: opening["rows"] for path, opening in openings if opening}


def _framed(record: object) -> Sequence[bytes]:
    body = msgpack.packb(record)
    return _FRAME.pack(len(body), zlib.crc32(body)), body


def _records(path: Path) -> Iterator[Any]:
    """A shard's records, up to the first that is not whole."""
    with path.open("rb") as file:
        while len(frame := file.read(_FRAME.size)) == _FRAME.size:
            length, checksum = _FRAME.unpack(frame)
            body = file.read(min(length, path.stat().st_size))
            if not body or zlib.crc32(body) != checksum:
                log.info("%s ends in a torn or damaged record, which is left out", path)
                return
            yield msgpack.unpackb(body, strict_map_key=False)

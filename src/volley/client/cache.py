"""Keeps a client's live weights and its unsent experience on disk, for the program's next start."""

import fcntl
import hashlib
import logging
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgpack

from volley.client.saved_policy import SavedPolicy
from volley.plugin import Experience
from volley.store.files import write_atomically

log = logging.getLogger(__name__)

_POLICY = "policy.bin"
_FILE_BYTES = 1 << 18  # A smaller file of uploads is added to, so that a long outage makes few.


class ClientCache:
    """Stores one target's files in a folder that only this user can enter. Processes may share it.

    Args:
        parent: The folder that holds the caches of all targets.
        target: The target's name.
        max_bytes: The most unsent experience to keep, beyond that in the newest file.
    """

    def __init__(self, parent: Path, target: str, max_bytes: int) -> None:
        self._folder = parent / hashlib.sha256(os.fsencode(target)).hexdigest()[:16]
        self._max_bytes = max_bytes
        self._make_folder()

    def save_policy(self, policy: SavedPolicy) -> None:
        with self._locked():
            _write(self._folder / _POLICY, vars(policy))

    def load_policy(self) -> SavedPolicy | None:
        fields = _read(self._folder / _POLICY)
        return SavedPolicy(**fields) if fields else None

    def save_unsent(self, run_id: str, uploads: Sequence[Experience], records: int) -> int:
        """Stores uploads that hold so many records, and returns how many old ones made room."""
        with self._locked():
            files, path = self._unsent_files(), self._folder / f"{time.time_ns():020}.unsent"
            packed = [vars(upload) for upload in uploads]
            small = files and files[-1].stat().st_size < min(_FILE_BYTES, self._max_bytes // 8)
            if small and (last := _read(files[-1])) and last["run_id"] == run_id:
                path, packed = files.pop(), last["uploads"] + packed
                records += last["records"]
            _write(path, {"run_id": run_id, "uploads": packed, "records": records})
            room, dropped = self._max_bytes, 0
            for path in reversed(files):
                if (room := room - path.stat().st_size) < 0:
                    dropped += content["records"] if (content := _read(path)) else 0
                    path.unlink()
        return dropped

    def take_unsent(self, run_id: str) -> list[Experience]:
        """Removes the oldest file of uploads, and returns them if they are that run's."""
        if not self._unsent_files():
            return []
        with self._locked():
            for path in self._unsent_files():
                content = _read(path)
                path.unlink()
                if content and content["run_id"] == run_id:
                    return [Experience(**fields) for fields in content["uploads"]]
        return []

    def _unsent_files(self) -> list[Path]:
        return sorted(self._folder.glob("*.unsent"))

    def _make_folder(self) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._make_folder()
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A fork may hold a copy of the descriptor.
            os.close(descriptor)


def _write(path: Path, value: Any) -> None:
    body = msgpack.packb(value)
    write_atomically(path, _checksum(body) + body)


def _read(path: Path) -> Any:
    """Returns a file's value, or None if it is missing or damaged."""
    with suppress(FileNotFoundError):
        data = path.read_bytes()
        if data[4:] and data[:4] == _checksum(data[4:]):
            return msgpack.unpackb(data[4:])
        log.warning("%s is damaged, and is left out.", path)
    return None


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")

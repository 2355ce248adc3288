"""Files that are whole or absent, whenever the process or the power stops."""

import json
import os
from pathlib import Path
from typing import Any

PARTIAL = ".partial"


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Writes, then renames. A file that is not `durable` may be lost in a power cut."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except OSError:
        partial.unlink(missing_ok=True)  # on a full disk, it holds the last of the room
        raise
    partial.replace(path)
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    write_atomically(path, json.dumps(value, indent=2).encode() + b"\n", durable=durable)


def numbered(folder: Path, suffix: str) -> dict[int, Path]:
    """A folder's files such as `00000012.shard`, by ascending number."""
    paths = (path for path in folder.glob(f"*{suffix}") if path.stem.isdecimal())
    return dict(sorted((int(path.stem), path) for path in paths))

"""Checkpoints: a learner's whole state, in one safetensors file with JSON in its header."""

import json
import logging
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from volley.errors import BadInput
from volley.plugin import Snapshot
from volley.store.files import numbered, write_atomically

log = logging.getLogger(__name__)

_SUFFIX = ".safetensors"
_KEPT = 3


@dataclass
class Progress:
    train_steps: int = 0
    seconds: float = 0.0  # of training, over all starts


def save_checkpoint(folder: Path, snapshot: Snapshot, progress: Progress) -> int:
    """Returns its size in bytes."""
    folder.mkdir(exist_ok=True)
    header = {"progress": json.dumps(asdict(progress)), "values": json.dumps(snapshot.values)}
    header |= {"crc32": _checksum(snapshot), "layout_crc32": _layout(snapshot, header["progress"])}
    data = safetensors.numpy.save(snapshot.tensors, header)
    older = numbered(folder, _SUFFIX)
    write_atomically(folder / f"{max(older, default=0) + 1:08}{_SUFFIX}", data)
    for path in list(older.values())[: 1 - _KEPT]:
        path.unlink()
    return len(data)


def load_checkpoint(folder: Path) -> tuple[Snapshot, Progress] | None:
    """The newest that is sound, or None if there has never been one."""
    paths = list(numbered(folder, _SUFFIX).values())
    for path in reversed(paths):
        try:
            with safe_open(path, "numpy") as file:
                header = file.metadata()
            snapshot = Snapshot(safetensors.numpy.load_file(path), json.loads(header["values"]))
            layout = _layout(snapshot, header["progress"])  # which the first release did not sum
            if (header["crc32"], header.get("layout_crc32", layout)) != (
                _checksum(snapshot),
                layout,
            ):
                raise ValueError("its checksum is wrong")
            return snapshot, Progress(**json.loads(header["progress"]))
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            log.warning("%s is damaged (%s), so the checkpoint before it is used", path, error)
    if paths:
        raise BadInput(f"Every checkpoint in {folder} is damaged. Start a new run with --from.")
    return None


def _checksum(snapshot: Snapshot) -> str:
    checksum = zlib.crc32(json.dumps(snapshot.values).encode())
    for _, array in sorted(snapshot.tensors.items()):
        checksum = zlib.crc32(array.tobytes(), checksum)
    return str(checksum)


def _layout(snapshot: Snapshot, progress: str) -> str:
    shapes = sorted(
        (name, array.dtype.str, array.shape) for name, array in snapshot.tensors.items()
    )
    return str(zlib.crc32(json.dumps([progress, shapes]).encode()))

"""Writes a run's metrics as TensorBoard's event files, and removes those that a crash undid."""

import struct
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from volley.store.files import write_atomically

_LENGTH = struct.Struct("<Q")
_HEADER_BYTES, _FOOTER_BYTES = 12, 4  # the length and its checksum, and the event's checksum


class TensorBoardLog:
    """Appends scalars to a folder of event files, and deletes the oldest beyond a disk budget."""

    def __init__(self, folder: Path, budget_bytes: int) -> None:
        self._folder, self._budget = folder, budget_bytes
        self._open()

    def record(self, metrics: Mapping[str, float], step: int) -> None:
        for name, value in metrics.items():
            self._writer.add_scalar(name, value, step=step)
        self._writer.flush()
        *older, newest = self._files()
        while older and sum(path.stat().st_size for path in (*older, newest)) > self._budget:
            older.pop(0).unlink()
        if newest.stat().st_size > self._budget // 4:
            self.close()
            self._open()

    def remove_steps(self, steps: Set[int]) -> None:
        """Removes the scalars of these steps. Call it before the first `record`.

        TensorBoard hides stale points only when the step goes back, and a run's games never do.
        """
        if (earliest := min(steps, default=None)) is None:
            return
        for path in reversed(self._files()):
            records = list(_records(path.read_bytes()))
            if any(step in steps for step, _ in records):
                write_atomically(path, b"".join(r for step, r in records if step not in steps))
            if any(step is not None and step < earliest for step, _ in records):
                return  # The older files end before the first of these steps.

    def close(self) -> None:
        self._writer.close()

    def _open(self) -> None:
        from tensorboard.summary import Writer

        self._writer = Writer(str(self._folder))

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("events.*"))


def _records(content: bytes) -> Iterator[tuple[int | None, bytes]]:
    """Yields each TFRecord up to the first damaged one, with its step if it holds a scalar."""
    from tensorboard.compat.proto.event_pb2 import Event

    start = 0
    while start + _HEADER_BYTES <= len(content):
        end = start + _HEADER_BYTES + _LENGTH.unpack_from(content, start)[0] + _FOOTER_BYTES
        if end > len(content):
            return
        try:
            event = Event.FromString(content[start + _HEADER_BYTES : end - _FOOTER_BYTES])
        except Exception:  # TensorBoard does not export protobuf's DecodeError.
            return
        yield event.step if event.HasField("summary") else None, content[start:end]
        start = end

"""Encodes, checks and selects the lines of `metrics.jsonl`.

A week's file has tens of thousands of lines, so they are selected without being parsed as JSON.
"""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

RESTARTS = "learner_restarts"
"""The metric that counts the learner's starts after its first."""

_CHECKSUM = b', "crc32": '
_SECONDS, _STEPS, _GAMES, _RESTARTS = (
    re.compile(rb'"%b": ([0-9][0-9.e+-]*)' % name.encode())
    for name in ("seconds", "train_steps", "games", RESTARTS)
)


class Line(NamedTuple):
    """Holds one undamaged line, with the values that place it in the run's history."""

    text: bytes
    seconds: float
    train_steps: float
    restarts: int

    @property
    def games(self) -> int:
        return int(_number(_GAMES, self.text))

    def metrics(self) -> dict[str, float]:
        metrics: dict[str, float] = json.loads(self.text)
        del metrics["crc32"]
        return metrics | {RESTARTS: self.restarts} if self.restarts else metrics


def encode_line(metrics: Mapping[str, float]) -> bytes:
    checksum = zlib.crc32(json.dumps(metrics).encode())
    return json.dumps({**metrics, "crc32": checksum}).encode() + b"\n"


def scan_lines(content: bytes) -> tuple[list[Line], list[Line]]:
    """Returns a file's undamaged lines: those that stand, and those that a crash undid.

    After a crash, training goes back to the checkpoint. Earlier releases left the lines that were
    newer than that in the file, where they are followed by a line with less time or fewer steps.
    """
    standing: list[Line] = []
    undone: list[Line] = []
    for text in filter(_is_undamaged, content.splitlines()):
        seconds, steps = _number(_SECONDS, text), _number(_STEPS, text)
        restarts, count = standing[-1].restarts if standing else 0, len(standing)
        while standing and (standing[-1].seconds > seconds or standing[-1].train_steps > steps):
            undone.append(standing.pop())
        restarts = int(_number(_RESTARTS, text)) or restarts + (len(standing) < count)
        standing.append(Line(text, seconds, steps, restarts))
    return standing, undone


def thin_lines(lines: Sequence[Line], limit: int) -> list[Line]:
    """Returns about `limit` lines, evenly spaced in training time, with the first and the last."""
    if len(lines) <= limit:
        return list(lines)
    first, span = lines[0].seconds, lines[-1].seconds - lines[0].seconds
    chosen: dict[int, Line] = {}
    for index, line in enumerate(lines[:-1]):
        position = (line.seconds - first) / span if span else index / len(lines)
        chosen.setdefault(int(limit * position), line)
    return [*chosen.values(), lines[-1]]


def _is_undamaged(text: bytes) -> bool:
    fields, _, checksum = text.rpartition(_CHECKSUM)
    return checksum == b"%d}" % zlib.crc32(fields + b"}")


def _number(pattern: re.Pattern[bytes], text: bytes) -> float:
    return float(found[1]) if (found := pattern.search(text)) else 0

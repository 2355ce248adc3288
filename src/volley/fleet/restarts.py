"""Tells a service that keeps dying at its start from one that was unlucky."""

import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

RESTART_SECONDS = 1.0
SETTLED_SECONDS = 60.0  # a service that lived this long did not die of starting
MOST_FALSE_STARTS = 4


class StartRecord:
    """A service's own count of false starts, for when Docker restarts it, which never gives up.

    The file is in the container's temporary folder, which lasts from one start to the next.
    """

    def __init__(self, role: str) -> None:
        self._path = Path(tempfile.gettempdir(), f"volley-{role}-starts.json")

    def begin(self) -> bool:
        """False if the starts before this one were all false."""
        now, false_starts = time.time(), 0
        with suppress(OSError, ValueError):
            began, earlier = json.loads(self._path.read_bytes())
            false_starts = earlier + 1 if now - began < SETTLED_SECONDS else 0
        with suppress(OSError):
            self._path.write_text(json.dumps([now, false_starts]))
        return false_starts < MOST_FALSE_STARTS

    def ended_on_purpose(self) -> None:
        self._path.unlink(missing_ok=True)

"""Tells a service that keeps dying at its start from one that was unlucky."""

import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from volley.fleet.watchdog import watchdog

RESTART_SECONDS = 1.0
SETTLED_SECONDS = 60.0  # a service that has worked this long did not die of starting
MOST_FALSE_STARTS = 4
_HANGING_SHARE = 0.25  # of the time after which a stalled service ends itself


class StartRecord:
    """A service's own count of false starts, for when Docker restarts it, which never gives up.

    The file is in the container's temporary folder, which lasts from one start to the next.
    """

    def __init__(self, role: str) -> None:
        self._path = Path(tempfile.gettempdir(), f"volley-{role}-starts")

    def begin(self) -> bool:
        """Counts this start as false until it has settled. False if there have been too many."""
        false_starts = 0
        with suppress(OSError, ValueError):
            false_starts = int(self._path.read_text())
        with suppress(OSError):
            self._path.write_text(str(false_starts + 1))
        self._settle_later()
        return false_starts < MOST_FALSE_STARTS

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)

    def _settle_later(self) -> None:
        def settle() -> None:
            self._settle_later() if watchdog().stalled(_HANGING_SHARE) else self.clear()

        timer = threading.Timer(SETTLED_SECONDS, settle)
        timer.daemon = True
        timer.start()

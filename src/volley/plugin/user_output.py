"""Keeps what the user's code prints out of a pipe, which may carry `--json`."""

import sys
import threading


class _UserOutput:
    """Points `sys.stdout` at standard error for a block, unless it is a terminal.

    A process has one `sys.stdout`, so blocks that nest, or overlap in threads, count as one. A
    search calls a game's methods too often to enter a block for each, so its caller enters one.
    """

    def __init__(self) -> None:
        self._lock, self._depth = threading.Lock(), 0
        self._own = sys.stdout

    def __enter__(self) -> None:
        with self._lock:
            if not self._depth:
                self._own = sys.stdout
                if not sys.stdout.isatty():
                    sys.stdout = sys.stderr
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                sys.stdout = self._own


user_output = _UserOutput()

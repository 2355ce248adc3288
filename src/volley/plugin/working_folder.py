"""Gives the user's code a working folder of its own, so that `os.chdir` there moves no output."""

import os
import threading
from contextlib import suppress


class _UserFolder:
    """Runs a block of the user's code in the folder that such code last changed to.

    Afterwards the process is back where it was, so the relative paths of a command keep their
    meaning. A process has one working folder, so blocks that nest or overlap count as one.
    """

    def __init__(self) -> None:
        self._lock, self._depth = threading.Lock(), 0
        self._own = self._users = ""

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth > 1:
                return
            if (here := _current()) != self._own:  # Volley's caller has changed folders.
                self._own = self._users = here
            if self._users != here:
                _change_to(self._users)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._users = _current()
                if self._users != self._own:
                    _change_to(self._own)


def _current() -> str:
    try:
        return os.getcwd()  # noqa: PTH109, which is several times slower, in every step of an env
    except FileNotFoundError:
        return ""


def _change_to(folder: str) -> None:
    with suppress(OSError):  # It may have been deleted, as a temporary folder is.
        os.chdir(folder)


user_folder = _UserFolder()

"""A run's log files, one for each service."""

import logging
import os
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from volley.store.run import RunFolder


def log_path(run: RunFolder, name: str) -> Path:
    (run / "logs").mkdir(exist_ok=True)
    return run / "logs" / f"{name}.log"


def note(run: RunFolder, text: str) -> None:
    """Adds to the run's own log: its starts, what each changed, and what went wrong."""
    with (
        suppress(OSError),  # a full disk has a message of its own
        log_path(run, "run").open("a", encoding="utf-8", errors="replace") as file,
    ):
        file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}\n")


def note_warnings(run: RunFolder) -> None:
    """Sends this process's warnings to the run's own log, where `volley train` shows them.

    They no longer go to that of a run which this process trained earlier.
    """

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(run, record.getMessage())

    logger, notes = logging.getLogger("volley"), Notes(logging.WARNING)
    notes.name = "notes"
    logger.handlers = [*(h for h in logger.handlers if h.name != notes.name), notes]


class NewNotes:
    """Follows the run's own log from its present end."""

    def __init__(self, run: RunFolder) -> None:
        self._path, self._read = log_path(run, "run"), 0
        self.take()

    def take(self) -> list[str]:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(min(self._read, self._path.stat().st_size))
            lines = file.read().decode(errors="replace").splitlines()
            self._read = file.tell()
            return lines
        return []


def rotate(path: Path, budget_bytes: int) -> None:
    """Keeps a log and its one backup within the budget, while its writer holds it open."""
    if path.exists() and path.stat().st_size > budget_bytes // 2:
        shutil.copyfile(path, path.with_suffix(".old"))
        os.truncate(path, 0)


def last_words(path: Path) -> str:
    lines = path.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return lines[-1] if lines else "it left no message"

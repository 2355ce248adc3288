"""A run's log files, one for each service."""

import os
import shutil
from datetime import datetime
from pathlib import Path

from volley.store.run import RunFolder


def log_path(run: RunFolder, name: str) -> Path:
    (run / "logs").mkdir(exist_ok=True)
    return run / "logs" / f"{name}.log"


def note(run: RunFolder, text: str) -> None:
    """Adds to the run's own log: its starts, what each changed, and services that ended."""
    with log_path(run, "run").open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}\n")


def rotate(path: Path, budget_bytes: int) -> None:
    """Keeps a log and its one backup within the budget, while its writer holds it open."""
    if path.exists() and path.stat().st_size > budget_bytes // 2:
        shutil.copyfile(path, path.with_suffix(".old"))
        os.truncate(path, 0)


def last_words(path: Path) -> str:
    lines = path.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return lines[-1] if lines else "it left no message"

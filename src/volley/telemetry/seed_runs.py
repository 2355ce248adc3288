"""Finds the runs of `volley train --seeds` and of `volley sweep`, which lie in one folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from volley.errors import BadInput
from volley.store.run import RunFolder
from volley.telemetry.launch import read_launch

INCIDENTAL_SETTINGS = ("seed", "horizon_minutes", "store", "limits")
"""Settings in which the seeds of one experiment may differ, as they may in their training time."""
_PREFIX = "seed-"


def seed_folders(text: str, parent: Path) -> dict[int, RunFolder]:
    """Parses the value of `--seeds`, and returns each seed's folder."""
    words = text.replace(",", " ").split()
    if not words or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        raise BadInput(f"--seeds {text}: give whole numbers with commas between, such as 1,2,3.")
    if RunFolder(parent).is_run():
        raise BadInput(f"{parent} is one run, and cannot hold several. Give --run a new folder.")
    return {seed: RunFolder(parent / f"{_PREFIX}{seed}") for seed in map(int, words)}


def expand_seeds(paths: Iterable[Path]) -> list[Path]:
    """Returns the paths, with each folder of seeds, or of a sweep, replaced by its runs."""
    found = []
    for path in paths:
        patterns = () if RunFolder(path).is_run() else (f"{_PREFIX}*", f"*=*/{_PREFIX}*")
        seeds = sorted(each for pattern in patterns for each in path.glob(f"{pattern}/run.json"))
        found += [manifest.parent for manifest in seeds] or [path]
    return found


def resolve_run(path: Path) -> RunFolder:
    """Returns the run at `path`. Of a folder of seeds, it is the live run, or else the latest."""
    seeds = [RunFolder(each) for each in expand_seeds([path])]
    if len(seeds) == 1:
        return seeds[0]
    return max(seeds, key=lambda run: (bool(read_launch(run)), run.path.stat().st_mtime))

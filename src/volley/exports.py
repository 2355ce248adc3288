"""What `volley export` asks of an algorithm, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from volley.store.run import RunFolder


@dataclass(frozen=True)
class Order:
    run: RunFolder
    version: int
    format: str
    out: Path
    data_folder: bool  # the weights go in `data/`, beside `out`
    distil_steps: int  # for a net that the format cannot hold
    tell: Callable[[str], None]  # progress and warnings


@dataclass(frozen=True)
class Export:
    files: dict[Path, bytes]  # in the order in which to write them
    advice: str  # what to do with them
    facts: dict[str, Any] = field(default_factory=dict)  # for `--json`

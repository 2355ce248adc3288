"""A run's folder: what marks it as one, where things lie in it, and its lock."""

import fcntl
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from volley import __version__
from volley.config.resolve import Resolved
from volley.config.schema import RunConfig
from volley.config.settings import flatten, validate
from volley.errors import BadInput
from volley.store.files import PARTIAL, write_json

FORMAT = 1


class Manifest(BaseModel):
    """`run.json`."""

    format: int = FORMAT
    id: str
    created: str
    machine: dict[str, str | int]
    origin: str | None = None  # the RUN@VERSION that it was started from
    preset: str
    file: dict[str, Any]
    sized: list[str]
    config: dict[str, Any]

    def resolved(self) -> Resolved:
        return Resolved(validate(flatten(self.config)), self.preset, self.file, self.sized)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def is_run(self) -> bool:
        return (self / "run.json").is_file()

    def is_vacant(self) -> bool:
        """Whether a new run may be made here."""
        if not self.path.is_dir():
            return not self.path.exists()
        return {p.name for p in self.path.iterdir()} <= {"lost+found", f"run.json{PARTIAL}"}

    def manifest(self) -> Manifest:
        if not self.is_run():
            reason = "it has no run.json" if self.path.exists() else "there is no such folder"
            raise BadInput(f"{self} is not a Volley run: {reason}.")
        try:
            fields = json.loads((self / "run.json").read_bytes())
            if fields["format"] > FORMAT:
                raise BadInput(
                    f"{self} was written by a newer Volley (format {fields['format']}). "
                    f"This is Volley {__version__}, which reads format {FORMAT}: upgrade it."
                )
            return Manifest.model_validate(fields)
        except (ValueError, KeyError, TypeError, ValidationError):
            raise BadInput(f"{self / 'run.json'} is damaged, or is not Volley's.") from None

    def config(self) -> RunConfig:
        return self.manifest().resolved().config

    def save(self, manifest: Manifest) -> None:
        write_json(self / "run.json", manifest.model_dump())

    def lock(self) -> int:
        """Claims the folder for as long as the returned descriptor, or a child's copy, is open."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise BadInput(
                f"{self} is in use by another training. End that with `volley stop`, "
                "or give --run another folder."
            ) from None
        return descriptor


class Counter:
    """Hands out numbers that are never used twice, even across a crash."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self.last = int(path.read_bytes()) if path.exists() else 0
        except ValueError:
            raise BadInput(
                f"{path} is damaged. Write into it one number that is higher than any that the run "
                "has used, such as 1000000."
            ) from None

    def take(self) -> int:
        write_json(self._path, self.last + 1)
        self.last += 1
        return self.last

"""Stores and prunes the published weights, and finds the version that `RUN@LABEL` means."""

import logging
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from volley.errors import BadInput
from volley.plugin import LATEST
from volley.store.checkpoints import load_checkpoint
from volley.store.files import write_atomically, write_json
from volley.store.kept_versions import RecordLocked, editing_kept, read_kept
from volley.store.metrics import read_status_fields
from volley.store.run import RunFolder
from volley.store.weights_file import unpack_weights

log = logging.getLogger(__name__)


class WeightStore:
    """Stores a run's published weights, with one safetensors file for each version."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run

    def versions(self) -> dict[int, Path]:
        return self._run.weights_files()

    def put(self, version: int, data: bytes) -> None:
        (self._run / "weights").mkdir(exist_ok=True)
        write_atomically(self._run.weights_path(version), data)

    def get(self, version: int) -> bytes | None:
        """Returns a version's file content, or None if it is missing or damaged."""
        try:
            unpack_weights(data := self._run.weights_path(version).read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            log.warning("%s is damaged, and is left out", self._run.weights_path(version))
            return None
        return data

    def record_best(self, version: int) -> None:
        if version != self.recorded_best():
            write_json(self._run / "best.json", version)

    def best_version(self) -> int:
        """Returns the version that the learner knows to be the best, or `LATEST`.

        The checkpoint has a checksum, so it takes precedence over `best.json`.
        """
        with suppress(BadInput):
            if (saved := load_checkpoint(self._run / "checkpoints")) and saved[1].best is not None:
                return saved[1].best
        if (recorded := self.recorded_best()) is None:
            raise BadInput(
                f"{self._run / 'best.json'} is damaged. Resume the run to rebuild it, or name a "
                "version as RUN@VERSION."
            )
        return recorded

    def prune(self, budget_bytes: int, pinned: Collection[int] = ()) -> None:
        """Thins the versions to fit the budget. Pinned and kept versions stay on top of that."""
        if not (versions := self.versions()):
            return
        capacity = budget_bytes // max(1, max(versions.values()).stat().st_size)
        surplus = set(versions) - thin_versions(list(versions), capacity) - set(pinned)
        # Training does not wait for a command that holds the lock, since it prunes again soon.
        with suppress(RecordLocked), editing_kept(self._run, wait=False) as kept:
            for version in surplus - kept.versions():
                versions[version].unlink()

    def recorded_best(self) -> int | None:
        """Returns the version in `best.json`, or None if that is damaged. It is cheap to call."""
        try:
            return int((self._run / "best.json").read_bytes())
        except FileNotFoundError:
            return LATEST
        except (OSError, ValueError):
            return None


def thin_versions(versions: list[int], capacity: int) -> set[int]:
    """Picks up to `capacity` of the sorted versions: the newest, and evenly spaced older ones."""
    recent = min(20, max(2, capacity // 4))
    older, spacing = versions[:-recent], 1
    while len(older) > max(0, capacity - recent):
        spacing *= 2
        older = [version for version in older if version % spacing == 0]
    return {*older, *versions[-recent:]}


def split_version(name: str) -> tuple[RunFolder, str]:
    """Splits `RUN@LABEL` into the run and the label, which is empty for a plain `RUN`."""
    path, _, label = name.rpartition("@")
    if not path or os.path.lexists(name):
        path, label = name, ""
    return RunFolder(Path(path)), label


def find_weights(name: str, *, default: str = "", trust: bool = False) -> tuple[RunFolder, int]:
    """Returns the run and the version that `RUN`, `RUN@VERSION`, `RUN@best` or `RUN@TAG` means.

    Args:
        name: What the user gave.
        default: The label that a plain `RUN` stands for. If it is empty, that is the latest.
        trust: Whether the user gave `--trust`.
    """
    run, label = split_version(name)
    if trust:
        run.trust()
    if run.config().device == "stub":
        raise BadInput(f"{run} ran on the stub device, which trains no net.")
    # The status is read before the files, since a live run may publish in between.
    published = read_status_fields(run).get("weights_version", 0)
    label, versions = label or default, list(run.weights_files())
    if not versions:
        raise BadInput(
            f"{run / 'weights'} is empty. Resume the run, and it publishes its net again."
            if published
            else f"{run} has published no weights yet."
        )
    if label.isdecimal():
        if int(label) in versions:
            return run, int(label)
        some = ", ".join(map(str, versions[:: max(1, len(versions) // 7)]))
        raise BadInput(
            f"{run} has no version {label}. It has {some}; the latest is {versions[-1]}."
        )
    if (version := _labelled_version(run, label)) == LATEST:
        if published > versions[-1]:
            log.warning("Version %d of %s is missing, so %d is used.", published, run, versions[-1])
        return run, versions[-1]
    if version not in run.weights_files():
        raise BadInput(
            f"{run}@{label} is version {version}, which is missing from {run / 'weights'}. "
            f"Restore it, or name another, such as {run}@latest."
        )
    return run, version


def names_a_version(name: str) -> bool:
    """Returns whether `name` chooses a version. `RUN@best` does only once the run has a best."""
    run, label = split_version(name)
    return WeightStore(run).best_version() != LATEST if label == "best" else bool(label)


def list_versions(run: RunFolder) -> dict[str, Any]:
    """Returns the best and the latest version, and each stored one with its reasons to be kept."""
    latest, kept = find_weights(str(run))[1], read_kept(run)
    roles = {"best": WeightStore(run).best_version() or latest, "latest": latest}

    def describe(version: int) -> dict[str, Any]:
        tags = sorted(tag for tag in kept.tags if kept.tags[tag] == version)
        held = [role for role in roles if roles[role] == version]
        return {"version": version, "tags": tags, "kept_as": held + kept.reasons.get(version, [])}

    return {**roles, "versions": list(map(describe, run.weights_files()))}


def _labelled_version(run: RunFolder, label: str) -> int:
    """Returns the version for a label that is not a number. The result may be `LATEST`."""
    if label in ("", "latest"):
        return LATEST
    if label == "best":
        return WeightStore(run).best_version()
    if label not in (tags := read_kept(run).tags):
        known = ", ".join(["best", "latest", *sorted(tags)])
        raise BadInput(f"{run} has no version {label}. Give a number, or one of: {known}.")
    return tags[label]

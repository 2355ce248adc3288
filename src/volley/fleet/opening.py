"""Makes or resumes a run's folder. Every check comes before the first write."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from volley import machine
from volley.config import resolve
from volley.config.recipe import Recipe
from volley.config.schema import RunConfig
from volley.config.sizing import Node
from volley.errors import BadInput
from volley.nets.device import find_device
from volley.store import journal, logs, weights
from volley.store.files import write_atomically
from volley.store.run import Manifest, RunFolder


@dataclass(frozen=True)
class OpenRun:
    """A run that this process has locked."""

    folder: RunFolder
    manifest: Manifest
    config: RunConfig
    lock: int
    notes: list[str]  # what is worth telling the user and the log about this start


def open_run(
    recipe: Recipe,
    path: Path | None,
    *,
    minutes: float | None = None,
    origin: str | None = None,
    nodes: Sequence[Node] = (),
) -> OpenRun:
    """With `nodes`, its fleet is sized for that cluster."""
    folder = RunFolder(path or Path("runs", recipe.name))
    try:
        if folder.is_run():
            opened = _resume(folder, recipe, origin, nodes)
        elif folder.is_vacant():
            opened = _create(folder, recipe, minutes, origin, nodes)
        else:
            raise BadInput(f"{folder} holds something other than a run. Give --run a new folder.")
        for note in opened.notes:
            logs.note(folder, note)
        return opened
    except OSError as error:
        raise BadInput(f"{folder} cannot hold a run: {error.strerror}.") from None


def _create(
    folder: RunFolder,
    recipe: Recipe,
    minutes: float | None,
    origin: str | None,
    nodes: Sequence[Node],
) -> OpenRun:
    resolved = resolve.first_start(
        recipe, minutes=minutes, find_device=find_device, cores=machine.cores(), nodes=nodes
    )
    manifest = Manifest(
        id=secrets.token_hex(8),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=machine.describe(),
        origin=_checked_origin(origin, resolved.config) if origin else None,
        **_recorded(resolved),
    )
    folder.path.mkdir(parents=True, exist_ok=True)
    lock = folder.lock()
    folder.save(manifest)
    _inherit(folder, manifest)
    note = f"New run in {folder}" + (f", from {manifest.origin}" if origin else "")
    return OpenRun(folder, manifest, resolved.config, lock, [note])


def _resume(
    folder: RunFolder, recipe: Recipe, origin: str | None, nodes: Sequence[Node]
) -> OpenRun:
    lock = folder.lock()
    try:
        manifest = folder.manifest()
        # The command that made the run resumes it, even if it names --from.
        if origin and not _same_run(origin, manifest.origin):
            raise BadInput(
                f"--from starts a new run, and {folder} exists. Give --run a new folder."
            )
        saved = manifest.resolved()
        resolved = resolve.resume(
            recipe, saved, find_device=find_device, cores=machine.cores(), nodes=nodes
        )
        manifest = manifest.model_copy(update=_recorded(resolved))
        folder.save(manifest)
        _inherit(folder, manifest)
    except BaseException:
        os.close(lock)
        raise
    changes = resolve.changes(saved.config, resolved.config).items()
    notes = [f"Resuming {folder}", *(f"{k} changes from {a} to {b}" for k, (a, b) in changes)]
    return OpenRun(folder, manifest, resolved.config, lock, notes)


def _recorded(resolved: resolve.Resolved) -> dict[str, Any]:
    return vars(resolved) | {"config": resolved.config.model_dump()}


def _same_run(named: str, recorded: str | None) -> bool:
    paths = {Path(named).resolve(), Path(named.rpartition("@")[0] or named).resolve()}
    return recorded is not None and Path(recorded.rpartition("@")[0]) in paths


def _checked_origin(name: str, config: RunConfig) -> str:
    source, version = weights.find_weights(name)
    theirs = source.config()
    if theirs.algorithm != config.algorithm:
        raise BadInput(f"--from: {source} is a run of {theirs.algorithm}, not {config.algorithm}.")
    if config.device == "stub":
        raise BadInput("--from: the stub device has no net to start from those weights.")
    config.check_origin(theirs)
    weights.WeightsShelf(source).load(version)
    return f"{source.path.resolve()}@{version}"


def _inherit(folder: RunFolder, manifest: Manifest) -> None:
    """Copies the origin's replay, and last its weights, so that a cut-off copy is begun again."""
    copy = folder / "origin.safetensors"
    if manifest.origin is None or copy.exists():
        return
    source, version = weights.find_weights(manifest.origin)
    inherited = weights.pack(weights.WeightsShelf(source).load(version))
    if not source.config().ON_POLICY:
        journal.copy_rows(source / "replay", folder / "replay")
    write_atomically(copy, inherited)

"""Published weights: one safetensors file for each version, holding every model."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import safetensors.numpy
from safetensors import SafetensorError

from volley.errors import BadInput
from volley.plugin import LATEST, Tensors
from volley.store.files import numbered, write_atomically, write_json
from volley.store.run import RunFolder

log = logging.getLogger(__name__)

_SUFFIX = ".safetensors"


def pack(weights: Mapping[str, Tensors]) -> bytes:
    flat = {f"{model}/{name}": a for model, arrays in weights.items() for name, a in arrays.items()}
    return safetensors.numpy.save(flat)


def unpack(data: bytes) -> dict[str, Tensors]:
    weights: dict[str, Tensors] = {}
    for key, array in safetensors.numpy.load(data).items():
        model, _, name = key.partition("/")
        weights.setdefault(model, {})[name] = array
    return weights


class WeightsShelf:
    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._folder = run / "weights"

    def versions(self) -> dict[int, Path]:
        return numbered(self._folder, _SUFFIX)

    def put(self, version: int, data: bytes) -> None:
        self._folder.mkdir(exist_ok=True)
        write_atomically(self._path(version), data)

    def get(self, version: int) -> bytes | None:
        """None if it is gone or damaged."""
        try:
            unpack(data := self._path(version).read_bytes())
        except FileNotFoundError:
            return None
        except SafetensorError:
            log.warning("%s is damaged, and is left out", self._path(version))
            return None
        return data

    def load(self, version: int) -> dict[str, Tensors]:
        try:
            return unpack(self._path(version).read_bytes())
        except (OSError, SafetensorError) as error:
            raise BadInput(
                f"{self._path(version)} cannot be read ({error}). Name another, as RUN@VERSION."
            ) from None

    def name_best(self, version: int) -> None:
        if version != self.best():
            write_json(self._run / "best.json", version)

    def best(self) -> int:
        """`LATEST`, unless the learner knows an earlier version to be better."""
        with suppress(OSError, ValueError):
            return int((self._run / "best.json").read_bytes())
        return LATEST

    def prune(self, budget_bytes: int, spared: Collection[int] = ()) -> None:
        versions = self.versions()
        room = budget_bytes // max(versions.values()).stat().st_size
        for version in set(versions) - milestones(list(versions), room) - set(spared):
            versions[version].unlink()

    def _path(self, version: int) -> Path:
        return self._folder / f"{version:08}{_SUFFIX}"


def milestones(versions: list[int], room: int) -> set[int]:
    """Up to `room` of the ascending versions: the newest few, and evenly spaced older ones."""
    recent = min(20, max(2, room // 4))
    older, spacing = versions[:-recent], 1
    while len(older) > max(0, room - recent):
        spacing *= 2
        older = [version for version in older if version % spacing == 0]
    return {*older, *versions[-recent:]}


def find_weights(name: str) -> tuple[RunFolder, int]:
    """The run and the version that `RUN`, `RUN@VERSION` or `RUN@best` means."""
    path, _, label = name.rpartition("@")
    if not path or Path(name).exists():
        path, label = name, "latest"
    run = RunFolder(Path(path))
    if run.config().device == "stub":
        raise BadInput(f"{run} ran on the stub device, which trains no net.")
    versions = list(WeightsShelf(run).versions())
    if not versions:
        raise BadInput(f"{run} has published no weights yet.")
    if label == "best" and (best := WeightsShelf(run).best()) in versions:
        return run, best
    if label in ("latest", "best"):
        return run, versions[-1]
    if not label.isdecimal() or int(label) not in versions:
        kept = ", ".join(
            map(str, versions if len(versions) <= 8 else versions[:: len(versions) // 7])
        )
        raise BadInput(
            f"{run} has no version {label}. It has {kept}; the latest is {versions[-1]}."
        )
    return run, int(label)

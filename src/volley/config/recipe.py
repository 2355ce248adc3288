"""Reads what the user asked for: a preset, perhaps a TOML file that extends it, and flags."""

import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from volley.config.settings import Settings, flatten
from volley.errors import BadInput
from volley.plugin.registry import installed_algorithms

DEFAULT_PRESET = "amazons8"
_MAX_FILE_BYTES = 1 << 20
_CUDA_PREFIX = "cuda."


@dataclass(frozen=True)
class SettingsLayer:
    """Holds the settings from one source, such as a file. Error messages name the `source`."""

    source: str = ""
    settings: Settings = field(default_factory=dict)

    def on(self, device: str) -> Settings:
        """Returns the settings, with those under `[cuda]` applied if that is the device."""
        plain = {k: v for k, v in self.settings.items() if not k.startswith(_CUDA_PREFIX)}
        cuda = {k.removeprefix(_CUDA_PREFIX): v for k, v in self.settings.items() if k not in plain}
        return plain | cuda if device == "cuda" else plain


@dataclass(frozen=True)
class Recipe:
    """Stacks the settings for one start: the preset, the file and the flags. Later layers win.

    `name` is that of the preset or the file, and names the default run folder.
    """

    name: str
    preset: SettingsLayer
    file: SettingsLayer
    flags: SettingsLayer

    def with_flags(self, settings: Settings) -> "Recipe":
        """Returns the recipe with further settings from the command line."""
        return replace(self, flags=replace(self.flags, settings=self.flags.settings | settings))


def presets() -> list[str]:
    """Returns the names of all installed algorithms' presets, with amazons6 before amazons10."""
    names = {path.stem for path in _preset_files()}
    return sorted(names, key=lambda name: (name.rstrip("0123456789"), len(name), name))


def read_recipe(source: str, flags: Settings) -> Recipe:
    """Returns the recipe for `source`, which is a preset's name or a TOML file's path."""
    given = SettingsLayer("command line", flags)
    if source in presets():
        return Recipe(source, _read_preset(source), SettingsLayer(), given)
    path = Path(source)
    if path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113
        raise BadInput(
            f"{source} is neither a preset nor a TOML file. The presets are {', '.join(presets())}."
        )
    settings = _read_toml(path)
    base = settings.pop("extends", None)
    if base is None and "algorithm" not in settings:
        raise BadInput(
            f"{source} extends no preset. Make its first line, for example: "
            f'extends = "{DEFAULT_PRESET}"'
        )
    if base is not None and base not in presets():
        raise BadInput(
            f"{source}: extends = {base!r} is not a preset. Choose from {', '.join(presets())}."
        )
    preset = _read_preset(base) if base else SettingsLayer()
    return Recipe(path.stem, preset, SettingsLayer(source, settings), given)


def saved_recipe(preset: str) -> Recipe:
    """Returns the recipe that resumes a run of that preset, and changes none of its settings."""
    base = _read_preset(preset) if preset in presets() else SettingsLayer(preset)
    return Recipe(preset, base, SettingsLayer(), SettingsLayer())


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """Reads `key=value` flags. A value is TOML, or else a bare string."""
    settings: Settings = {}
    for assignment in assignments:
        key, equals, text = (piece.strip() for piece in assignment.partition("="))
        if not key or not equals:
            raise BadInput(f"--set {assignment}: write it as key=value.")
        try:
            settings |= flatten({key: tomllib.loads(f"value = {text}")["value"]})
        except tomllib.TOMLDecodeError:
            settings[key] = text
    return settings


def _read_preset(name: str) -> SettingsLayer:
    first, *others = (path for path in _preset_files() if path.stem == name)
    if others:
        raise BadInput(
            f"Two algorithms have a preset {name}. Give its file: {first} or {others[0]}"
        )
    return SettingsLayer(name, _read_toml(first))


def _preset_files() -> set[Path]:
    folders = (algorithm.presets for algorithm in installed_algorithms().values())
    return {path for folder in folders if folder for path in folder.glob("*.toml")}


def _read_toml(path: Path) -> Settings:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise BadInput(f"{path} is over 1 MB, too large to be a file of settings.")
        return flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}.") from None

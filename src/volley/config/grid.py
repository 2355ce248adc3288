"""Parses the `--vary` flags of `volley sweep` into a grid of settings."""

import json
import tomllib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from urllib.parse import quote

from volley.config.recipe import parse_assignments
from volley.config.settings import Settings, within
from volley.errors import BadInput

_MAX_COMBINATIONS = 1000
_MAX_NAME_LENGTH = 120


@dataclass(frozen=True)
class Combination:
    """Gives each varied setting one value, written as `--set` would take it."""

    texts: dict[str, str]

    @property
    def assignments(self) -> list[str]:
        return [f"{key}={text}" for key, text in self.texts.items()]

    @property
    def settings(self) -> Settings:
        return parse_assignments(self.assignments)

    @property
    def label(self) -> str:
        return ", ".join(self.assignments)

    @property
    def folder_name(self) -> str:
        """Returns a name that depends on the values, and not on their order or their spelling."""
        name = ",".join(
            f"{quote(key, safe='')}={quote(_canonical(key, text), safe='')}"
            for key, text in sorted(self.texts.items())
        )
        if len(name) > _MAX_NAME_LENGTH:
            return f"{name[:_MAX_NAME_LENGTH]}-{zlib.crc32(name.encode()):08x}"
        return name


def parse_grid(flags: Sequence[str], fixed: Settings) -> list[Combination]:
    """Returns every combination of the `KEY=a,b` flags. `fixed` is what other flags have set."""
    axes: dict[str, list[str]] = {}
    for flag in flags:
        key, _, values = (piece.strip() for piece in flag.partition("="))
        if not key or not all(texts := _split_values(values)):
            raise BadInput(f"--vary {flag}: write it as KEY=a,b.")
        if key == "seed":
            raise BadInput(f"--vary {flag}: give the seeds with --seeds.")
        if any(within(key, (other,)) or within(other, (key,)) for other in (*axes, *fixed)):
            raise BadInput(f"--vary {flag}: another flag sets {key} too. Leave one of them out.")
        if len({_canonical(key, text) for text in texts}) < len(texts):
            raise BadInput(f"--vary {flag}: it has the same value twice.")
        axes[key] = texts
    if (size := prod(map(len, axes.values()))) > _MAX_COMBINATIONS:
        raise BadInput(f"--vary: {size:,} combinations are over the limit, {_MAX_COMBINATIONS:,}.")
    return [Combination(dict(zip(axes, texts, strict=True))) for texts in product(*axes.values())]


def _split_values(text: str) -> list[str]:
    """Splits at the commas that are outside of any TOML list, table or quoted string."""
    values: list[str] = []
    for piece in text.split(","):
        if values and _is_unfinished(values[-1].strip()):
            values[-1] += f",{piece}"
        else:
            values.append(piece)
    return [value.strip() for value in values]


def _is_unfinished(text: str) -> bool:
    try:
        tomllib.loads(f"value = {text}")
    except tomllib.TOMLDecodeError:
        return text.startswith(("[", "{", '"', "'"))
    return False


def _canonical(key: str, text: str) -> str:
    settings = parse_assignments([f"{key}={text}"])
    value = settings.get(key, settings)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)

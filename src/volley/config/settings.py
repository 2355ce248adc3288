"""Flat settings (`{"search.simulations": 16}`), and their validation into a config."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from volley import plugin
from volley.config.schema import RunConfig
from volley.errors import BadInput

Settings = dict[str, Any]


def flatten(table: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def nest(settings: Settings) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        inner = table
        for section in sections:
            inner = inner.setdefault(section, {})
        inner[name] = value
    return table


def within(key: str, sections: tuple[str, ...]) -> bool:
    return any(key == name or key.startswith(f"{name}.") for name in sections)


def setting_names(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from setting_names(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


def validate(settings: Settings, sources: Mapping[str, str] | None = None) -> RunConfig:
    """`sources` says where each setting came from, for the message about a bad one."""

    def refuse(key: str, problem: str) -> BadInput:
        source = (sources or {}).get(key)
        return BadInput(f"{source}: {problem}" if source else problem)

    algorithm = settings.get("algorithm")
    if not isinstance(algorithm, str) or not all(map(str.isidentifier, algorithm.split("."))):
        raise refuse("algorithm", f"algorithm = {algorithm!r} does not name an algorithm.")
    schema: type[RunConfig] = plugin.part(algorithm, "config").Config
    names = list(setting_names(schema))
    for key in settings:
        if key not in names:
            raise refuse(key, f"{key} is not a setting. {_suggestion(key, names)}")
    try:
        return schema.model_validate(nest(settings))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        stated = f"{key} = {first['input']!r} is not allowed: " if key in settings else ""
        raise refuse(key, f"{stated}{reason}.") from None


def _suggestion(key: str, names: list[str]) -> str:
    misplaced = [name for name in names if name.rpartition(".")[2] == key.rpartition(".")[2]]
    close = misplaced or difflib.get_close_matches(key, names, n=1)
    return f"Did you mean {close[0]}?" if close else "docs/configuration.md lists them all."

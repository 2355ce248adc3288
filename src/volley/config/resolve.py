"""Turns a recipe into a run's config: for a first start, or over the saved one on resuming."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from volley.config.recipe import Layer, Recipe
from volley.config.schema import RunConfig
from volley.config.settings import Settings, flatten, open_tables, validate, within
from volley.config.sizing import SIZED, size_fleet
from volley.errors import BadInput

FindDevice = Callable[[str], str]
"""Maps the device that was asked for to one that works here."""


@dataclass(frozen=True)
class Resolved:
    """A config, with what a later start needs in order to tell what the user has changed."""

    config: RunConfig
    preset: str
    file: Settings
    sized: list[str]  # settings that follow the machine, because nobody gave them


def first_start(
    recipe: Recipe, *, minutes: float | None, find_device: FindDevice, cores: int
) -> Resolved:
    horizon = Layer("--minutes", {"horizon_minutes": minutes} if minutes else {})
    layers = [recipe.preset, horizon, recipe.file, recipe.flags]
    config, sized = _resolve(layers, recipe, find_device, cores)
    return Resolved(config, recipe.preset.source, recipe.file.settings, sized)


def resume(recipe: Recipe, saved: Resolved, *, find_device: FindDevice, cores: int) -> Resolved:
    """The saved config, changed only by flags, by edits to the file, or by another preset."""
    before = flatten(saved.config.model_dump())
    kept = {key: value for key, value in before.items() if key not in saved.sized}
    edits = {k: v for k, v in recipe.file.settings.items() if saved.file.get(k) != v}
    if recipe.file.source:  # a key of the user's own has no default, so deleting it is an edit too
        for key in saved.file.keys() - recipe.file.settings:
            if within(key, open_tables(type(saved.config))):
                kept.pop(key, None)
                kept |= {k: v for k, v in recipe.preset.settings.items() if k == key}
    way_out = "Give --run a new folder, and add --from to start from this run's weights."
    asked = (recipe.preset.settings | recipe.file.settings).get("algorithm")
    if asked not in (None, saved.config.algorithm):
        raise BadInput(
            f"algorithm is {saved.config.algorithm!r} in this run, and cannot become {asked!r}. "
            "Give --run a new folder."
        )
    layers = [Layer("", kept), Layer(recipe.file.source, edits), recipe.flags]
    if recipe.preset.source != saved.preset:
        layers[1:2] = [recipe.preset, recipe.file]
    config, sized = _resolve(layers, recipe, find_device, cores)

    if (config.device == "stub") != (saved.config.device == "stub"):
        raise BadInput(
            f"This run is on {saved.config.device} and cannot go on with {config.device}: "
            "stub runs and real ones do not mix. Give --run a new folder."
        )
    altered = changes(saved.config, config)
    for key in sorted(altered, key=lambda key: within(key, config.DERIVED)):  # causes first
        old, new = altered[key]
        if within(key, config.FIXED) and within(key, config.DERIVED):
            raise BadInput(
                f"These settings change {key}, which Volley finds out from them and a run keeps: "
                f"it was {old!r:.200}, and would be {new!r:.200}. Give --run a new folder."
            )
        if within(key, config.FIXED):
            raise BadInput(f"{key} is {old!r} in this run, and cannot become {new!r}. {way_out}")
    return Resolved(config, recipe.preset.source, recipe.file.settings, sized)


def changes(old: RunConfig, new: RunConfig) -> dict[str, tuple[object, object]]:
    before, after = flatten(old.model_dump()), flatten(new.model_dump())
    pairs = {key: (before.get(key), after.get(key)) for key in after | before}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def _resolve(
    layers: list[Layer], recipe: Recipe, find_device: FindDevice, cores: int
) -> tuple[RunConfig, list[str]]:
    def merged(device: str) -> tuple[RunConfig, Settings]:
        settings = {k: v for layer in layers for k, v in layer.on(device).items()}
        sources = {key: layer.source for layer in layers for key in layer.on(device)}
        return validate(settings, sources), settings

    unsized = merged("cpu")[0]
    for layer in (recipe.file, recipe.flags):
        for key in layer.on("cuda"):
            if within(key, unsized.DERIVED):
                raise BadInput(f"{layer.source}: {key} is not a setting: Volley finds it out.")
    merged("cuda")  # a mistake under [cuda] is reported on any machine
    device = find_device(unsized.device)
    settings = merged(device)[1] | {"device": device}
    sized = [key for key in SIZED if key not in settings]
    config = validate(size_fleet(settings, device=device, cores=cores) | settings)
    folder = Path(recipe.file.source).resolve().parent if recipe.file.source else None
    config = config.completed(folder)
    if not config.signatures():  # with no net to serve, the actors have every core
        fleet = validate(size_fleet(settings, device="stub", cores=cores) | settings).fleet
        config = config.model_copy(update={"fleet": fleet})
    return config, sized

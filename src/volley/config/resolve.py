"""Turns a recipe into a run's config: for a first start, or over the saved one on resuming."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from volley.config.recipe import Recipe, SettingsLayer
from volley.config.settings import Settings, flatten, setting_error, validate, within
from volley.config.sizing import SIZED, Node, size_fleet, worker_devices
from volley.devices import device_kind, parse_device_list, primary_device
from volley.errors import BadInput
from volley.plugin import RunConfig

_HORIZON = "horizon_minutes"
_REACHED = 0.9  # This share of a horizon counts as all, since start-up and saving take the rest.

FindDevice = Callable[[str], str]


@dataclass(frozen=True)
class ResolvedConfig:
    """Holds a config, with what a later start needs in order to tell what the user has changed.

    Attributes:
        config: Every setting's value.
        preset: The name of the preset.
        file: The settings in the user's TOML file.
        sized: The settings that follow the machine, because nobody gave them.
    """

    config: RunConfig
    preset: str
    file: Settings
    sized: list[str]


def resolve_new(
    recipe: Recipe,
    *,
    minutes: float | None,
    find_device: FindDevice,
    cores: int,
    nodes: Sequence[Node] = (),
) -> ResolvedConfig:
    """Returns the config of a new run.

    Args:
        recipe: The preset, the file and the flags.
        minutes: This start's time limit, which is the horizon unless the user has set that.
        find_device: Maps a requested device to one that works here.
        cores: The cores of this machine.
        nodes: A cluster, for which everything but the learner is then sized.
    """
    horizon = SettingsLayer("--minutes", {_HORIZON: minutes} if minutes else {})

    def layers(device: str) -> list[SettingsLayer]:
        fixed = _HORIZON in recipe.file.on(device) | recipe.flags.on(device)
        horizon.settings["fixed_horizon"] = fixed
        return [recipe.preset, horizon, recipe.file, recipe.flags]

    return _resolve(layers, recipe, find_device, cores, nodes)


def resolve_resumed(
    recipe: Recipe,
    saved: ResolvedConfig,
    *,
    trained_minutes: float = 0,
    minutes: float | None = 0,
    outdated: Collection[str] = (),
    find_device: FindDevice,
    cores: int,
    nodes: Sequence[Node] = (),
) -> ResolvedConfig:
    """Returns the saved config, changed only by flags, by edits to the file, or by another preset.

    A line that is deleted from the file goes back to the preset's value, or else to its default.
    Unless the user has set the horizon, it moves to where this start of `minutes` will end, after
    `trained_minutes` so far. The saved values of the `outdated` settings give way to today's
    defaults. The other arguments are those of a new run.
    """
    before, dropped = flatten(saved.config.model_dump()), {*saved.sized, *outdated}
    kept = {key: value for key, value in before.items() if key not in dropped}
    kept["device"] = kept.pop("workers") or saved.config.device
    asked = (recipe.preset.settings | recipe.file.settings | recipe.flags.settings).get("algorithm")
    if asked not in (None, saved.config.algorithm):
        raise BadInput(
            f"algorithm is {saved.config.algorithm!r} in this run, and cannot become {asked!r}. "
            "Give --run a new folder."
        )
    # A start that names no file leaves the last file's lines in force.
    file = recipe.file if recipe.file.source else SettingsLayer("", saved.file)

    def layers(device: str) -> list[SettingsLayer]:
        old, new = SettingsLayer("", saved.file).on(device), file.on(device)
        deleted = old.keys() - new.keys()
        base = SettingsLayer("", {key: value for key, value in kept.items() if key not in deleted})
        fixed = _HORIZON in new | recipe.flags.on(device)
        fixed |= saved.config.fixed_horizon and _HORIZON not in deleted
        horizon = SettingsLayer("", {"fixed_horizon": fixed})
        if not fixed:
            default = recipe.preset.on(device).get(_HORIZON, 0)
            planned = base.settings.get(_HORIZON) or default or saved.config.horizon_minutes
            end = _next_horizon(planned, default, trained_minutes, minutes)
            horizon.settings[_HORIZON] = max(end, planned * saved.config.has_curriculum())
        if recipe.preset.source != saved.preset:
            return [base, recipe.preset, horizon, recipe.file, recipe.flags]
        reverted = {key: value for key, value in recipe.preset.on(device).items() if key in deleted}
        edited = {key: value for key, value in new.items() if old.get(key) != value}
        return [base, SettingsLayer(file.source, reverted | edited), horizon, recipe.flags]

    # A run that names no code needs no trust, so it has no say in where new code is looked for.
    asks = _merged(layers("cpu"), "cpu")[0].user_code()
    if asks and not saved.config.user_code():
        kept = {key: value for key, value in kept.items() if key.rpartition(".")[2] != "folder"}
    resolved = _resolve(layers, recipe, find_device, cores, nodes)
    _check_fixed_settings(saved.config, resolved.config)
    return replace(resolved, file=file.settings)


def _check_fixed_settings(saved: RunConfig, config: RunConfig) -> None:
    """Raises `BadInput` if a resumed run would change something that it has to keep."""
    if (config.device == "stub") != (saved.device == "stub"):
        raise BadInput(
            f"This run is on {saved.device} and cannot go on with {config.device}: "
            "stub runs and real ones do not mix. Give --run a new folder."
        )
    fixed = {key: pair for key, pair in changes(saved, config).items() if within(key, config.FIXED)}
    # The user's own setting is reported before a derived one, since it is the cause.
    for key, (old, new) in sorted(fixed.items(), key=lambda item: within(item[0], config.DERIVED)):
        raise BadInput(
            f"These settings change {key}, which Volley finds out from them and a run keeps: "
            f"it was {old!r:.200}, and would be {new!r:.200}. Give --run a new folder."
            if within(key, config.DERIVED)
            else f"{key} is {old!r} in this run, and cannot become {new!r}. "
            "Give --run a new folder, and add --from to start from this run's weights."
        )
    config.check_resume(saved)


def _next_horizon(planned: float, default: float, trained: float, minutes: float | None) -> float:
    """Returns a horizon that leaves this start time to learn in. All times are in minutes.

    A start with no time limit gets the preset's horizon, or as long again as it has trained.
    """
    if minutes is None:
        return max(planned, default, round(2 * trained, 2) if trained > _REACHED * planned else 0)
    return max(0.01, round(trained + minutes, 2)) if minutes > 0 else planned


def changes(old: RunConfig, new: RunConfig) -> dict[str, tuple[object, object]]:
    """Returns the old and the new value of each setting that differs, by dotted name."""
    before, after = flatten(old.model_dump()), flatten(new.model_dump())
    pairs = {key: (before.get(key), after.get(key)) for key in after | before}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def _resolve(
    layers_for: Callable[[str], list[SettingsLayer]],
    recipe: Recipe,
    find_device: FindDevice,
    cores: int,
    nodes: Sequence[Node],
) -> ResolvedConfig:
    """Merges the layers, picks the device and sizes the fleet.

    The layers depend on the device, which they also set, so they are first merged for a CPU.
    """

    def merged(device: str) -> tuple[RunConfig, Settings]:
        return _merged(layers_for(device), device)

    def sized_for(device: str) -> RunConfig:
        sizes = size_fleet(
            settings,
            device=device,
            cores=cores,
            workers=workers,
            nodes=nodes,
            cores_per_actor=unsized.cores_per_actor(),
        )
        return validate(sizes | settings)

    unsized = merged("cpu")[0]
    for layer in (recipe.file, recipe.flags):
        for key in layer.on("cuda"):
            if within(key, unsized.DERIVED):
                raise BadInput(f"{layer.source}: {key} is not a setting: Volley finds it out.")
    on_gpu = merged("cuda")[0]  # A mistake under [cuda] is reported on any machine.
    if unsized.device == "auto" and not on_gpu.gains_from_gpu():
        unsized = unsized.model_copy(update={"device": "cpu"})
    if nodes:
        device = _device_on_cluster(unsized, nodes)
    else:
        found = [find_device(each) for each in unsized.workers or [unsized.device]]
        device = device_kind(primary_device(found))
    settings = merged(device)[1] | {"device": device}
    workers = len(worker_devices(device, unsized.workers, nodes))
    config = sized_for(device)
    _check_placement(config, find_device, on_cluster=bool(nodes))
    folder = Path(recipe.file.source).resolve().parent if recipe.file.source else None
    config = config.completed(folder)
    if not config.signatures():  # With no net to serve, the actors get every core.
        config = config.model_copy(update={"fleet": sized_for("stub").fleet})
    sized = [key for key in SIZED if key not in settings]
    return ResolvedConfig(config, recipe.preset.source, recipe.file.settings, sized)


def _merged(layers: list[SettingsLayer], device: str) -> tuple[RunConfig, Settings]:
    settings = {k: v for layer in layers for k, v in layer.on(device).items()}
    sources = {key: layer.source for layer in layers for key in layer.on(device)}
    settings |= _split_device(settings.get("device", "auto"), sources.get("device"))
    return validate(settings, sources), settings


def _split_device(asked: object, source: str | None) -> Settings:
    """Turns the user's `device`, which may be a list, into the settings `device` and `workers`."""
    try:
        workers = parse_device_list(asked)
    except ValueError as error:
        raise setting_error(f"device = {asked!r} is not allowed: {error}.", source) from None
    return {
        "device": device_kind(primary_device(workers)) if workers else asked,
        "workers": workers,
    }


def _device_on_cluster(config: RunConfig, nodes: Sequence[Node]) -> str:
    gpus = sum(node.gpus for node in nodes)
    needed = sum(device_kind(device) == "cuda" for device in config.workers or [config.device])
    if needed > gpus:
        raise BadInput(f"device: the cluster has {gpus} GPUs, and this run asks for {needed}.")
    return config.device.replace("auto", "cuda" if gpus else "cpu")


def _check_placement(config: RunConfig, find_device: FindDevice, *, on_cluster: bool) -> None:
    """Raises `BadInput` if the learner or a one-process run cannot use the devices it is given."""
    if config.device == "stub" and config.fleet.learner_device:
        raise BadInput("--learner-device: a stub run trains nothing.")
    if not config.fleet.actors:
        used = *(config.workers or [config.device]), config.learner_device
        gpus = {device.removesuffix(":0") for device in used if device_kind(device) == "cuda"}
        if on_cluster or len(config.workers) > 1 or len(gpus) > 1:
            raise BadInput("--actors 0 is one process, so it takes one device and no cluster.")
    if config.fleet.learner_device or on_cluster:
        try:
            find_device(config.learner_device)
        except BadInput as error:
            raise BadInput(f"For the learner, which --learner-device places, {error}") from None

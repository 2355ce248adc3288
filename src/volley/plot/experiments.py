"""Groups runs into experiments, so that only seeds of the same experiment are averaged.

Two runs are seeds of one experiment if they share their learning-rate schedule, and every setting
that affects learning but the seed.
"""

import os
from collections.abc import Mapping

import numpy as np

from volley.config.settings import Settings, flatten, within
from volley.plot.curves import History, Series, series
from volley.store.run import RunFolder
from volley.telemetry.seed_runs import INCIDENTAL_SETTINGS

_MAX_DIFFERENCES = 2  # An experiment's name spells out at most this many differing settings.
_TOLERANCE = 0.04  # the share of the peak by which two seeds' learning rates may differ on average


def group_runs(runs: Mapping[RunFolder, History]) -> dict[str, list[RunFolder]]:
    """Returns each experiment's runs, under a name that says how it differs from the others."""
    chosen = {run: _key_settings(run) | {"schedule": s} for run, s in schedule_names(runs).items()}
    every = list(chosen.values())
    variants = [settings for index, settings in enumerate(every) if settings not in every[:index]]
    keys = [key for key in every[0] if len({str(v.get(key, every[0][key])) for v in variants}) > 1]
    named = {}
    for variant in variants:
        seeds = [run for run, settings in chosen.items() if settings == variant]
        name = str(seeds[0])
        if len(seeds) > 1:
            name = f"{os.path.commonprefix(list(map(str, seeds)))}*"  # noqa: RUF071
            name = name if name not in named and name != "*" else f"{seeds[0]} and others"
        if 0 < len(keys) <= _MAX_DIFFERENCES:
            name += "".join(f", {key}={variant.get(key, 'auto')}" for key in keys)
        named[name] = seeds
    return named


def _key_settings(run: RunFolder) -> Settings:
    """Returns the settings that define a run's experiment."""
    manifest = run.manifest()
    settings = flatten((config := run.config()).model_dump())
    ignored = (*INCIDENTAL_SETTINGS, *manifest.sized, *config.DERIVED)
    chosen = {key: value for key, value in settings.items() if not within(key, ignored)}
    return chosen | {"from": manifest.origin is not None}


def schedule_names(runs: Mapping[RunFolder, History]) -> dict[RunFolder, str]:
    """Describes each run's schedule, in words that are the same only if the schedules are."""
    names: dict[RunFolder, str] = {}
    moving: dict[str, Series] = {}
    for run, history in runs.items():
        manifest = run.manifest()
        config, rates = run.config(), series(history, "learning_rate", "minutes")
        name = f"{config.horizon_minutes:g} minutes"
        # Runs of earlier releases do not record the setting, and all followed their horizon.
        follows_horizon = config.fixed_horizon or "fixed_horizon" not in manifest.config
        if config.step_budget and (config.ON_POLICY or config.fixed_horizon):
            name = f"{config.step_budget:,} steps"
        elif not follows_horizon and rates and config.ON_POLICY:
            # Each start moved the horizon, so only the recorded rates show the whole schedule.
            alike = (known for known, theirs in moving.items() if _rates_agree(rates, theirs))
            name = next(alike, f"that of {run}" if name in moving else name)
            moving.setdefault(name, rates)
        elif not follows_horizon:
            name = "no horizon"
        first_trained = next((line for line in history if line.get("train_steps")), None)
        if rates and first_trained and "learning_rate" not in first_trained:
            name += " after an upgrade"
        names[run] = name
    return names


def _rates_agree(ours: Series, theirs: Series) -> bool:
    """Compares the rates over the time that both runs cover."""
    gaps = np.abs(ours.y - theirs.at(ours.x))
    gaps = gaps[np.isfinite(gaps)]
    return not len(gaps) or bool(gaps.mean() <= _TOLERANCE * ours.y.max())

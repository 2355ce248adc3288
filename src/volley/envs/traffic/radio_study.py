"""Defines `volley study` for vehicles: what the radio is worth, against a rule-based driver."""

import json
from collections.abc import Callable
from functools import cache
from math import inf
from typing import Any

from volley.envs.catalog import EnvConfig
from volley.envs.episodes import BatchPolicy, Episodes, run_episodes
from volley.envs.traffic.baseline import MAX_COLLISION_RATE, RuleBasedDriver, fastest_safe_driver
from volley.envs.traffic.settings import settings_of
from volley.errors import BadInput
from volley.plugin import Study, StudyAxis, StudyMetric, StudySubject, StudyVariant
from volley.plugin.study import Condition, Summary
from volley.store.run import RunFolder

Load = Callable[[RunFolder], tuple[EnvConfig, BatchPolicy]]
_Changes = tuple[tuple[str, float], ...]  # env arguments that can be a key

_MESSAGE_BYTES = 2  # unless the env has a size of its own
_BYTES, _CHANNEL = "env.arguments.message_bytes", ("delay_ms", "loss")
_AXES = {
    "connected": ("share of connected vehicles", (0.1, 0.25, 0.5, 0.75, 1)),
    "delay_ms": ("delay (ms)", (0, 100, 300, 500, 1000)),
    "loss": ("share of messages lost", (0, 0.3, 0.6, 0.9, 1)),
}
_PERCENT_DETAIL: dict[str, Any] = {"scale": 100, "bounds": (0, 1), "detail": True}
_METRICS = (
    StudyMetric("collision_rate", "episodes with a collision (%)", 2, scale=100, bounds=(0, 1)),
    StudyMetric("travel_time", "travel time (s)", 2),
    StudyMetric("throughput", "throughput (vehicles/h)", 0),
    StudyMetric("jerk", "discomfort: jerk (m/s³)", 2),
    StudyMetric("arrival_rate", "vehicles that arrive (%)", 1, **_PERCENT_DETAIL),
    StudyMetric("radio_time_saved", "saved by the radio (s)", 2, bounds=(-inf, inf), detail=True),
)
_SHIELD_METRICS = (
    StudyMetric("shield_rate", "actions that the shield changed (%)", 1, **_PERCENT_DETAIL),
    StudyMetric("unshielded_collision_rate", "collisions without it (%)", 2, **_PERCENT_DETAIL),
)
_BASELINE, _SHIELDED, _NO_RADIO = "baseline", "baseline with shield", "no radio"


def radio_study(env: EnvConfig, load: Load) -> Study:
    """Returns the study of an env. `load` gives a run's own env and its policy."""
    own = settings_of(env)
    if own.loss == 1:
        raise BadInput("With env.arguments.loss = 1, no variant would have a radio. Lower it.")
    learned = {_BYTES: own.message_bytes or _MESSAGE_BYTES}
    variants = [
        StudyVariant(_BASELINE, None, _CHANNEL),
        StudyVariant(_NO_RADIO, {_BYTES: 0, "env.arguments.loss": 1}, _CHANNEL),
        StudyVariant("state messages", {_BYTES: 0}, reference=_NO_RADIO),
        StudyVariant("learned messages", learned, reference=_NO_RADIO),
        *[StudyVariant(_SHIELDED, None)] * own.shield,
    ]
    axes = [StudyAxis(name, label, getattr(own, name), xs) for name, (label, xs) in _AXES.items()]
    changed = ", ".join(f"{name} = {json.dumps(x)}" for name, x in sorted(env.arguments.items()))
    notes = [
        f"The env's arguments are {changed + ', and otherwise ' if changed else ''}its defaults.",
        f"A vehicle that does not arrive counts with the time limit of {own.seconds:g} seconds.",
        "The baseline is chosen for each share of connected vehicles, on the evaluated episodes. "
        f"It is the fastest that collides in at most {MAX_COLLISION_RATE:.0%} of them, or else a "
        "background driver.",
    ]
    title = f"The policies drive in {env.name}, {'with' if own.shield else 'without'} the shield."
    metrics = _METRICS + _SHIELD_METRICS * own.shield
    return Study(variants, axes, metrics, _Measurements(env, load).measure, title, notes)


class _Measurements:
    """Plays the study's episodes, and keeps those that several variants need."""

    def __init__(self, env: EnvConfig, load: Load) -> None:
        own = settings_of(env)
        # Over whole episodes, throughput would rise with the agents, who make them longer.
        self._window = {"throughput_seconds": own.throughput_seconds or own.seconds / 2}
        self._env, self._load = env.with_arguments(self._window), load
        self._baseline, self._reference = cache(self._find_baseline), cache(self._play)

    def measure(self, subject: StudySubject, condition: Condition, episodes: int) -> Summary:
        traffic = tuple(item for item in condition.items() if item[0] not in _CHANNEL)
        if subject.run is None:
            driver, played = self._baseline(traffic, episodes)
            if subject.variant == _SHIELDED:
                played = run_episodes(self._env.with_arguments(condition), driver, range(episodes))
            return played.summary()
        play = self._reference if subject.variant == _NO_RADIO else self._play
        played = play(subject.run, tuple(condition.items()), episodes)
        metrics = dict(played.metrics)
        if subject.reference:
            deaf = self._reference(subject.reference, traffic, episodes)
            metrics["radio_time_saved"] = deaf.metrics["travel_time"] - metrics["travel_time"]
        if settings_of(self._env).shield and not condition:
            bare = self._play(subject.run, (("shield", False),), episodes)
            metrics["unshielded_collision_rate"] = bare.metrics["collision_rate"]
        return Episodes(metrics).summary()

    def _find_baseline(self, changes: _Changes, episodes: int) -> tuple[RuleBasedDriver, Episodes]:
        return fastest_safe_driver(self._env.with_arguments(dict(changes)), range(episodes))

    def _play(self, run: RunFolder, changes: _Changes, episodes: int) -> Episodes:
        env, policy = self._load(run)
        return run_episodes(
            env.with_arguments(self._window | dict(changes)), policy, range(episodes)
        )

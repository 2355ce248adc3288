"""The rule-based driver that a policy is compared with. Its rules are in `driver.hpp`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple, dataclass

import numpy as np

from volley.envs import catalog
from volley.envs.catalog import Env
from volley.envs.episodes import Episodes, play_in
from volley.envs.frame import Envs
from volley.envs.traffic.simulator import Traffic
from volley.plugin import Array

MOST_COLLISIONS = 0.02
_BOLDNESS = (1, 0.97, 0.93, 0.85, 0.7, 0.4, 0)  # from the tuned manner to the everyday one
_CHUNK = 250  # episodes, after each of which a manner that crashes too often is given up


@dataclass(frozen=True)
class Manner:
    """A `Driver`. The defaults are those of background traffic, and `driver.hpp` explains each."""

    pace: float = 1
    headway: float = 1.2
    standstill: float = 2
    vigour: float = 0.7
    comfort: float = 2
    politeness: float = 0.3
    threshold: float = 0.3
    imposition: float = 3
    falling_in: float = 1
    courtesy: float = 0
    swerve: float = 1.3
    margin: float = 1.2
    lookout: float = 6

    def __call__(self, envs: Envs) -> Array:
        assert isinstance(envs, Traffic)
        return envs.advise(vars(self))


# The fastest that `benchmarks/vehicles_driver.py` found for each preset.
TUNED = {
    "merge": Manner(3, 0.03, 0.14, 1.1, 2.37, 0.04, 0.32, 28.97, 1.75, 0.56, 2.97, 0.61, 40.24),
    "platoon": Manner(1.11, 0.35, 0.71, 1.53, 0.71, 0.01, 0.14, 39.45, 0.46, 1.2, 2.55, 0.31, 16.8),
    "junction": Manner(2.3, 0.22, 0.93, 1.59, 1.14, 0.11, 0.91, 16.32, 0.08, 3.23, 1.34, 0, 67.97),
}
TUNED["sumo"] = TUNED["merge"]  # SUMO is too slow for a search of its own


def straight_on(envs: Envs) -> Array:
    """A `Driver` that touches neither the pedals nor the wheel."""
    return np.zeros((*envs.frame.status.shape, envs.spec.actions), np.float32)


def fastest_safe(env: Env, seeds: Sequence[int]) -> tuple[Manner, Episodes]:
    """The tuned manner, made more careful as far as these episodes need, and what it did in them.

    If even the everyday manner crashes too often, that is the one.
    """
    careful, tuned = np.array(astuple(Manner())), np.array(astuple(TUNED[env.name]))
    best: tuple[Manner, Episodes] | None = None
    with closing(catalog.make(env, min(len(seeds), _CHUNK), 0)) as envs:
        for boldness in _BOLDNESS:
            manner = Manner(*(careful + boldness * (tuned - careful)).round(4).tolist())
            if not (played := _unless_unsafe(envs, manner, seeds)):
                continue
            if best and _time(played) >= _time(best[1]):
                break
            best = manner, played
        return best or (Manner(), play_in(envs, Manner(), seeds))


def _unless_unsafe(envs: Envs, manner: Manner, seeds: Sequence[int]) -> Episodes | None:
    parts, size = [], max(len(envs.frame.ended), 10)
    for first in range(0, len(seeds), size):
        parts.append(play_in(envs, manner, seeds[first : first + size]))
        if sum(p.measures["collision_rate"].sum() for p in parts) > MOST_COLLISIONS * len(seeds):
            return None
    return Episodes.joined(parts)


def _time(played: Episodes) -> float:
    return float(played.measures["travel_time"].mean())

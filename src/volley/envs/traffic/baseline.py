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
    "merge": Manner(2.74, 0.02, 0.3, 1.29, 2.43, 0, 0.26, 22.08, 2, 1.49, 2.56, 0.19, 13.05),
    "platoon": Manner(1.22, 0.46, 0.99, 1.47, 1.08, 0, 0.2, 40, 0, 0, 1.92, 0.57, 10.16),
    "junction": Manner(1.8, 0.13, 0.58, 1.5, 0.89, 0.34, 0.57, 10.65, 0.08, 3.1, 1.12, 0.01, 68.45),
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

"""Provides the rule-based driver, the baseline that a policy is compared with.

It follows the intelligent driver model (IDM; Treiber et al., 2000), changes lanes by MOBIL (Kesting
et al., 2007), and crosses by gap acceptance. The rules themselves are in `driver.hpp`.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple, dataclass

import numpy as np

from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import Episodes, run_episodes_in
from volley.envs.traffic.settings import CONTROLS
from volley.envs.traffic.simulator import TrafficVectorEnv
from volley.envs.vector import VectorEnv
from volley.plugin import Array

MAX_COLLISION_RATE = 0.02
_BOLDNESS = (1, 0.97, 0.93, 0.85, 0.7, 0.4, 0)  # 1 is the tuned driver, and 0 the default one
_MAX_ENVS = 250


@dataclass(frozen=True)
class RuleBasedDriver:
    """Drives by rule, as a `BatchPolicy`. `driver.hpp` explains each parameter.

    The defaults are those of background traffic. The field names are keys of `volley eval --json`.
    """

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

    def __call__(self, envs: VectorEnv) -> Array:
        assert isinstance(envs, TrafficVectorEnv)
        return np.asarray(envs.batch.baseline_actions(vars(self), advice=False))

    def advise(self, envs: VectorEnv) -> Array:
        """Returns the controls for a policy to imitate.

        They have passed any shield, and with one they follow the speed plan at a plain junction.
        """
        assert isinstance(envs, TrafficVectorEnv)
        return np.asarray(envs.batch.baseline_actions(vars(self), advice=True))[..., :CONTROLS]


# These are the fastest parameters that `benchmarks/vehicles_driver.py` found for each preset.
_TUNED_PARAMETERS = {
    "merge": (3, 0.03, 0.14, 1.1, 2.37, 0.04, 0.32, 28.97, 1.75, 0.56, 2.97, 0.61, 40.24),
    "platoon": (1.11, 0.35, 0.71, 1.53, 0.71, 0.01, 0.14, 39.45, 0.46, 1.2, 2.55, 0.31, 16.8),
    "junction": (2.3, 0.22, 0.93, 1.59, 1.14, 0.11, 0.91, 16.32, 0.08, 3.23, 1.34, 0, 67.97),
}
TUNED = {name: RuleBasedDriver(*values) for name, values in _TUNED_PARAMETERS.items()}
TUNED["sumo"] = TUNED["merge"]  # SUMO is too slow for a search of its own


def constant_speed(envs: VectorEnv) -> Array:
    """Returns actions that touch neither the pedals nor the wheel. It is a `BatchPolicy`."""
    return np.zeros((*envs.timestep.status.shape, envs.spec.action_size), np.float32)


def fastest_safe_driver(env: EnvConfig, seeds: Sequence[int]) -> tuple[RuleBasedDriver, Episodes]:
    """Returns the fastest driver that seldom crashes in these episodes, and its results.

    It starts from the tuned parameters, and moves towards the default ones as far as it must. If
    even those crash too often, it returns them all the same. It drives without the shield.
    """
    env = env.with_arguments({"shield": False})
    default, tuned = np.array(astuple(RuleBasedDriver())), np.array(astuple(TUNED[env.name]))
    best: tuple[RuleBasedDriver, Episodes] | None = None
    with closing(catalog.make(env, min(len(seeds), _MAX_ENVS), 0)) as envs:
        for boldness in _BOLDNESS:
            driver = RuleBasedDriver(*(default + boldness * (tuned - default)).round(4).tolist())
            if not (results := _run_if_safe(envs, driver, seeds)):
                continue
            if best and _travel_time(results) >= _travel_time(best[1]):
                break
            best = driver, results
        return best or (RuleBasedDriver(), run_episodes_in(envs, RuleBasedDriver(), seeds))


def _run_if_safe(envs: VectorEnv, driver: RuleBasedDriver, seeds: Sequence[int]) -> Episodes | None:
    """Returns the driver's results, or None as soon as it has crashed too often."""
    parts, size = [], max(len(envs.timestep.ended), 10)
    for first in range(0, len(seeds), size):
        parts.append(run_episodes_in(envs, driver, seeds[first : first + size]))
        crashes = sum(np.nansum(part.metrics["collision_rate"]) for part in parts)
        if crashes > MAX_COLLISION_RATE * len(seeds):
            return None
    return Episodes.concatenate(parts)


def _travel_time(results: Episodes) -> float:
    return float(results.metrics["travel_time"].mean())

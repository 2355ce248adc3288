"""Connected vehicles: `merge`, `platoon` and `junction` in Volley's simulator, and `sumo`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from volley.envs.catalog import Env
from volley.envs.traffic.settings import BUILDS
from volley.envs.traffic.simulator import SCENARIOS, Traffic
from volley.errors import BadInput

if TYPE_CHECKING:
    from volley.envs.episodes import Driver, Episodes
    from volley.envs.spec import Spec
    from volley.envs.traffic.parallel import ParallelTraffic
    from volley.plugin import Evaluation

__all__ = ["parallel_env"]

# The arguments that belong to a policy's vehicles, and so go with it to another road.
EQUIPMENT = (
    *("action_repeat", "sensor_range", "neighbours"),
    *("radio_range", "delay_ms", "loss", "burst"),
)
_LENGTH = 7  # the place in an observation of the vehicle's own length, as metres / 6 - 1


def parallel_env(
    name: str = "merge", *, render_mode: str | None = None, **arguments: Any
) -> ParallelTraffic:
    """A PettingZoo parallel env. `docs/vehicles.md` lists the arguments."""
    from volley.envs.traffic.parallel import ParallelTraffic

    if name not in (names := [*SCENARIOS, "sumo"]):
        raise BadInput(f"There is no scenario {name!r}. Choose from {', '.join(names)}.")
    if isinstance(arguments.get("config"), Path):
        arguments["config"] = str(arguments["config"])
    return ParallelTraffic(Env.model_construct(name=name, arguments=arguments), render_mode)


def make(env: Env, count: int, seed: int) -> Traffic:
    if env.name == "sumo":
        from volley.envs.traffic.sumo.envs import SumoEnvs

        return SumoEnvs(env, seed)
    return SCENARIOS[env.name](env.arguments, count, seed)


def benchmark(env: Env, driver: Driver, seeds: Sequence[int], played: Episodes) -> Evaluation:
    from volley.envs.traffic.evaluation import compare

    return compare(env, driver, seeds, played)


def identify(spec: Spec, agent: str, observation: Any) -> tuple[int, int] | None:
    """A vehicle's kind shows in its length. Its slot matters only to a policy with agent ids."""
    if not agent.startswith("vehicle_"):
        return None
    slot, row = spec.agents.index(agent) if agent in spec.agents else 0, np.asarray(observation)
    if row.shape != (spec.observation,) or row.dtype.kind != "f":
        return slot, 0  # and whoever reads the observation says what is wrong with it
    return slot, int(np.abs(np.array(BUILDS)[:, 0] - 6 * (row[_LENGTH] + 1)).argmin())

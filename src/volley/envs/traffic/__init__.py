"""Simulates connected vehicles: `merge`, `platoon` and `junction` in Volley's own C++, and `sumo`.

`parallel_env` is public. The other functions are the hooks that `catalog.py` describes. They import
what they need when they are called, so an actor loads neither matplotlib nor PettingZoo.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from volley.envs.catalog import EnvConfig
from volley.envs.traffic.settings import CONTROLS, RISK_COLUMNS, SCENARIOS, VEHICLE_SIZES
from volley.envs.traffic.simulator import TrafficVectorEnv
from volley.errors import BadInput

if TYPE_CHECKING:
    from volley.envs.episodes import BatchPolicy, Episodes
    from volley.envs.spec import EnvSpec
    from volley.envs.traffic.pettingzoo_env import TrafficParallelEnv
    from volley.envs.traffic.radio_study import Load
    from volley.plugin import Evaluation, Study

__all__ = ["parallel_env"]

# The arguments that belong to a policy's vehicles, and so go with it to another road.
_RADIO = ("radio_range", "delay_ms", "loss", "burst", "neighbours", "message_bytes")
_SAFETY = ("risk_features", "shield", "leader_braking")
EQUIPMENT = ("action_repeat", "sensor_range", "sensor_noise", *_SAFETY, *_RADIO)
_LENGTH_COLUMN = 7  # where an observation has the vehicle's own length, as metres / 6 - 1


def parallel_env(
    name: str = "merge", *, render_mode: str | None = None, **arguments: Any
) -> TrafficParallelEnv:
    """Returns one traffic scenario as a PettingZoo parallel env.

    Args:
        name: `merge`, `platoon`, `junction` or `sumo`.
        render_mode: With `"rgb_array"`, `render` returns an image.
        **arguments: The scenario's arguments, which `docs/vehicles.md` lists.
    """
    from volley.envs.traffic.pettingzoo_env import TrafficParallelEnv

    if name not in (names := [*SCENARIOS, "sumo"]):
        raise BadInput(f"There is no scenario {name!r}. Choose from {', '.join(names)}.")
    if isinstance(arguments.get("config"), Path):
        arguments["config"] = str(arguments["config"])
    env = EnvConfig.model_construct(name=name, arguments=arguments)
    return TrafficParallelEnv(env, render_mode)


def make(env: EnvConfig, count: int, seed: int) -> TrafficVectorEnv:
    if env.name == "sumo":
        from volley.envs.traffic.sumo.simulator import SumoVectorEnv

        return SumoVectorEnv(env, seed)
    return TrafficVectorEnv(SCENARIOS[env.name], env, count, seed)


def benchmark(
    env: EnvConfig, policy: BatchPolicy, seeds: Sequence[int], results: Episodes
) -> Evaluation:
    from volley.envs.traffic.evaluation import compare

    return compare(env, policy, seeds, results)


def expert(env: EnvConfig) -> BatchPolicy | None:
    """Returns the tuned rule-based driver. SUMO has none, since a process holds one simulation."""
    from volley.envs.traffic.baseline import TUNED

    return TUNED[env.name].advise if env.name in SCENARIOS else None


def message_columns(spec: EnvSpec) -> range:
    return range(CONTROLS, spec.action_size)


def export_notes(env: EnvConfig) -> list[str]:
    notes = []
    if env.arguments.get("shield"):
        notes.append("The policy was trained with the env's shield, which is not in the model.")
    if env.arguments.get("message_bytes"):
        notes.append(f"An action's columns from {CONTROLS} on are the vehicle's learned message.")
    return notes


def study(env: EnvConfig, load: Load) -> Study:
    from volley.envs.traffic.radio_study import radio_study

    return radio_study(env, load)


def select(spec: EnvSpec, observation: Any) -> Any:
    """Returns an observation without its risk features, for a policy that does not take them."""
    own = spec.observation_size - spec.neighbours.count * spec.neighbours.width
    wider = (spec.observation_size + RISK_COLUMNS.stop - RISK_COLUMNS.start,)
    if own == RISK_COLUMNS.start and getattr(observation, "shape", None) == wider:
        return np.delete(observation, RISK_COLUMNS)
    return observation


def identify(spec: EnvSpec, agent: str, observation: Any) -> tuple[int, int] | None:
    """Returns a vehicle's slot and type, or None if `agent` is not a vehicle's name.

    The type shows in the vehicle's observed length. The slot matters only with `net.agent_id`.
    """
    if not agent.startswith("vehicle_"):
        return None
    slot, row = spec.agents.index(agent) if agent in spec.agents else 0, np.asarray(observation)
    if row.shape != (spec.observation_size,) or row.dtype.kind != "f":
        return slot, 0  # The caller reads the observation next, and says what is wrong with it.
    return slot, int(np.abs(np.array(VEHICLE_SIZES)[:, 0] - 6 * (row[_LENGTH_COLUMN] + 1)).argmin())

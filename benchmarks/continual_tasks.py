"""Defines the sequences of tasks that `continual.py` measures, as settings over a preset."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from volley.config.settings import Settings

_ORDERS, _ZONES, _COURIERS = 10, 6, 4


class Dispatch(gymnasium.Env[Any, Any]):
    """Pays 1 for each of ten orders that goes to its zone's courier, by a rule that is unseen."""

    action_space = spaces.Discrete(_COURIERS)
    observation_space = spaces.Box(0, 1, (_ZONES + 1,))

    def __init__(self, rule: int) -> None:
        self.metadata = {"figures": ["success"]}
        self._couriers = np.random.default_rng(rule).integers(_COURIERS, size=_ZONES)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._served = self._earned = 0
        return self._next_order(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        pay = int(action == self._couriers[self._zone])
        self._served, self._earned = self._served + 1, self._earned + pay
        info = {"success": self._earned >= _ORDERS - 1}
        return self._next_order(), pay, self._served == _ORDERS, False, info

    def _next_order(self) -> Any:
        self._zone = self.np_random.integers(_ZONES)
        return np.array([*np.eye(_ZONES)[self._zone], self._served / _ORDERS], np.float32)


def cartpole(length: float = 0.5, force: float = 10, *, cue: bool = True) -> Any:
    """Returns CartPole for 200 steps. With `cue`, it observes its length and its force's sign."""
    env = gymnasium.make("CartPole-v1", max_episode_steps=200)
    physics = {"length": length, "polemass_length": 0.1 * length, "force_mag": force}
    vars(env.unwrapped).update(physics)
    extra = np.array([length, np.sign(force)], np.float32) * cue
    space = spaces.Box(-np.inf, np.inf, (6,))
    return gymnasium.wrappers.TransformObservation(env, lambda x: np.append(x, extra), space)


def minatar(game: str) -> Any:
    """Returns a MinAtar game with all six actions, and its channels padded to ten."""
    env: Any = gymnasium.envs.registration.load_env_creator("minatar.gym:BaseEnv")(game=game)
    space: Any = spaces.Box(0, 1, (10, 10, 10), np.uint8)

    def padded(image: Any) -> Any:
        return np.pad(image.astype(np.uint8), [(0, 0), (0, 0), (0, 10 - image.shape[2])])

    return gymnasium.wrappers.TransformObservation(env, padded, space)


class CachedViews(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Computes each of a MiniGrid env's views only once, since they take most of a step's time.

    The observations stay the same, as long as nothing but the agent's actions changes the grid.
    """

    _views: ClassVar[dict[object, Any]] = {}

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        world: Any = env.unwrapped
        self._world, self._compute, world.gen_obs = world, world.gen_obs, self._view
        self._state: object = None

    def _view(self) -> dict[str, Any]:
        world = self._world
        # Only what the agent carries and the doors can change within an episode.
        if not world.step_count:
            self._doors = [cell for cell in world.grid.grid if cell and cell.type == "door"]
        state = world.carrying, [door.encode() for door in self._doors]
        if not world.step_count or state != self._state:
            cells = [cell and cell.encode() for cell in (*world.grid.grid, world.carrying)]
            self._state, self._known = state, self._views.setdefault((type(world), *cells), {})
        pose = *world.agent_pos, world.agent_dir
        if pose not in self._known:
            self._known[pose] = self._compute()
        return {**self._known[pose], "image": self._known[pose]["image"].copy()}


def _tasks(name: str, *arguments: dict[str, Any]) -> Settings:
    tasks = [{"arguments": each} for each in arguments]
    return {"env.name": name, "tasks": tasks}


_POLES: tuple[dict[str, Any], ...] = {"length": 0.5}, {"length": 1.5}, {"force": -10}
_GRIDS = "Empty-Random-6x6", "DoorKey-5x5", "LavaGapS5", "Unlock"
_UNANNOUNCED: Settings = {"schedule.announced": False, "evaluation.enabled": False}

CARTPOLES = _tasks("continual_tasks:cartpole", *_POLES) | {"evaluation.success_return": 190}
HIDDEN_POLES = _tasks("continual_tasks:cartpole", {"cue": False}, {"cue": False, "force": -10})
HIDDEN_POLES |= _UNANNOUNCED | {"schedule.order": [0, 1, 0, 1]}
DISPATCH = _tasks("continual_tasks:Dispatch", *({"rule": rule} for rule in range(3)))
DISPATCH |= _UNANNOUNCED | {"schedule.order": [0, 1, 2, 0, 1]}
MINATAR = _tasks("continual_tasks:minatar", *({"game": g} for g in ("breakout", "space_invaders")))
MINIGRID = _tasks("gymnasium:make", *({"id": f"minigrid:MiniGrid-{name}-v0"} for name in _GRIDS))
MINIGRID["env.wrappers"] = ["continual_tasks:CachedViews", "minigrid.wrappers:ImgObsWrapper"]
MINIGRID["evaluation.success_return"] = 0.01

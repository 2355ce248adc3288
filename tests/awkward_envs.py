"""Small envs that each do one thing that is allowed but unusual, with known best results."""

import os
import threading
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

MIXED_ACTION = spaces.Dict(
    aim=spaces.Box(2, 4, (2,)),
    tool=spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)]),
)


class Tiny(gymnasium.Env):
    """Lasts `length` steps. A subclass says what it `shows` and what it `pays` for an action."""

    observation_space = action_space = spaces.Discrete(2)
    length = 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.options = 0, options
        return self.shows(), self.info()

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps, self.action = self.steps + 1, action
        reward = self.pays(action)
        return self.shows(), reward, self.steps == self.length, False, self.info()

    def shows(self):
        return 0

    def pays(self, action):
        return 1.0

    def info(self):
        return {}


class Endless(Tiny):
    length = None

    def pays(self, action):
        return 0.25


class Dial(Tiny):
    """Is best set to `best`, within bounds of which one may be missing."""

    def __init__(self, best, low=-np.inf, high=np.inf):
        self.best, self.action_space = best, spaces.Box(low, high, (1,))

    def shows(self):
        return int(self.np_random.integers(2))

    def pays(self, action):
        return -abs(float(action[0]) - self.best)


class Gauge(Tiny):
    """Pays for telling whether a float64 reading is above `centre`."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, size=1.0, centre=0.0, pay=1.0):
        self.size, self.centre, self.pay = size, centre, pay

    def shows(self):
        self.deviation = self.np_random.uniform(-1, 1)
        return np.array([self.centre + self.size * self.deviation])

    def pays(self, action):
        return self.pay * (action == (self.deviation > 0))


class Thermal(Tiny):
    """Shows `centre` in every cell, except that the last one creeps up and the first jumps."""

    def __init__(self, shape, dtype, centre):
        self.observation_space, self.centre = spaces.Box(-np.inf, np.inf, shape, dtype), centre

    def shows(self):
        cells = np.full(self.observation_space.shape, self.centre, self.observation_space.dtype)
        cells.flat[0] += self.steps
        cells.flat[-1] += 1e-5 * self.steps
        return cells


class Stuck(Tiny):
    """Never returns from the action 1."""

    def pays(self, action):
        return threading.Event().wait() if action else 0.0


class Coupons(Tiny):
    """Lets each of the coupons 1, 2 and 3 be used once, but only `action_masks()` says so."""

    action_space, length = spaces.Discrete(3), 3

    def action_masks(self):
        return [self.steps == 0 or coupon not in self.used for coupon in range(3)]

    def pays(self, action):
        self.used = [*(self.used if self.steps > 1 else []), action]
        return action + 1.0


class Switches(Tiny):
    action_space = spaces.MultiBinary(3)

    def __init__(self, mask):
        self.mask = np.int8(mask)

    def info(self):
        return {"action_mask": self.mask}


class Workshop(Tiny):
    action_space = MIXED_ACTION

    def info(self):
        return {"action_mask": {"aim": None, "tool": (np.int8([0, 0, 1]), np.int8([1, 0]))}}


class Errands(Tiny):
    """Has text in its observation, and names its tasks."""

    observation_space = spaces.Dict(mission=spaces.Text(9), place=spaces.Discrete(2))

    def __init__(self, listed=()):
        self.metadata = {"task_ids": listed}

    def shows(self):
        return {"mission": "fetch", "place": 1}

    def info(self):
        return self.options or {"task_id": "shop"}


class OneSimulator(Tiny):
    """Runs for 10 ticks of a clock that all copies in a process share."""

    clock = 0

    def reset(self, *, seed=None, options=None):
        OneSimulator.clock = 0
        return super().reset(seed=seed)

    def step(self, action):
        OneSimulator.clock += 1
        return 0, 1.0, False, OneSimulator.clock >= 10, {}


class Licensed(Tiny):
    """Holds a file in `path` until it is closed, and fails once there are more than `seats`."""

    def __init__(self, path, seats=1000):
        if len([*Path(path).iterdir()]) >= seats:
            raise RuntimeError("no seat is free")
        self.seat = Path(path, f"{os.getpid()}-{id(self)}")
        self.seat.touch()

    def close(self):
        self.seat.unlink()


class Undrawable(Tiny):
    def render(self):
        raise gymnasium.error.DependencyNotInstalled("pygame is not installed")

    def step(self, action):
        return 0, 0.0, True, False, {}


class TwoPlayers:
    metadata: ClassVar = {}
    possible_agents = ("player_0", "player_1")

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(2)


class Wager(TwoPlayers, ParallelEnv):
    """`player_0` bets, and is paid its action by `player_1` after that one has moved three times.

    `leaves` names the flag, if any, by which the env says that `player_0` ended when it bet.
    """

    def __init__(self, leaves="", state_size=0):
        self.leaves, self.state_size = leaves, state_size

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["player_0"], 0
        return {"player_0": 0}, {}

    def step(self, actions):
        self.bet, self.steps = actions.get("player_0", self.steps and self.bet), self.steps + 1
        self.agents = ["player_1"] * (self.steps < 4)
        rewards = {} if self.agents else {"player_0": self.bet, "player_1": -self.bet}
        ended = {"player_0": self.leaves == "terminated", "player_1": not self.agents}
        cut_off = {"player_0": self.leaves == "truncated" and self.steps == 1}
        return dict.fromkeys(self.agents, self.bet), rewards, ended, cut_off, {}

    def state(self):
        return np.zeros(self.state_size) if self.state_size else self.missing


class HighCard(TwoPlayers, AECEnv):
    """Each player in turn shows 0 or 1, and the higher wins."""

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.shown = [*self.possible_agents], "player_0", []
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return len(self.shown) % 2

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self.shown.append(action)
        self.agent_selection = self.agents[len(self.shown) % 2]
        if len(self.shown) == 2:
            lead = self.shown[0] - self.shown[1]
            self.rewards = {"player_0": lead, "player_1": -lead}
            self.terminations = dict.fromkeys(self.agents, True)

"""Small envs as users write them, and runs of them that have an untrained or a given policy."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from volley.config.recipe import read_recipe
from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.store.weights import WeightStore
from volley.store.weights_file import pack_weights
from volley.training.open_run import open_run

ACTIONS = {
    "discrete": spaces.Discrete(3, start=-1),
    "several": spaces.MultiDiscrete([2, 3], start=[5, 0]),
    "matrix": spaces.Box(np.float32([[0, 2], [-4, 1]]), np.float32([[1, 4], [4, 2]])),
    "unbounded": spaces.Box(np.float32([-np.inf, 0]), np.inf),
    "whole": spaces.Box(0, 9, (1,), np.int64),
    "text": spaces.Text(5),
}


class Counter(gymnasium.Env):
    """Observes its step and a random number, and earns `pay` for each of `length` steps."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, actions="discrete", length=3, pay=1.0, fault="", render_mode=None):
        self.action_space, self.length, self.pay, self.fault = ACTIONS[actions], length, pay, fault
        self.render_mode, self.taken, self.total = render_mode, [], 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.float32([0, self.np_random.random()]), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        print("an env may print")
        self.taken.append(action)
        self.steps += 1
        fault = self.fault if self.steps == 2 else ""
        if fault == "raise":
            raise KeyError("lost")
        if fault == "breakpoint":
            self.fault = breakpoint()
        observation = [self.steps, np.nan if fault == "observation" else np.random.random()]
        observation += [0] * (fault == "shape")
        reward, truncated = np.nan if fault == "reward" else self.pay, self.steps == self.length
        task = 0.5 if fault == "task" else self.steps
        if fault == "old":
            return np.float32(observation), reward, truncated, {}
        return np.float32(observation), reward, False, truncated, {"task_id": task}

    def render(self):
        if self.render_mode == "rgb_array":
            return np.full((20, 30, 3), 50 * self.steps, np.uint8)
        return None


class Shifts(ParallelEnv):
    """`cook_0` is done after step 1, when `cook_1` joins. The rest run out of time at step 3."""

    def __init__(self, masks="observation", allowed=(0, 1, 0)):
        self.masks, self.allowed = masks, np.int8(allowed)
        self.possible_agents = ["cook_0", "cook_1", "waiter"]
        self.metadata = {"figures": ["tips"]}

    def observation_space(self, agent):
        if agent == "waiter":
            return spaces.Discrete(4, start=10)
        masks = {"action_mask": spaces.MultiBinary(3)} if self.masks == "observation" else {}
        return spaces.Dict({"clock": spaces.Dict(hour=spaces.Box(0, 9, ()))} | masks)

    def action_space(self, agent):
        return ACTIONS["unbounded" if agent == "waiter" else "discrete"]

    def reset(self, seed=None, options=None):
        self.agents, self.hour = ["cook_0", "waiter"], 0
        return self._observe(self.agents)

    def step(self, actions):
        assert list(actions) == self.agents
        assert all(self.allowed[action + 1] for a, action in actions.items() if a != "waiter")
        self.hour += 1
        present = self.possible_agents if self.hour == 1 else self.agents
        terminated = {agent: agent == "cook_0" for agent in present}
        truncated = dict.fromkeys(present, self.hour == 3)
        self.agents = [agent for agent in present if not terminated[agent] and not truncated[agent]]
        observations, infos = self._observe(present)
        for agent in actions:
            infos[agent] |= {"rewards": {"wage": 2.0}, "tips": self.hour}
        rewards = {agent: 3.0 * (agent in actions) for agent in present}
        return observations, rewards, terminated, truncated, infos

    def state(self):
        return np.array([[self.hour, len(self.agents)]])

    def _observe(self, agents):
        mask = {"action_mask": self.allowed}
        in_observation, in_info = (mask, {}) if self.masks == "observation" else ({}, mask)
        cook = {"clock": {"hour": np.float32(self.hour)}} | in_observation
        observations = {agent: 10 + self.hour if agent == "waiter" else cook for agent in agents}
        return observations, {agent: {} if agent == "waiter" else dict(in_info) for agent in agents}


def untrained_run(path, name, arguments=None, settings=None, change=lambda weights: None):
    """Makes a run with one version of random weights, whose heads tell actions apart."""
    from volley.algorithms.mappo.learner import MappoLearner

    given = {f"env.arguments.{key}": value for key, value in (arguments or {}).items()}
    given |= {"env.name": name, "device": "cpu", "net.width": 16, "net.critic_width": 4}
    opened = open_run(read_recipe("custom", given | (settings or {})), path)
    os.close(opened.lock)
    weights = MappoLearner(opened.config).weights()
    weights["policy"]["heads.weight"] *= 200
    change(weights["policy"])
    WeightStore(opened.folder).put(1, pack_weights(weights))
    return opened.folder


def make(name="user_envs:Counter", count=1, seed=0, folder="", **arguments):
    return catalog.make(EnvConfig(name=name, arguments=arguments, folder=str(folder)), count, seed)


def step(envs, *row):
    actions = np.zeros((*envs.timestep.status.shape, envs.spec.action_size), np.float32)
    actions[..., : len(row)] = row
    envs.step(actions)

"""Envs that need memory or convolutions, and modules for `net.factory`."""

from contextlib import closing

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from harness import config_of
from volley.algorithms.mappo.actor import make_collector
from volley.algorithms.mappo.learner import MappoLearner
from volley.algorithms.ppo.trained import TrainedPolicy

QUICK = {"net.width": 16, "net.critic_width": 16, "ppo.solo_steps": 0, "ppo.learning_rate": 0.02}
QUICK |= {"ppo.rollout_steps": 7, "ppo.batch_steps": 1, "ppo.epochs": 2, "fleet.games": 32}


class Password(gymnasium.Env):
    """Shows a bit once, and pays 1 for repeating it at the fourth step. A guess earns 0.5."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bit, self.left = self.np_random.integers(2), 4
        return np.float32([2 * self.bit - 1, 1]), {}

    def step(self, action):
        self.left -= 1
        reward = float(not self.left and action == self.bit)
        return np.float32([0, self.left / 4]), reward, not self.left, False, {}


class Dot(gymnasium.Env):
    """Pays 1 for saying which half of a picture has a dot. With `flip`, a flag may swap them."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(6, 6, 2), dtype="uint8", flip=False):
        self.picture = spaces.Box(0, 255 if dtype == "uint8" else 1, tuple(shape), dtype)
        both = spaces.Dict(flag=spaces.Box(-1, 1, (1,)), picture=self.picture)
        self.observation_space, self.flip = both if flip else self.picture, flip

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        picture = np.zeros(self.picture.shape, self.picture.dtype)
        picture.flat[place := self.np_random.integers(picture.size)] = self.picture.high.max()
        flag = self.flip and self.np_random.random() < 0.5
        self.answer = (place >= picture.size / 2) != flag
        self.seen = {"flag": np.float32([flag - 0.3]), "picture": picture} if self.flip else picture
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.answer), True, False, {}


class Encoder(nn.Module):
    def __init__(self, shape, width=16):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.LazyLinear(width), nn.LayerNorm(width), nn.Dropout(), nn.ReLU()
        )

    def forward(self, vector, *images):
        return self.trunk(torch.cat([vector, *(image.flatten(1) for image in images)], 1))


class Whole(Encoder):
    def __init__(self, shape, extra=0):
        super().__init__(shape)
        self.policy, self.value = nn.Linear(16, shape.outputs + extra), nn.Linear(16, 1)

    def forward(self, *inputs):
        hidden = super().forward(*inputs)
        return self.policy(hidden), self.value(hidden)


def config_in(name, arguments=None, settings=None):
    given = {f"env.arguments.{key}": value for key, value in (arguments or {}).items()}
    return config_of(given | {"env.name": name} | QUICK | (settings or {}), "custom")


def next_rollout(group, config, weights, version=1):
    evaluate = TrainedPolicy(config, weights).evaluate
    group.set_workload(config.fleet.games, b"")
    while request := group.request():
        group.deliver(evaluate(request.rows), version)
    return group.collect()


def learner_after(config, updates):
    learner = MappoLearner(config)
    with closing(make_collector(config, 0)) as group:
        for version in range(1, updates + 1):
            learner.on_published(version, 0)
            weights = learner.weights()["policy"]
            learner.add_experience(next_rollout(group, config, weights, version), 0)
            learner.train_step(version / updates)
    return learner


def learned(config, updates):
    """Returns the policy after that many updates."""
    return TrainedPolicy(config, learner_after(config, updates).weights()["policy"])

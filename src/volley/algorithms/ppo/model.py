"""Wraps the policy as the `Model` that the worker serves."""

from functools import partial

import numpy as np
import torch

from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.networks import PolicyNet
from volley.plugin import Array, Evaluate, Model, Tensors

_TOLERANCE = 0.02


class PolicyModel(Model):
    """Runs the policy without its critic, in torch or, as the native back end, in numpy."""

    def __init__(self, config: PpoConfig) -> None:
        self._config, self._policy = config, config.policy()
        self.tolerance = np.full(self._policy.output_width, _TOLERANCE)

    def examples(self, count: int) -> Array:
        """Returns random rows with every neighbour present, since only an actor has the env."""
        rng, spec = np.random.default_rng(0), self._config.spec
        observations = rng.uniform(-1, 1, (count, spec.observation_size)).astype(np.float32)
        observations[:, self._policy.own_width :: spec.neighbours.width or 1] = 1
        types, slots = (rng.integers(len(names), size=count) for names in (spec.kinds, spec.agents))
        return self._policy.rows(observations, types, slots)

    def module(self, weights: Tensors) -> PolicyNet:
        net = PolicyNet(self._config)
        net.load_state_dict({name: torch.tensor(weights[name]) for name in net.state_dict()})
        return net.eval().requires_grad_(False)

    def native(self, weights: Tensors) -> Evaluate:
        return partial(self._policy.evaluate, weights)


def policy_models(config: PpoConfig) -> dict[str, Model]:
    """Implements `Algorithm.make_models` for any algorithm that is built on PPO."""
    return {name: PolicyModel(config) for name in config.signatures()}

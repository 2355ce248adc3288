"""Plays a vector of envs greedily, with the policy's outputs computed by the caller."""

import numpy as np

from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.memory import AgentMemory
from volley.algorithms.ppo.policy import Policy
from volley.envs.vector import ACTING, VectorEnv
from volley.plugin import Array


class GreedyPlayer:
    """Carries the agents' memory through envs that have just been reset.

    Each step of the envs needs one call of `rows`, and then one of `actions`.
    """

    def __init__(self, policy: Policy, distribution: ActionDistribution, envs: VectorEnv) -> None:
        self.envs, self._policy, self._distribution = envs, policy, distribution
        self._memory = AgentMemory(envs.spec, envs.timestep, policy.memory_width)

    def rows(self) -> Array:
        """Returns the input rows of the agents that act now, of which there may be none."""
        now = self.envs.timestep
        acting = np.nonzero(now.status == ACTING)
        memory = self._memory.states[acting]
        return self._policy.rows(now.observations[acting], now.kinds[acting], acting[1], memory)

    def actions(self, outputs: Array) -> Array:
        """Takes the outputs for `rows`, and returns `[env, agent, action]` in the env's units."""
        now, distribution = self.envs.timestep, self._distribution
        actions = np.zeros((*now.status.shape, self.envs.spec.action_size), np.float32)
        if len(types := now.kinds[acting := now.status == ACTING]):
            greedy = distribution.mode(outputs, types, now.masks[acting])
            actions[acting] = distribution.to_env_units(greedy, types)
            self._memory.remember(np.flatnonzero(acting), outputs)
        self._memory.forget_ended()
        return actions

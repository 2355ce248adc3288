"""Starts a policy by imitating an env's expert, with DAgger (Ross et al., 2011).

The learner plays a few envs of its own, in which the expert says at every step what it would do.
The expert drives half of them and the policy the others, both with the policy's first noise. So the
policy also learns to recover from its own mistakes.
"""

import math
from collections import deque

import numpy as np
import torch
from torch import Tensor

from volley.algorithms.mappo.config import MappoConfig
from volley.algorithms.ppo.memory import AgentMemory
from volley.algorithms.ppo.update import PpoTrainer
from volley.envs import catalog
from volley.envs.vector import ACTING

_ENVS = 128
_KEPT_ROUNDS = 6
_MINIBATCH, _PASSES = 512, 1.5  # A round trains on this many times the samples that it adds.


class Imitation:
    """Plays and fits in rounds, each of about `ppo.batch_steps` env steps."""

    def __init__(self, config: MappoConfig, trainer: PpoTrainer) -> None:
        self._config, self._trainer, env = config, trainer, config.training_env(0)
        self._rng = np.random.default_rng([config.seed, 2])
        self._expert = catalog.env_module(env).expert(env)
        self._envs = catalog.make(env, _ENVS, int(self._rng.integers(1 << 62)))
        self._memory = AgentMemory(config.spec, self._envs.timestep, config.policy().memory_width)
        self._rounds: deque[tuple[Tensor, Tensor]] = deque(maxlen=_KEPT_ROUNDS)

    def train(self, progress: float) -> float:
        """Plays one round, trains on the last few, and returns the actions' mean squared error."""
        self._envs.set_arguments(self._config.training_env(progress).arguments)
        steps = [self._step() for _ in range(math.ceil(self._config.ppo.batch_steps / _ENVS))]
        self._rounds.append((torch.cat([s[0] for s in steps]), torch.cat([s[1] for s in steps])))
        rows, targets = (torch.cat(parts) for parts in zip(*self._rounds, strict=True))
        trainer, errors = self._trainer, []

        def loss() -> Tensor:
            chosen = trainer.to_device(self._rng.integers(len(rows), size=_MINIBATCH))
            means = trainer.net(rows[chosen])[:, trainer.distribution.means]
            error: Tensor = (means[:, : targets.shape[1]] - targets[chosen]).square().mean()
            errors.append(error.detach())
            return error

        trainer.minimise(loss, math.ceil(_PASSES * len(self._rounds[-1][0]) / _MINIBATCH), progress)
        return torch.stack(errors).mean().item()

    @torch.no_grad()
    def _step(self) -> tuple[Tensor, Tensor]:
        """Steps the envs, and returns the acting agents' input rows and the expert's actions."""
        timestep, trainer, advice = self._envs.timestep, self._trainer, self._expert(self._envs)
        acting, policy = timestep.status == ACTING, trainer.net.policy
        rows = policy.rows(timestep.observations, timestep.kinds, None, self._memory.states)
        inputs = trainer.to_device(rows[acting])
        outputs = trainer.net(inputs).cpu().numpy()
        self._memory.remember(np.flatnonzero(acting), outputs)
        actions = np.zeros((*acting.shape, policy.spec.action_size), np.float32)
        actions[acting] = outputs[:, trainer.distribution.means]
        actions[::2, :, : advice.shape[2]] = advice[::2]
        actions += self._config.net.initial_noise * self._rng.standard_normal(actions.shape)
        self._memory.forget_ended()
        self._envs.step(actions)
        return inputs, trainer.to_device(advice[acting])

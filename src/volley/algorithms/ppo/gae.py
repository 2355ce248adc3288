"""Computes generalised advantage estimates, or GAE (Schulman et al., 2016)."""

import torch
from torch import Tensor

from volley.envs.vector import ACTING, TRUNCATED, WAITING


def advantages(
    rewards: Tensor, values: Tensor, status: Tensor, *, gamma: float, lam: float
) -> Tensor:
    """Computes each agent's advantages, shaped `[step, env, agent]`, with 0 where it is absent.

    The trace passes through the steps in which an agent waits with a lambda of 1. So the rewards
    there count in full towards its last action, and the values there only at a rollout's end.

    Args:
        rewards: `[step, env, agent]`, for the action of that step.
        values: The critic's values, `[step + 1, env, agent]`.
        status: `[step + 1, env, agent]`, each `ABSENT`, `ACTING`, `TERMINATED`, `TRUNCATED` or
            `WAITING`.
        gamma: The discount factor.
        lam: GAE's lambda.
    """
    acts, waits = status == ACTING, status == WAITING
    # A time limit stops the trace but keeps the bootstrap, since the episode has not really ended.
    bootstrap = values[1:] * (acts | waits | (status == TRUNCATED))[1:]
    estimates, decay = rewards + gamma * bootstrap - values[:-1], gamma * (lam * acts + waits)[1:]
    for step in reversed(range(len(estimates) - 1)):
        estimates[step].addcmul_(decay[step], estimates[step + 1])
    return torch.where((acts | waits)[:-1], estimates, 0)

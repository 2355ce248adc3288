"""Generalised advantage estimation, against a hand calculation."""

import pytest
import torch

from volley.algorithms.ppo.gae import advantages
from volley.envs.vector import ABSENT, ACTING, TERMINATED, TRUNCATED, WAITING


@pytest.mark.parametrize(
    ("ending", "expected"),
    # Errors: 1 + 20/2 - 10 = 1, then 2 + 40/2 - 20 = 2 with the bootstrap, or 2 - 20 without.
    [(TRUNCATED, [1 + 2 / 4, 2]), (TERMINATED, [1 - 18 / 4, -18])],
)
def test_a_time_limit_bootstraps_from_the_last_observation_and_an_ending_does_not(ending, expected):
    status = torch.tensor([ACTING, ACTING, ending, ABSENT, ACTING, ACTING])
    values, rewards = torch.tensor([10.0, 20, 40, 999, 6, 8]), torch.tensor([1.0, 2, 0, 0, 5])
    found = advantages(rewards[:, None], values[:, None], status[:, None], gamma=0.5, lam=0.5)
    # The slot's next agent, which the rollout's end cuts off: 5 + 8/2 - 6.
    assert found.flatten().tolist() == [*expected, 0, 0, 3]


def test_a_reward_while_waiting_counts_in_full_whatever_the_values_there():
    status = torch.tensor([ACTING, WAITING, WAITING, ACTING])
    values, rewards = torch.tensor([10.0, 999, -999, 16]), torch.tensor([1.0, 2, 4])
    found = advantages(rewards[:, None], values[:, None], status[:, None], gamma=0.5, lam=0.5)
    assert found[0].item() == 1 + 2 / 2 + 4 / 4 + 16 / 8 - 10

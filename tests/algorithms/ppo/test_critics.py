"""The value networks."""

import torch

from toy_envs import config_for
from volley.algorithms.ppo.critics import make_critic
from volley.algorithms.ppo.layers import initialise


def test_the_attention_critic_values_a_team_of_any_size_in_any_order():
    critic = make_critic(config_for(None, {"net.critic": "attention", "net.geometry": False}))
    initialise(critic)
    features, state = torch.randn(1, 5, 18), torch.zeros(1, 1, 0)

    def values(agents, present):
        return critic(critic.samples(features[:, agents], state, torch.tensor([present])))[0]

    pair = values([0, 1], [True, True])
    torch.testing.assert_close(values([4, 1, 3, 0], [False, True, False, True])[[3, 1]], pair)
    assert not torch.allclose(values([0, 1, 2], [True] * 3)[:2], pair)

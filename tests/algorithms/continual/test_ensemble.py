"""The ensemble of value heads."""

import torch

from continual_runs import tiny_config
from volley.algorithms.continual.ensemble import EnsembleCritic
from volley.algorithms.ppo.layers import initialise


def test_value_heads_agree_only_where_they_were_trained():
    torch.manual_seed(0)
    initialise(critic := EnsembleCritic(tiny_config()))
    known, unknown = torch.eye(13)[:4], torch.eye(13)[4:]
    optimizer = torch.optim.Adam(critic.parameters(), 0.03)
    for _ in range(80):
        optimizer.zero_grad()
        critic.loss(known, torch.ones(4, 1)).mean().backward()
        optimizer.step()
    assert critic.uncertainty(unknown) > 5 * critic.uncertainty(known)

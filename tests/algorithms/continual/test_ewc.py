"""Elastic weight consolidation."""

import pytest
import torch

from continual_runs import TrainingLoop, tiny_config


def test_a_task_that_leaves_is_anchored_by_its_fisher_information_until_it_is_back():
    loop = TrainingLoop(
        tiny_config({"ewc.samples": 400, "ewc.strength": 3.0, "ppo.learning_rate": 1e-9})
    )
    for progress in 0, 0.3:
        loop.update(progress)
    ewc, net = loop.learner.ewc, loop.learner.trainer.net
    # For the bias of a logit it is p * (1 - p), and the untrained policy is uniform over four.
    fisher = ewc.anchors[0][1][-4:]
    assert fisher.tolist() == pytest.approx([3 / 16] * 4, abs=0.04)
    with torch.no_grad():
        net.heads.bias[0] += 2
    assert ewc(None, None)["ewc"].item() == pytest.approx(3 / 2 * fisher[0].item() * 2**2, rel=1e-3)
    for progress in 0.6, 0.9:
        loop.update(progress)
    assert sorted(ewc.anchors) == [1, 2]

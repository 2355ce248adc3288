"""The mixing of the reward components."""

import numpy as np
import pytest

from continual_runs import tiny_config
from volley.algorithms.continual.rewards import RewardMixer


def test_each_component_is_normalised_apart_and_then_weighted():
    raw = np.array([[1000, 0, 0, 0], [0, -0.003, 0, 0], [7, 7, 7, 11]], np.float32)
    mixer = RewardMixer(tiny_config({"rewards.goal": 2.0, "rewards.skill": 0.5}))
    # Each of the first two has a root mean square of half its one value. The third is centred on
    # 8 with a spread of root 3, and capped at 1.
    bonus = 0.1 * np.array([-(3**-0.5)] * 3 + [1])
    assert mixer.mix(raw, np.zeros(4), {0: 0.1}) == pytest.approx(np.add([4, -1, 0, 0], bonus))
    logged = [mixer.statistics[f"exploration_{name}"] for name in ("mean", "spread")]
    assert logged == pytest.approx([8, 3**0.5])


def test_small_rewards_count_in_full_after_another_task_or_context_had_large_ones():
    mixer, unit = RewardMixer(tiny_config()), np.array([[1.0, 1], [0, 0], [0, 0]])
    mixer.mix(1000 * unit, np.zeros(2), {0: 0})
    assert mixer.mix(unit, np.arange(2), {0: 0, 1: 0}) == pytest.approx([2**0.5 / 1000, 1], 1e-3)
    mixer.reset(0)
    assert mixer.mix(unit, np.zeros(2), {0: 0}) == pytest.approx([1, 1])

"""The trial that a version must pass, on returns whose true means are known."""

import numpy as np
import pytest
from scipy import stats

from volley.algorithms.online.canary import Canary, CanaryState, Takeover, compare
from volley.algorithms.online.config import CanaryConfig

LIVE, CANDIDATE = 1, 2


def on_trial(episode_steps=1, **settings):
    canary = Canary(CanaryConfig(**settings), CanaryState(untried=CANDIDATE), episode_steps)
    canary.take_over(Takeover(version=LIVE, seconds=0, cause="start"))
    canary.step(0)
    return canary


def begin(canary, rng, count):
    episodes = [(rng.bytes(16), bool(arm)) for arm in rng.random(count) < 0.2]
    for episode, arm in episodes:
        canary.on_began(episode, CANDIDATE, canary=arm)
    return episodes


def takes_over(rng, live_rate, candidate_rate):
    canary = on_trial()
    while canary.state.trial:
        for episode, arm in begin(canary, rng, 100):
            canary.on_closed(episode, float(rng.random() < (candidate_rate if arm else live_rate)))
        canary.step(0)
    return canary.state.live == CANDIDATE


@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.97, 0.96), (0.05, 0.04)])
def test_a_version_that_is_no_better_seldom_takes_over(rates):
    rng = np.random.default_rng(0)
    assert sum(takes_over(rng, *rates) for _ in range(30)) <= 2


def test_a_better_version_takes_over():
    rng = np.random.default_rng(0)
    assert sum(takes_over(rng, 0.5, 0.8) for _ in range(10)) == 10


def test_the_bound_is_students_t():
    live, candidate = np.tile([0.0, 2.0], 10), np.tile([0.0, 2.0], 5)
    found = compare(np.r_[live, candidate, np.nan], np.arange(31) >= 20, 0.01)
    error = (20 / 19 / 20 + 10 / 9 / 10) ** 0.5
    assert found.episodes == 30 and found.low == pytest.approx(-stats.t.ppf(0.99, 9) * error)


def test_a_version_whose_bad_news_comes_late_does_not_take_over_meanwhile():
    canary, rng, late = on_trial(), np.random.default_rng(0), []
    canary.on_closed(b"an earlier complaint", -10)
    for episode, arm in begin(canary, rng, 800):
        if arm and rng.random() < 0.25:
            late.append(episode)
        else:
            canary.on_closed(episode, 1.0 if arm else 0.5)
    canary.step(0)
    assert canary.deployment().versions() == {LIVE, CANDIDATE}
    for episode in late:
        canary.on_closed(episode, -10)
    canary.step(0)
    assert canary.deployment().versions() == {LIVE}


def test_a_few_rewards_that_never_come_do_not_hold_up_a_clear_result():
    canary, rng = on_trial(), np.random.default_rng(0)
    for episode, arm in begin(canary, rng, 200)[3:]:
        canary.on_closed(episode, float(arm))
    canary.step(0)
    assert canary.state.live == CANDIDATE


def test_a_slight_lead_in_long_episodes_holds_up_newer_versions_only_in_a_steady_run():
    canary, lengths = on_trial(episode_steps=200), []
    while canary.state.live == LIVE:
        lengths.append(0)
        while canary.state.trial:
            for index in range(100):  # The candidate leads, by too little to prove in 400 episodes.
                canary.on_began(episode := bytes([index]), CANDIDATE, canary=index < 20)
                canary.on_closed(episode, index % 2 + 0.15 * (index < 20))
            lengths[-1] += 100
            canary.step(0)
        canary.state.untried = CANDIDATE
        canary.step(0)
    # 0.15 is 2.4 standard errors after 400 episodes, and 3.4 after 800. The bound is at about 2.7.
    assert lengths == [100] * 8 + [800]


def test_with_a_share_of_0_nothing_is_tried():
    assert on_trial(share=0).deployment().versions() == {LIVE}

"""An online run's learner, with its clients played in this process."""

from collections import deque

import numpy as np
import pytest

from harness import until
from online_runs import GREEN, RED, Loop

RULE = {"red": "brake", "green": "go"}


def play(loop, rule, rounds, *, rounds_late=0):
    """Plays rounds of 200 decisions, and returns the share of the last that follow the rule."""
    waiting = deque()
    for _ in range(rounds):
        decisions = [(loop.act(seen), rule[seen["light"]]) for seen in [RED, GREEN] * 100]
        waiting.append([(decision, decision.action == right) for decision, right in decisions])
        for decision, reward in reversed(waiting.popleft() if len(waiting) > rounds_late else []):
            loop.reward(decision, reward)
        loop.sync()
    return np.mean([decision.action == right for decision, right in decisions])


@pytest.mark.slow
def test_it_learns_from_rewards_that_come_more_updates_late_than_the_largest_lag(tmp_path):
    loop = Loop(tmp_path / "run", {"ppo.max_lag": 2, "ppo.batch_steps": 128})
    assert play(loop, RULE, 30, rounds_late=4) > 0.8
    assert loop.statistics["promotions"] > 0


@pytest.mark.slow
def test_it_follows_a_rule_that_changes_unannounced(tmp_path):
    loop = Loop(tmp_path / "run")
    assert play(loop, RULE, 40) > 0.9
    assert play(loop, {"red": "coast", "green": "brake"}, 50) > 0.9


@pytest.mark.slow
def test_it_gives_up_a_reward_now_for_a_larger_one_later_in_the_episode(tmp_path):
    loop = Loop(tmp_path / "run", {"online.episode_steps": 2})
    for _ in range(60):
        for _ in range(100):
            first = loop.act(RED)
            second = loop.act(
                GREEN if first.action == "brake" else RED | {"speed": 0}, after=first.id
            )
            loop.reward(second, 3 * (first.action == "brake"), done=True)
            loop.reward(first, first.action != "brake")
        loop.sync()
    assert loop.statistics["return"] > 2.7


@pytest.mark.slow
def test_it_learns_a_continuous_action(tmp_path):
    spaces = {"observation": {"cost": {"shape": []}}, "action": {"price": {"low": 0, "high": 10}}}
    loop = Loop(tmp_path / "run", spaces=spaces)
    for _ in range(80):
        for cost in [1, 6] * 100:
            decision = loop.act(cost)
            loop.reward(decision, -abs(decision.action - cost - 2))
        loop.sync()
    assert loop.statistics["return"] > -1  # The untrained policy is off by about 3.


def test_decisions_meet_their_rewards_across_a_crash_and_count_once(tmp_path):
    loop = Loop(tmp_path / "run")
    saved = loop.act(RED)
    loop.upload()
    loop.trainer.finish()
    only_logged = loop.act(RED)
    repeated = loop.upload()
    loop.reward(saved, 1)
    loop.upload()

    loop = Loop(tmp_path / "run")
    assert (loop.statistics["return"], loop.statistics["pending_decisions"]) == (1, 1)
    loop.reward(only_logged, 4)
    loop.upload()
    loop.upload(repeated)
    assert (loop.statistics["return"], loop.statistics["pending_decisions"]) == (2.5, 0)
    assert loop.deployment.live == 1


def test_a_rollback_is_live_at_once_and_training_goes_on_from_it(tmp_path, volley):
    loop = Loop(tmp_path / "run")
    until(lambda: play(loop, RULE, 1) and loop.deployment.live > 1)
    live, loop.now = loop.deployment.live, loop.now + 2  # The next checkpoint is not due yet.
    loop.trainer.step()
    assert volley("versions", loop.run, "--json")["best"] == live
    assert loop.trainer.learner.handle_request(b"1") == b""
    loop.trainer.finish()

    loop = Loop(tmp_path / "run")
    assert loop.deployment.versions() == {1}
    first, now = loop.weights[1]["policy"], loop.trainer.learner.weights()["policy"]
    assert all(np.array_equal(first[name], now[name]) for name in first)
    assert volley("versions", loop.run, "--json")["best"] == 1
    causes = [each["cause"] for each in volley("eval", loop.run, "--json")["takeovers"]]
    assert causes[:2] == ["start", "trial"] and causes[-1] == "rollback"

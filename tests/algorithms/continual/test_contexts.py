"""The inference of contexts from plain arrays."""

from dataclasses import replace

import numpy as np
import pytest

from volley.algorithms.continual.config import DriftConfig
from volley.algorithms.continual.contexts import ContextTracker
from volley.algorithms.continual.transitions import Transitions

STEPS = 400
RULES = {"a": [0, 1, 2, 3], "b": [1, 2, 3, 0], "c": [2, 3, 0, 1]}


def orders(rng, rules, *, knows="", skill=0.95, pays=(0, 1)):
    """Plays a contextual bandit under each rule in turn, by the one that the policy `knows`."""
    zones, actions = rng.integers(4, size=(2, STEPS))
    if knows:
        actions = np.where(rng.random(STEPS) < skill, np.take(RULES[knows], zones), actions)
    table = np.array([RULES[rule] for rule in rules])
    right = table[np.arange(STEPS) * len(rules) // STEPS, zones] == actions
    rewards, seen = rng.random(STEPS) < np.take(pays, right), np.eye(4)[zones]
    ends = np.ones(STEPS, bool)
    return Transitions(seen, np.eye(4)[actions], 1.0 * rewards, ends, seen, np.arange(STEPS))


def pushes(rng, *, force, spread=1.0, centre=0.0, reward=1.0):
    """Pushes points that lie round `centre`, in a smooth world with no noise."""
    seen, actions = rng.normal(centre, spread, (STEPS, 2)), rng.choice([-1.0, 1.0], (STEPS, 1))
    after = seen + 0.1 * np.sin(seen[:, ::-1]) + force * actions
    rewards, ends = reward - 0.1 * np.square(seen).sum(1), np.zeros(STEPS, bool)
    return Transitions(seen, actions, rewards, ends, after, np.arange(STEPS) % 32)


class Story:
    """Feeds a tracker, and notes its switches."""

    def __init__(self, seed=0, **settings):
        self.tracker, self.rng = (
            ContextTracker(DriftConfig(**settings)),
            np.random.default_rng(seed),
        )

    def see(self, world, *arguments, times=1, **named):
        batches = (world(self.rng, *arguments, **named) for _ in range(times))
        switches = [self.tracker.observe(batch, self.rng) for batch in batches]
        return [(each.context, each.known) for each in switches if each]

    def learn(self, rule, **named):
        found = self.see(orders, rule, times=2, **named)
        return found + self.see(orders, rule, knows=rule, times=5, **named)


@pytest.mark.parametrize("pays", [(0, 1), (0.2, 0.8)])
def test_a_new_rule_is_a_new_context_and_an_old_one_is_recalled_in_one_batch(pays):
    story = Story()
    assert story.learn("a", pays=pays) == []
    assert story.see(orders, "b", knows="a", pays=pays) == [(1, False)]
    assert story.learn("b", pays=pays) == []
    assert story.see(orders, "a", knows="b", pays=pays) == [(0, True)]
    assert story.see(orders, "a", knows="a", pays=pays, times=4) == [] and story.tracker.settled


def test_a_wrong_guess_is_given_up_once_its_own_policy_fails():
    story = Story()
    story.learn("a"), story.see(orders, "b", knows="a"), story.learn("b")
    # Acting by b earns nothing under both a and c, so these steps cannot tell them apart.
    assert story.see(orders, "c", knows="b", skill=1) == [(0, True)]
    assert story.see(orders, "c", knows="a") == [(2, False)]
    assert story.learn("c") == []


def test_a_change_in_the_middle_of_a_batch_is_recalled_too():
    story = Story()
    story.learn("a"), story.see(orders, "b", knows="a"), story.learn("b")
    assert story.see(orders, "bbba", knows="b") == [(0, True)]


def test_only_so_many_contexts_are_kept():
    story = Story(contexts=2)
    story.learn("a"), story.see(orders, "b", knows="a"), story.learn("b")
    story.see(orders, "c", knows="b", skill=0.5), story.learn("c")
    assert sorted(story.tracker.memories) == [1, 2]


@pytest.mark.parametrize("seed", range(2))
def test_a_policy_that_collapses_or_moves_elsewhere_is_no_change_of_the_world(seed):
    noisy, smooth = Story(seed), Story(seed)
    assert noisy.learn("a", pays=(0.2, 0.8)) == []
    assert noisy.see(orders, "a", knows="b", pays=(0.2, 0.8), times=10) == []
    for spread, centre in (1, 0), (0.1, 0), (2, 1), (0.3, 4), (3, -2):
        assert smooth.see(pushes, force=0.1, spread=spread, centre=centre, times=3) == []


def test_other_dynamics_are_a_switch_only_if_they_cost_something():
    story = Story()
    story.see(pushes, force=0.1, times=4)
    assert story.see(pushes, force=-0.1, times=4) == [] and story.tracker.followed
    assert story.see(pushes, force=-0.1, times=2) == [] and story.tracker.settled
    assert story.see(pushes, force=0.1, spread=2) == [(1, False)]


def test_one_huge_penalty_does_not_hide_a_later_change():
    def fined(rng):
        steps = orders(rng, "a")
        return replace(steps, rewards=steps.rewards - 1000 * (np.arange(STEPS) == 0))

    story = Story()
    story.see(fined), story.learn("a"), story.learn("a"), story.learn("a")
    assert story.see(orders, "b", knows="a") == [(1, False)]


def test_a_world_of_heavy_penalties_does_not_hide_the_changes_between_others():
    def harsh(rng, **named):
        steps = orders(rng, "b", **named)
        return replace(steps, rewards=21 * steps.rewards - 20)

    story = Story()
    story.learn("a"), story.see(harsh, knows="a"), story.see(harsh, times=3)
    story.see(harsh, knows="b", times=5)
    assert story.see(orders, "a", knows="b") == [(0, True)]
    story.see(orders, "a", knows="a", times=4)
    assert story.see(orders, "c", knows="a") == [(2, False)]

"""The Lagrange multiplier, against simulated policies whose cost is a known function of it."""

import numpy as np
import pytest

from volley.algorithms.mappo.constraint import ConstraintConfig
from volley.algorithms.mappo.lagrangian import LagrangeMultiplier


def steer(limit, draw, updates, **settings):
    """Returns each update's multiplier and mean cost. `draw(multiplier)` gives a batch's costs."""
    multiplier, history = LagrangeMultiplier(ConstraintConfig(**settings), limit), []
    for update in range(updates):
        costs = draw(multiplier.value)
        multiplier.observe(len(costs), costs.sum(), np.square(costs).sum())
        multiplier.update(update / updates)
        history.append((multiplier.value, costs.mean()))
    return np.transpose(history)


def test_a_rare_cost_settles_under_its_limit_though_most_batches_have_none():
    rng = np.random.default_rng(0)
    values, costs = steer(0.003, lambda value: 1.0 * (rng.random(30) < 0.027 / value), 12_000)
    assert 0.0024 < costs[4000:].mean() < 0.003
    assert 5 < values[4000:].min() < values[4000:].max() < 20  # It takes 10 to reach the aim.


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("needed", [0.1, 10])
def test_a_frequent_cost_finds_its_multiplier_in_any_unit(unit, needed):
    rng = np.random.default_rng(0)
    values, _ = steer(25 * unit, lambda value: unit * rng.poisson(22.5 * needed / value, 8), 300)
    assert values[-50:].mean() == pytest.approx(needed, rel=0.1)


def test_the_multiplier_waits_for_a_policy_whose_cost_is_falling_fast_anyway():
    def highest(ramp):
        costs = iter(0.9 ** np.arange(200))
        return steer(0.01, lambda _: np.full(30, next(costs)), 200, ramp=ramp)[0].max()

    assert highest(ramp=0.5) < 2 and highest(ramp=0) > 5


def test_a_limit_out_of_reach_is_reported_once_and_the_multiplier_stays_in_bounds(caplog):
    values, _ = steer(0, lambda _: np.ones(30), 300, max_multiplier=20)
    assert values.max() == pytest.approx(20)
    assert caplog.text.count("out of reach") == 1
    assert steer(0, lambda _: np.zeros(30), 300)[0].tolist() == [1] * 300


def test_a_longer_horizon_does_not_open_the_ramp_again():
    multiplier = LagrangeMultiplier(ConstraintConfig(), 0.005)
    for progress, crashes in (0, 60), (1, 1), *[(0.04, 20)] * 50:
        multiplier.observe(200, crashes, crashes)
        multiplier.update(progress)
    assert multiplier.value > 4

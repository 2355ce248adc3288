"""Which version `RUN@best` means, given returns with noise."""

import numpy as np

from volley.algorithms.mappo.champion import Champion
from volley.plugin import LATEST


def after_training(*returns):
    champion = Champion()
    for version, value in enumerate(returns, 1):
        champion.observe(version, {"return": value})
    return champion


def test_noise_seldom_crowns_a_worse_version_and_a_better_one_is_crowned():
    rng = np.random.default_rng(0)

    def crowned(true_gain):
        champion = Champion(version=1)
        champion.challenge(2, {"return": rng.normal(true_gain, 1, 16)})
        return champion.version == 2

    # A fifth of these worse versions have the higher mean.
    assert sum(crowned(-0.2) for _ in range(200)) <= 3
    assert sum(crowned(1.5) for _ in range(50)) == 50


def test_the_best_is_the_champion_after_a_clear_loss_until_training_sets_a_record():
    champion = after_training(1, 2, 3)
    champion.challenge(3, {})
    assert champion.best_version() == LATEST
    champion.challenge(4, {"return": np.array([-5.0, -6, -4])})
    champion.observe(4, {"return": 2.9})
    assert champion.best_version() == 3
    champion.observe(5, {"return": 4})
    assert champion.best_version() == LATEST


def test_a_collapse_between_evaluations_keeps_the_peak_which_is_evaluated_next():
    assert after_training(0, 50, 100, 90).best_version() == LATEST
    assert after_training(100, 103, 98).best_version() == LATEST
    for gain, best in (0.5, 3), (-9, 1):
        champion = after_training(0, 50, 100, 20)
        champion.challenge(1, {})
        assert champion.best_version() == champion.challenger(newest=5) == 3
        champion.challenge(3, {"return": gain + np.array([-1.0, 0, 1])})
        assert (champion.best_version(), champion.challenger(newest=6)) == (best, 6)


def test_one_team_losing_to_the_other_is_no_collapse():
    champion = Champion(version=1)
    for version, lead in enumerate([0, 5, 10, -10], 1):
        champion.observe(version, {"return": -abs(lead), "return/a": lead, "return/b": -lead})
    loss = np.array([-5.0, -6, -4])
    champion.challenge(5, {"return": loss, "return/a": 3 * loss, "return/b": -loss})
    assert champion.best_version() == LATEST

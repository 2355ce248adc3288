import math

import numpy as np
import pytest

from harness import config_of
from volley.alphazero.rating.book import Entry, best_version
from volley.alphazero.rating.elo import Rating, Score, fit
from volley.alphazero.rating.games import _OUTCOME, GAMES, Outcome, RatingGames, rating_job
from volley.alphazero.rating.ladder import LADDERS
from volley.alphazero.rating.rater import Rater
from volley.nets.stub import StubModel
from volley.plugin import LATEST, YIELD

CONFIG = config_of()
LADDER = {10: 1000.0, 100: 1300.0}


def test_three_wins_in_four_are_191_elo_above_the_opponent():
    scores = [Score(1, 0, 100, 7500, 10_000), Score(2, 1, 0, 7500, 10_000)]
    first, second = fit({1: 1000, 2: 100_000}, scores, LADDER).values()
    assert (first.elo, second.elo) == pytest.approx((1491, 1682), abs=1)
    binomial = 1.96 * 400 / math.log(10) / math.sqrt(10_000 * 0.75 * 0.25)
    assert first.high - first.elo == pytest.approx(binomial, rel=0.01)


def test_a_whitewash_has_a_finite_rating_and_a_wide_interval():
    (rating,) = fit({1: 10}, [Score(1, 0, 10, 0, 16)], LADDER).values()
    assert 0 < rating.elo < 700 and rating.high - rating.low > 400


def simulate(strength, versions):
    """A run that adds 10,000 rows and 3 seconds with each version, against dice."""
    rater, rng, spent, truth = Rater(CONFIG), np.random.default_rng(0), 0, {}
    for version in range(1, versions + 1):
        truth[version] = strength(version)
        rater.published(Entry(version=version, rows=10_000 * version, seconds=3 * version))
        for job in rater.jobs():
            assert set(job.versions) <= {version, *rater.spared()} and not rater.jobs()
            ours, *others = (truth[number] for number in job.versions)
            theirs = others[0] if others else LADDERS["amazons6"][int(job.details)]
            wins = rng.binomial(GAMES, 1 / (1 + 10 ** ((theirs - ours) / 400)))
            rater.job_done(_OUTCOME.pack(wins, 20_000, 0.1))
            spent += 20_000
    return rater, spent


def test_ratings_follow_a_run_past_the_ladder_within_their_share():
    top = max(LADDERS["amazons6"].values()) + 400
    rater, spent = simulate(lambda version: top + 150 * math.log(version / 1000), 1000)
    figures = rater.statistics()
    assert figures["elo_low"] < top < figures["elo_high"] < figures["elo_low"] + 250
    self_play = 1000 * 10_000 * (16 + 4 * 0.6 / 0.4)
    assert 0.015 < spent / self_play <= 0.03
    assert rater.best() == LATEST and len(rater.spared()) < 15

    resumed = Rater(CONFIG)
    resumed.restore(rater.state())
    assert resumed.statistics() == figures


def test_the_best_is_an_earlier_version_only_after_a_clear_fall():
    rater, _ = simulate(lambda version: 1300 if version < 100 else 900, 400)
    assert 0 < rater.best() < 100 and rater.best() in rater.spared()
    assert best_version({1: Rating(1100, 1000, 1200), 2: Rating(1000, 950, 1050)}) == LATEST


def test_a_job_whose_weights_are_gone_is_not_issued_again():
    rater = Rater(CONFIG)
    rater.published(Entry(version=1, rows=100, seconds=1))
    assert rater.jobs()
    rater.job_done(None)
    assert not rater.jobs()
    rater.published(Entry(version=2, rows=101, seconds=2))
    assert rater.jobs()[0].versions == [2]


@pytest.mark.parametrize(("opponent", "rung", "wins"), [(0, 3000, range(5)), (8, 0, [GAMES / 2])])
def test_noise_loses_to_the_ladder_and_draws_level_with_itself(opponent, rung, wins):
    games = RatingGames(CONFIG, rating_job(1, version=7, opponent=opponent, rung=rung))
    stub, asked = StubModel(CONFIG.signatures()["net"]), []
    while request := games.request():
        if request is not YIELD:
            asked += [request.version] * len(request.rows)
            games.deliver(stub(request.rows), request.version)
    outcome = Outcome.read(games.result())
    assert outcome.wins in wins
    assert set(asked) == {7, opponent or 7} and outcome.evaluations == len(asked)

"""Accounts for the compute that rating games take, so that they stay within `rating.share`."""

from statistics import fmean
from typing import Self

from pydantic import BaseModel

from volley.algorithms.alphazero.config import Config
from volley.algorithms.alphazero.rating.jobs import Outcome
from volley.algorithms.alphazero.rating.pairing import Pairing
from volley.games.catalog import is_built_in, ladder_of

MIN_JOB_GAMES, MAX_JOB_GAMES = 16, 64
"""A job's games are played together, so a large job takes little longer than a small one."""

_RATING_GAMES_SHARE = 0.3  # This share of the budget ties the champions to the ladder.
# These are the first guesses at what games cost and how fast they go. Real games replace them.
_EVALUATIONS_PER_ACTION, _MAX_USUAL_ACTIONS = 16.0, 300
_JOB_PACE = 0.3
_RATE_SECONDS = 60.0  # The run's speed is an average over about this long.


class RatingBudget(BaseModel):
    """Keeps an account in net evaluations, which self-play pays into. A checkpoint stores it.

    The CPU time of a rung is charged as the evaluations that the run would have made in it.

    Attributes:
        earned: The total that self-play has paid in.
        spent_on_tests: The total cost of champion tests.
        spent_on_ratings: The total cost of rating games.
        evaluations_per_second: The recent speed of self-play.
        job_pace: The speed of a large job, as a share of that.
        game_evaluations: The evaluations in a game between two nets.
        classical_seconds: The CPU time of a rung in a game, for each unit of its budget.
    """

    earned: float = 0
    spent_on_tests: float = 0
    spent_on_ratings: float = 0
    evaluations_per_second: float = 0
    job_pace: float = _JOB_PACE
    game_evaluations: float
    classical_seconds: float

    @classmethod
    def for_new_run(cls, config: Config) -> Self:
        actions = min(config.shape.max_actions, _MAX_USUAL_ACTIONS)
        if not is_built_in(config.game):  # A user's `max_moves` may be far above the usual length.
            actions = min(actions, 1 + int(fmean(map(config.rules.random_game_length, range(4)))))
        return cls(
            game_evaluations=_EVALUATIONS_PER_ACTION * actions,
            classical_seconds=ladder_of(config.game).seconds,
        )

    @property
    def credit(self) -> float:
        return self.earned - self.spent_on_tests - self.spent_on_ratings

    @property
    def rating_income(self) -> float:
        """Returns the part of all that was earned that is meant for rating games, not tests."""
        return _RATING_GAMES_SHARE * self.earned

    @property
    def rating_credit(self) -> float:
        return self.rating_income - self.spent_on_ratings

    def backfill(self, config: Config, *, evaluations: float, seconds: float) -> None:
        """Credits a run from before champions with enough of its past share to choose one."""
        self.earned = config.rating.share * evaluations
        self.evaluations_per_second = evaluations / max(1, seconds)
        credit = min(self.earned, MAX_JOB_GAMES * self.game_evaluations)
        self.spent_on_ratings = max(0, self.rating_income - credit)
        self.spent_on_tests = self.earned - credit - self.spent_on_ratings

    def earn(self, config: Config, *, evaluations: float, seconds: float) -> None:
        """Credits the share of so many self-play evaluations, which took so many seconds."""
        if evaluations >= 0 and seconds > 0:
            self.earned += config.rating.share * evaluations
            weight = min(1, seconds / _RATE_SECONDS) if self.evaluations_per_second else 1
            # The first estimate rests on a few seconds, so a young run forgets faster.
            weight = max(weight, config.rating.share * evaluations / max(self.earned, 1))
            rate = evaluations / seconds
            self.evaluations_per_second += weight * (rate - self.evaluations_per_second)

    def game_cost(self, config: Config, pairing: Pairing) -> float:
        """Returns the expected cost of one game."""
        if pairing.opponent:
            return self.game_evaluations
        rung = self._evaluations_in(config, self.classical_seconds * pairing.rung)
        return self.game_evaluations / 2 + rung

    def charge(self, config: Config, pairing: Pairing, outcome: Outcome, *, test: bool) -> None:
        """Charges for a job, and learns from it what games cost."""
        cost = outcome.evaluations + self._evaluations_in(config, outcome.rung_seconds)
        if test:
            self.spent_on_tests += cost
        else:
            self.spent_on_ratings += cost
        nets = 2 if pairing.opponent else 1
        self.game_evaluations = max(1, outcome.evaluations / outcome.games * 2 / nets)
        if pairing.rung:
            self.classical_seconds = outcome.rung_seconds / outcome.games / pairing.rung

    def time_job(self, outcome: Outcome, seconds: float) -> None:
        """Learns from a large job how fast games go beside self-play."""
        pace = outcome.evaluations / max(1, seconds * self.evaluations_per_second)
        self.job_pace += (min(pace, 1) - self.job_pace) * 2 / 3

    def job_seconds(self, games: int) -> float:
        """Returns how long a large job of games between two nets would take now."""
        return games * self.game_evaluations / max(1, self.job_pace * self.evaluations_per_second)

    def _evaluations_in(self, config: Config, cpu_seconds: float) -> float:
        """Converts CPU time. Self-play runs on the actors' cores, and on a CPU the worker's too."""
        fleet = config.fleet
        on_cpu = fleet.actors and config.device == "cpu"
        cores = max(1, fleet.actors, fleet.worker_threads if on_cpu else 0)
        return cpu_seconds * self.evaluations_per_second / cores

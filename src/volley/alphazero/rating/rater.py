"""The learner's side of rating: issues one job at a time, within `rating.share`."""

import secrets
from typing import Any

from volley.alphazero.config import Config
from volley.alphazero.rating.book import Book, Entry, Pairing, best_version
from volley.alphazero.rating.elo import Rating
from volley.alphazero.rating.games import Outcome, rating_job
from volley.alphazero.rating.ladder import LADDERS
from volley.wire.messages import Job


class Rater:
    """A job runs up two debts, in evaluations and in the actors' seconds. Self-play pays them off
    at the share, and the next job waits until both are paid."""

    def __init__(self, config: Config) -> None:
        self._config, self._ladder = config, LADDERS.get(config.game, {})
        self._book = Book()
        self._ratings: dict[int, Rating] = {}
        self._newest: Entry | None = None
        self._playing: Pairing | None = None
        self._owed_evaluations = self._owed_seconds = 0.0
        self._lost: set[int] = set()

    def published(self, newest: Entry) -> None:
        config, search, before = self._config, self._config.search, self._newest or newest
        share, actors = config.rating.share, max(1, config.fleet.actors)
        per_row = search.simulations + search.fast_simulations * (1 / search.full_share - 1)
        self._owed_evaluations -= share * per_row * (newest.rows - before.rows)
        self._owed_seconds -= share * actors * (newest.seconds - before.seconds)
        self._newest = newest

    def jobs(self) -> list[Job]:
        wanted = self._ladder and self._config.rating.share and self._config.fleet.training
        owes = self._owed_evaluations > 0 or self._owed_seconds > 0
        if not wanted or owes or self._playing or self._newest is None:
            return []
        estimate = self._ratings[max(self._ratings)].elo if self._ratings else 0
        self._playing = self._book.pair(self._newest, estimate, self._ladder, lost=self._lost)
        # At random, so that no result meant for an earlier learner's job can pass for this one's.
        number = secrets.randbits(62)
        return [rating_job(number, **self._playing._asdict())] if self._playing else []

    def job_done(self, result: bytes | None) -> None:
        assert self._playing is not None
        if result is None:  # the weights of one of the two are gone
            self._lost.add(self._playing.opponent or self._playing.version)
        else:
            outcome = Outcome.read(result)
            self._owed_evaluations, self._owed_seconds = outcome.evaluations, outcome.seconds
            self._book.enter(self._playing, outcome.wins)
            self._ratings = self._book.ratings(self._ladder)
        self._playing = None

    def best(self) -> int:
        return best_version(self._ratings)

    def spared(self) -> set[int]:
        """The references, the last rated, and the one that would be best if the run fell back."""
        entries = [*self._book.references(), *self._book.entries[-1:]]
        surest = sorted(self._ratings, key=lambda version: self._ratings[version].low)[-1:]
        return {*surest, *(entry.version for entry in entries)}

    def statistics(self) -> dict[str, float]:
        if not self._ratings:
            return {}
        elo, low, high = self._ratings[max(self._ratings)]
        return {"elo": elo, "elo_low": low, "elo_high": high}

    def state(self) -> dict[str, Any]:
        return self._book.model_dump(mode="json")

    def restore(self, state: dict[str, Any]) -> None:
        self._book = Book.model_validate(state)
        self._ratings = self._book.ratings(self._ladder)

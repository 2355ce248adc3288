"""One rating job: a few games of a version against a rung or another version, played together."""

import struct
import time
from collections.abc import Generator
from typing import NamedTuple, Self

from volley import engine
from volley.alphazero.config import MODEL, Config
from volley.alphazero.rating.ladder import SIMULATIONS
from volley.alphazero.search import thinker
from volley.amazons.match import Game, opened_game
from volley.amazons.players import Budget, classical_player
from volley.amazons.position import Move
from volley.plugin import YIELD, Array, Request
from volley.wire.messages import Job

GAMES = 16
_OUTCOME = struct.Struct("<IQd")
_SLICE_SECONDS = 0.004  # of `classical`, before self-play gets its turn


def rating_job(number: int, *, version: int, opponent: int, rung: int) -> Job:
    versions = [version, opponent] if opponent else [version]
    return Job(id=number, kind="rating", seed=number, versions=versions, details=b"%d" % rung)


class Outcome(NamedTuple):
    """The version's wins, and what the games cost."""

    wins: int
    evaluations: int
    seconds: float

    @classmethod
    def read(cls, result: bytes) -> Self:
        if len(result) == _OUTCOME.size:
            outcome = cls(*_OUTCOME.unpack(result))
            if outcome.wins <= GAMES and 0 <= outcome.seconds < 1e6:
                return outcome
        raise ValueError("it is not the outcome of rating games")


class RatingGames:
    def __init__(self, config: Config, job: Job) -> None:
        self._config, self._job = config, job
        self._rules = engine.game(config.game)
        self._search = thinker(config, SIMULATIONS)
        self._classical = classical_player(self._rules.size, Budget(count=int(job.details)))
        self._wins = self._evaluations = 0
        self._seconds = self._resumed = 0.0
        self._requests = self._play()

    def request(self) -> Request | None:
        self._resumed = time.thread_time()
        request = next(self._requests, None)
        self._seconds += time.thread_time() - self._resumed
        return request

    def deliver(self, outputs: Array, version: int) -> None:
        self._evaluations += len(outputs)
        self._search.absorb(outputs)

    def result(self) -> bytes:
        return _OUTCOME.pack(self._wins, self._evaluations, self._seconds)

    def _play(self) -> Generator[Request, None, None]:
        games = [opened_game(self._rules.size, self._job.seed, n) for n in range(GAMES)]
        while not all(game.position.lost for game in games):
            for side in (0, 1):
                waiting = [g for g in games if g.to_move == side and not g.position.lost]
                if side < len(self._job.versions):
                    yield from self._net_moves(waiting, self._job.versions[side])
                else:
                    yield from self._classical_moves(waiting)
        self._wins = sum(game.to_move for game in games)

    def _net_moves(self, games: list[Game], version: int) -> Generator[Request, None, None]:
        unsolved, solves = [], self._config.search.exact_endgame
        for game in games:
            if solves and (move := self._rules.endgame_move(game.position.board)):
                game.play(Move(*move))
            else:
                unsolved.append(game)
        self._search.begin([game.position.board for game in unsolved], 0)
        while len(rows := self._search.gather()):
            yield Request(MODEL, rows, version)
        for index, game in enumerate(unsolved):
            game.play(Move(*self._search.actions(index)))

    def _classical_moves(self, games: list[Game]) -> Generator[Request, None, None]:
        for game in games:
            game.play(*self._classical.moves([game.turn()]))
            if time.thread_time() - self._resumed > _SLICE_SECONDS:
                yield YIELD

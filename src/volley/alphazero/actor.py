"""Self-play. Python runs once for each batch; the games and their trees are in C++."""

from volley.alphazero.config import MODEL, Config
from volley.alphazero.experience import sample_dtype
from volley.alphazero.search import self_play
from volley.plugin import Array, Experience, Group, JobRun, Request
from volley.wire.messages import Job


class SelfPlay:
    def __init__(self, config: Config, seed: int) -> None:
        self._games = self_play(config, seed)
        self._sample_bytes = sample_dtype(config.game).itemsize

    @property
    def steps(self) -> int:
        return int(self._games.simulations)

    def steer(self, games: int, directive: bytes) -> None:
        self._games.set_games(games)

    def request(self) -> Request | None:
        rows = self._games.gather()
        return Request(MODEL, rows) if len(rows) else None

    def deliver(self, outputs: Array, version: int) -> None:
        self._games.absorb(outputs)

    def collect(self) -> Experience | None:
        games = self._games.finished
        if not games:
            return None
        samples = self._games.take_samples()
        parts = (samples, self._games.take_records())
        return Experience(games, len(samples) // self._sample_bytes, parts)


def group(config: Config, seed: int) -> Group:
    return SelfPlay(config, seed)


def job(config: Config, job: Job) -> JobRun:
    from volley.alphazero.rating.games import RatingGames  # most of a fleet's actors never get one

    return RatingGames(config, job)

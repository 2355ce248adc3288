"""What the learner and the actors must agree on: seeds, and how many games each one plays."""

import hashlib

_SECONDS_IN_FLIGHT = 0.008  # of a worker's time, for each game's one request
_FEWEST_GAMES = 64  # for each thread of a worker
_MOST_GAMES = 16_384
_MOST_GAMES_EACH = 768  # keeps an actor's trees within some tens of megabytes


def stream_seed(run_seed: int, actor: int, group: int) -> int:
    """A seed for one group of one start of an actor, unrelated to every other."""
    digest = hashlib.blake2b(f"{run_seed}/{actor}/{group}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def games_each(*, wanted: int, worker_rate: float, threads: int, actors: int) -> int:
    """An actor's share of the games in flight. With `wanted` 0 they follow the workers' speed.

    Too few starve the workers. Too many make every game slow, and so its weights stale.
    """
    actors = max(1, actors)
    if wanted:
        return max(1, wanted // actors)
    budget = max(_FEWEST_GAMES * threads, min(_MOST_GAMES, int(worker_rate * _SECONDS_IN_FLIGHT)))
    return min(_MOST_GAMES_EACH, max(2, budget // actors))

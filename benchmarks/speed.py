"""Measures the engine's parts on one core, and how a fleet's speed and memory grow.

python benchmarks/speed.py engine      classical and the search; `kernels.py` has the net
python benchmarks/speed.py actors      from 1 to 32 actors, on the stub
python benchmarks/speed.py window      the learner with its default replay window, and ten times it
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil

from volley.algorithms.alphazero import actor
from volley.algorithms.alphazero.config import MODEL, Config
from volley.algorithms.alphazero.learner import AlphaZeroLearner
from volley.bench.baselines import measure_search
from volley.bench.measurement import measure, scratch_run
from volley.config.recipe import read_recipe
from volley.config.settings import Settings
from volley.games.amazons.game import amazons
from volley.games.amazons.position import Move, rules
from volley.games.match import opened_game
from volley.inference.backends.stub import StubModel
from volley.plugin import Learner

SECONDS = 1.5


def config_of(size: int, settings: Settings | None = None) -> Config:
    alone = {"device": "cpu", "fleet.learner_threads": 1}
    with scratch_run(read_recipe(f"amazons{size}", alone | (settings or {}))) as run:
        assert isinstance(run.config, Config)
        return run.config


def classical_rate(size: int) -> float:
    """Returns the evaluations for each CPU-second of whole games, search and endgame included."""
    search, evaluated, started = rules(size).Classical(), 0, time.process_time()
    for number in range(0, 8, 2):
        game = opened_game(amazons(size), 0, number)
        while not game.over:
            game.play(Move(*search.choose(game.position.board, 30_000, 1e9, number)))
            evaluated += search.evaluated
    return evaluated / (time.process_time() - started)


def filled_learner(config: Config, rows: int) -> Learner:
    """Returns a learner whose buffer repeats a few games, which costs what new ones would."""
    group, stub = actor.SelfPlay(config, 0), StubModel(config.signatures()[MODEL])
    group.set_workload(64, b"")
    group.set_workload(0, b"")
    while request := group.request():
        group.deliver(stub(request.rows), 1)
    games, learner = group.collect(), AlphaZeroLearner(config)
    assert games is not None
    for total in range(games.rows, rows + games.rows, games.rows):
        learner.add_experience(games, total)
    return learner


def training_rate(config: Config, learner: Learner, steps: int = 60) -> float:
    learner.train_step(0)
    started = time.process_time()
    for _ in range(steps):
        learner.train_step(0)
    return steps * config.train.batch_size / (time.process_time() - started)


def engine() -> None:
    for size in (8, 10):
        config = config_of(size)
        rates = {
            "classical": classical_rate(size),
            "search": measure_search(config, SECONDS, 1).simulations_per_cpu_second,
        }
        print(f"{size}x{size}, per CPU-second:", {name: round(r) for name, r in rates.items()})


def actors() -> None:
    for count in (1, 2, 4, 8, 16, 32):
        point = measure(read_recipe("amazons8", {"device": "stub", "fleet.actors": count}), 3)
        memory = {role: round(megabytes) for role, megabytes in point.rss_mb.items()}
        print(f"{count} actors: {point.evaluations_per_second:,.0f} a second; MB: {memory}")


def _one_window(times: int) -> str:
    rows = times * config_of(8).replay.max_window
    config = config_of(8, {"replay.window": rows, "replay.max_window": rows})
    learner = filled_learner(config, rows)
    rate = training_rate(config, learner, 150)
    megabytes = psutil.Process().memory_info().rss >> 20
    return f"{rows:,} rows: {rate:,.0f} samples per CPU-second, {megabytes} MB"


def window() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print(*pool.map(_one_window, (1, 10)), sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (engine, actors, window)}
    if len(sys.argv) != 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]]()

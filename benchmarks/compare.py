"""Compares settings at equal CPU time: trains a run for each, and plays it against a reference.

    python benchmarks/compare.py amazons8 --seconds 150 --out runs/compare \\
        base: wide:net.channels=48 "deep:net.blocks=4 train.batch_size=256"

The first variant is the reference, unless --against names a player. Each run is one process on one
thread and is timed by its own CPU time, so the machine need not be idle. A run that already exists
under --out is not trained again.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from volley import machine
from volley.alphazero.player import entrant
from volley.amazons.match import interval, play_match
from volley.config.recipe import parse_assignments, read_recipe
from volley.fleet.opening import open_run
from volley.fleet.solo import Solo
from volley.fleet.status import read_status
from volley.store.run import RunFolder


def train(preset: str, assignments: list[str], run: Path, seconds: float) -> None:
    if run.exists():
        return
    alone = {"device": "cpu", "fleet.actors": 0, "fleet.learner_threads": 1}
    recipe = read_recipe(preset, alone | parse_assignments(assignments))
    opened = open_run(recipe, run, minutes=seconds / 60)
    solo = Solo(opened.folder, opened.config, time.process_time)
    while solo.trainer.progress.seconds < seconds:
        solo.turn()
    solo.finish()


def score(run: Path, simulations: int, opponent: str, games: int) -> str:
    player = entrant(f"{run}:{simulations}")
    size = player.size
    assert size is not None
    sides = (player.on(size), entrant(opponent).on(size))
    wins, _ = play_match(sides, size=size, games=games, seed=0, threads=1)
    low, high = interval(wins, games)
    verdict = "better" if low > 0.5 else "worse" if high < 0.5 else "not shown"
    trained = read_status(RunFolder(run)).games
    return f"| {run.name} | {trained:,} | {wins} of {games} | {low:.0%} to {high:.0%} | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("preset")
    parser.add_argument("variants", nargs="+", metavar="NAME:KEY=VALUE...")
    parser.add_argument("--seconds", type=float, default=300, help="CPU-seconds for each run")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--simulations", type=int, default=50, help="for each run in its match")
    parser.add_argument("--against", metavar="PLAYER")
    parser.add_argument("--out", type=Path, default=Path("runs/compare"))
    parser.add_argument("--jobs", type=int, default=machine.cores())
    args = parser.parse_args()

    pieces = (variant.partition(":") for variant in args.variants)
    variants = {args.out / name: assignments.split() for name, _, assignments in pieces}
    runs = list(variants)
    opponent = args.against or f"{runs.pop(0)}:{args.simulations}"
    with ProcessPoolExecutor(args.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        for training in [
            pool.submit(train, args.preset, assignments, run, args.seconds)
            for run, assignments in variants.items()
        ]:
            training.result()
        print(f"| run | games trained | wins against {opponent} | 95% interval | verdict |")
        print("|---|---|---|---|---|")
        for match in [pool.submit(score, r, args.simulations, opponent, args.games) for r in runs]:
            print(match.result(), flush=True)


if __name__ == "__main__":
    main()

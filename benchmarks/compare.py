"""Compares settings at equal CPU time: trains a run for each, and plays each against one opponent.

Whole variants, each NAME:SETTINGS:

    python benchmarks/compare.py amazons8 --against classical:30000 base: wide:net.channels=48

Or, with --factors, up to eleven changes at once, each OFF/ON:

    python benchmarks/compare.py amazons8 --against classical:30000 --factors \\
        search.reuse_tree=false/search.reuse_tree=true net.blocks=2/net.blocks=4

That trains twelve runs on a Plackett-Burman design: each change is on in six and off in six, and
balanced against every other. So every run and every game counts towards every change.

A run is one process on one thread and is timed by its own CPU time, so the machine need not be
idle. A run that already exists under --out is not trained again.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from time import process_time

from volley import machine
from volley.algorithms.alphazero.trained import RUNS
from volley.config.recipe import parse_assignments, read_recipe
from volley.games.elo import wilson_interval
from volley.games.match import opened_game, play_match
from volley.games.player_spec import parse_player
from volley.runners.serial import SerialRunner
from volley.store.run import RunFolder
from volley.telemetry.status import read_status
from volley.training.open_run import open_run

_GENERATOR = [1, 1, 0, 1, 1, 1, 0, 0, 0, 1, 0]
DESIGN = [[_GENERATOR[(column - row) % 11] for column in range(11)] for row in range(11)] + [
    [0] * 11
]


def train(preset: str, assignments: str, run: Path, seconds: float) -> None:
    alone = {
        "device": "cpu",
        "fleet.actors": 0,
        "fleet.learner_threads": 1,
        "fleet.backend": "native-int16",
        "rating.share": 0.0,
    }
    recipe = read_recipe(preset, alone | parse_assignments(assignments.split()))
    opened = open_run(recipe, run, minutes=seconds / 60)
    runner = SerialRunner(opened.folder, opened.config, process_time)
    while runner.trainer.progress.seconds < seconds:
        runner.step()
    runner.stop()


def trial(args: argparse.Namespace, name: str, assignments: str) -> float:
    """Trains one run, prints its row, and returns its wins."""
    run = args.out / name
    if not run.exists():
        train(args.preset, assignments, run, args.seconds)
    player = parse_player(f"{run}:{args.simulations}", RUNS)
    assert player.rules is not None
    sides = player.factory(player.rules), parse_player(args.against, RUNS).factory(player.rules)
    won, lost = play_match(
        sides, partial(opened_game, player.rules, 0), games=args.games, threads=1
    )
    wins: float = (args.games + won - lost) / 2  # A draw counts as half a win.
    low, high = wilson_interval(wins, args.games)
    trained = read_status(RunFolder(run)).games
    print(
        f"| {name} | {trained:,} | {wins:g} of {args.games} | {low:.0%} to {high:.0%} |", flush=True
    )
    return wins


def print_effects(factors: list[str], wins: list[float], games: int) -> None:
    """Prints each factor's effect. Its interval covers the luck of matches, not of the seeds."""
    per_logit = 400 / math.log(10)
    records = [(won + 0.5, games - won + 0.5) for won in wins]
    ratings = [per_logit * math.log(won / lost) for won, lost in records]
    margin = 1.96 * per_logit * math.sqrt(sum(1 / won + 1 / lost for won, lost in records)) / 6
    print(f"\n| off/on | Elo, ±{margin:.0f} | verdict |\n|---|---|---|")
    for column, factor in enumerate(factors):
        effect = (
            sum(elo if row[column] else -elo for elo, row in zip(ratings, DESIGN, strict=True)) / 6
        )
        verdict = "better" if effect > margin else "worse" if effect < -margin else "not shown"
        print(f"| {factor} | {effect:+.0f} | {verdict} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("preset")
    parser.add_argument("variants", nargs="+")
    parser.add_argument("--factors", action="store_true")
    parser.add_argument("--against", metavar="PLAYER", default="classical:30000")
    parser.add_argument("--seconds", type=float, default=300, help="CPU-seconds for each run")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--simulations", type=int, default=100, help="for each run in its match")
    parser.add_argument("--out", type=Path, default=Path("runs/compare"))
    parser.add_argument("--jobs", type=int, default=machine.cores())
    args = parser.parse_intermixed_args()

    if not args.factors:
        variants = {name: rest for name, _, rest in (v.partition(":") for v in args.variants)}
    elif len(args.variants) > 11 or any(factor.count("/") != 1 for factor in args.variants):
        parser.error("--factors takes up to eleven changes, each written OFF/ON")
    else:
        levels = [factor.split("/") for factor in args.variants]
        variants = {
            f"run{seed}": f"seed={seed} "
            + " ".join(f[on] for f, on in zip(levels, row, strict=False))
            for seed, row in enumerate(DESIGN)
        }
    print(f"| run | games trained | wins against {args.against} | 95% interval |")
    print("|---|---|---|---|", flush=True)
    with ProcessPoolExecutor(args.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        wins = list(pool.map(trial, [args] * len(variants), variants, variants.values()))
    if args.factors:
        print_effects(args.variants, wins, args.games)


if __name__ == "__main__":
    main()

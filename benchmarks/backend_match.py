"""Plays a run's net on one back end against the same net in fp32, to show what rounding costs.

python benchmarks/backend_match.py runs/amazons8 onnx-int8 --games 400
"""

import argparse
from functools import partial

import numpy as np
import torch

from volley import machine
from volley.algorithms.alphazero.model import PolicyValueModel
from volley.algorithms.alphazero.player import MctsPlayer
from volley.algorithms.alphazero.trained import load_version
from volley.games.elo import wilson_interval
from volley.games.match import opened_game, play_match
from volley.inference.backends import cpu
from volley.inference.backends.race import within_tolerance
from volley.store.weights import find_weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("backend", choices=cpu.BACKENDS)
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--simulations", type=int, default=16)
    args = parser.parse_args()

    torch.set_num_threads(1)
    config, weights = load_version(*find_weights(args.run))
    model, simulations = PolicyValueModel(config), args.simulations
    rounded, exact = cpu.BACKENDS[args.backend](model, weights), model.native(weights)
    assert rounded and exact
    players = (
        partial(MctsPlayer, config, lambda rows: rounded(rows).astype(np.float16), simulations),
        partial(MctsPlayer, config, exact, simulations),
    )
    wins, _ = play_match(
        players, partial(opened_game, config.rules, 0), games=args.games, threads=machine.cores()
    )
    low, high = wilson_interval(wins, args.games)
    rows = model.examples(256)
    agrees = within_tolerance(rounded(rows), exact(rows).astype(np.float32), model.tolerance)
    print(f"{args.backend} won {wins} of {args.games} ({low:.0%} to {high:.0%}).")
    print(f"The worker's check of its outputs {'passes' if agrees else 'fails'}.")


if __name__ == "__main__":
    main()

"""Real nets, trained through the real fleet."""

import random
import signal

import numpy as np
import pytest

from harness import volley, volley_json
from volley import engine
from volley.algorithms.alphazero.config import MODEL
from volley.algorithms.alphazero.native import native_net
from volley.store.run import RunFolder
from volley.store.weights import WeightStore

LINES = [
    {(row + dy * k) * 4 + column + dx * k for k in range(3)}
    for row in range(4)
    for column in range(4)
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1))
    if row + 2 * dy < 4 and 0 <= column + 2 * dx < 4
]
SMALL = ["--set", "net.channels=16", "--set", "net.blocks=1", "--set", "train.batch_size=32"]


def wins_in_one():
    """Positions of the toy game where the mover has a winning square, with those squares."""
    game, rng, puzzles = engine.game("toy"), random.Random(0), []
    while len(puzzles) < 300:
        board, squares = game.start(), rng.sample(range(16), 4)
        for square in squares:
            board = game.play(board, square)
        own = set(squares[::2])
        if winning := {s for s in game.legal(board) if own | {s} in LINES}:
            puzzles.append((board, winning))
    return puzzles


def test_a_net_learns_a_toy_game_through_the_fleet(train):
    settings = ["--set", "game=toy", "--set", "search.random_moves=4", "--set", "net.block=full"]
    fleet = train(
        "--device", "cpu", "--dispatchers", 1, *SMALL, *settings, "--set", "fleet.games=64"
    )
    fleet.status_when(lambda status: status.train_steps >= 1500)
    fleet.process.terminate()
    assert fleet.exit_code() == 0

    game, store, puzzles = engine.game("toy"), WeightStore(fleet.run), wins_in_one()
    rows = np.stack([game.encode(board) for board, _ in puzzles])

    def skill(version):
        outputs = native_net(fleet.run.config(), fleet.run.load_weights(version)[MODEL])(rows)
        taken = [
            max(game.legal(board), key=output.__getitem__) in winning
            for (board, winning), output in zip(puzzles, outputs, strict=True)
        ]
        return np.mean(taken), outputs[:, -1].mean()

    (taken_before, value_before), (taken, value) = skill(1), skill(max(store.versions()))
    assert taken_before < 0.3 and abs(value_before) < 0.3
    assert taken > 0.6 and value > 0.5


@pytest.mark.slow
def test_a_run_plays_matches_and_seeds_a_larger_run(train, tmp_path):
    alone = ["--device", "cpu", "--actors", 0, "--set", "fleet.backend=native", *SMALL]
    first = train(*alone)
    first.status_when(lambda status: status.train_steps >= 20)
    first.process.send_signal(signal.SIGINT)
    assert first.exit_code() == 0
    before = volley_json("status", first.run)

    assert (
        sum(volley_json("match", f"{first.run}@1:8", f"{first.run}@best:5ms", "--games", 2)["wins"])
        == 2
    )
    for arguments, cause in (
        ([f"{first.run}@999:8", "random"], "has no version 999"),
        ([f"{first.run}:8", "random", "--size", 8], "plays on 6x6, not 8x8"),
    ):
        assert cause in volley("match", *arguments).stderr
    refused = volley("train", "amazons8", "--run", tmp_path / "other", "--from", first.run)
    assert refused.returncode == 2 and "plays amazons6" in refused.stderr
    assert not (tmp_path / "other").exists()

    second = train(
        *alone, "--from", first.run, "--set", "net.channels=32", folder=tmp_path / "grown"
    )
    status = second.status_when(lambda status: status.weights_version >= 1)
    assert status.rows >= before["rows"] > 0
    rows = engine.game("amazons6").encode(engine.game("amazons6").start())[None]
    outputs = [
        native_net(run.config(), run.load_weights(version)[MODEL])(rows)
        for run, version in (
            (first.run, before["weights_version"]),
            (RunFolder(tmp_path / "grown"), 1),
        )
    ]
    np.testing.assert_allclose(*outputs, atol=2e-3)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_real_6x6_game_is_learned(launch, tmp_path):
    fleet = launch("train", "amazons6", "--run", tmp_path / "run", "--device", "cpu")
    for steps in range(250, 2501, 250):
        fleet.status_when(lambda status, steps=steps: status.train_steps >= steps)
    fleet.process.terminate()
    assert fleet.exit_code() == 0
    for opponent, least in (f"{fleet.run}@1:32", 180), ("greedy", 160):
        wins = volley_json("match", f"{fleet.run}:32", opponent, "--games", 200)["wins"]
        assert wins[0] >= least, opponent

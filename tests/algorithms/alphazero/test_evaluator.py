"""Checks a timed player's net on several threads and on a GPU."""

import numpy as np
import pytest

import volley
from sample_games import load_run, untrained_run
from simulated_cuda import simulated_cuda
from volley.algorithms.alphazero import evaluator
from volley.algorithms.alphazero.native import native_net
from volley.errors import BadInput
from volley.games.amazons.game import amazons
from volley.games.amazons.position import rules
from volley.games.match import opened_game


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return str(untrained_run(tmp_path_factory.mktemp("timed") / "run"))


def some_rows(count):
    boards = (opened_game(amazons(6), seed, 0).position.board for seed in range(count))
    return np.stack([rules(6).encode(board) for board in boards])


@pytest.mark.parametrize("count", [1, 25, 71, 72])
def test_several_threads_give_the_replies_of_one(run, count):
    rows, threaded = some_rows(count), evaluator.load_evaluator(*load_run(run), 3, "cpu")
    expected = native_net(*load_run(run))(rows)
    np.testing.assert_allclose(threaded.evaluate(rows), expected, atol=1e-3)


def test_auto_falls_back_to_the_cpu_but_a_gpu_that_was_asked_for_does_not(run, monkeypatch, caplog):
    def broken(asked):
        raise BadInput("the GPU cannot be used")

    monkeypatch.setattr(evaluator, "find_device", broken)
    assert volley.load_player(run, "2ms", threads=2).move()
    assert "plays on the CPU" in caplog.text
    with pytest.raises(BadInput, match="GPU"):
        volley.load_player(run, "2ms", device="cuda")


def test_a_gpu_gives_the_replies_of_the_cpu(run, monkeypatch):
    monkeypatch.setattr(evaluator, "find_device", str)
    monkeypatch.setattr(evaluator, "_GPU_BATCH", 32)
    with simulated_cuda("GTX 1660", (7, 5)):
        replies = evaluator.load_evaluator(*load_run(run), None, "cuda").evaluate(some_rows(40))
    np.testing.assert_allclose(replies, native_net(*load_run(run))(some_rows(40)), atol=0.1)

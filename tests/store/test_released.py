"""`format1/` is a run folder as the first release wrote it. It must never be made again."""

import shutil
from pathlib import Path

import pytest

from volley.alphazero.report import evaluate
from volley.config.recipe import read_recipe
from volley.fleet.opening import open_run
from volley.fleet.solo import Solo
from volley.fleet.status import read_status
from volley.store.metrics import read_metrics
from volley.store.run import RunFolder
from volley.store.weights import WeightsShelf, find_weights


@pytest.fixture
def run(tmp_path):
    return RunFolder(shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "run"))


def test_a_released_run_opens_and_is_rated_by_games_played_now(run):
    status = read_status(run)
    assert (status.games, status.rows, status.train_steps, status.evaluations) == (4, 82, 10, 2093)
    assert find_weights(f"{run}@best") == (run, 2)
    figures = evaluate(run, 2, named=False, games=16, seed=0).figures
    assert (figures["version"], figures["games"], figures["history"]) == (2, 16, [])
    assert figures["elo_low"] < figures["elo"] < figures["ladder"]["classical:3000"]


def test_a_released_run_resumes_whole_and_gets_ratings(run):
    lines = list(read_metrics(run / "metrics.jsonl"))
    opened = open_run(read_recipe("amazons6", {}), run.path)

    solo = Solo(run, opened.config)
    assert solo.trainer.progress.train_steps == 10
    assert solo.trainer.learner.statistics()["replay_rows"] == 82
    while "elo" not in solo.trainer.learner.statistics():
        solo.turn()
    solo.finish()
    assert list(read_metrics(run / "metrics.jsonl"))[: len(lines)] == lines
    recorded = evaluate(run, 4, named=False, games=0, seed=0)
    assert recorded.figures["elo"] == round(read_status(run).statistics["elo"])
    assert "Version 3 has Elo" in recorded.text


def test_damaged_weights_are_not_handed_to_a_worker(run, caplog):
    path = WeightsShelf(run).versions()[1]
    assert WeightsShelf(run).get(1) == path.read_bytes()
    path.write_bytes(path.read_bytes()[:-9])
    assert WeightsShelf(run).get(1) is None and f"{path} is damaged" in caplog.text

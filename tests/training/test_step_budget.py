"""`--steps`: where a run ends, and the schedules that follow it."""

import os

import pytest

from toy_envs import SMALL
from volley.config.recipe import read_recipe
from volley.store.run import RunFolder
from volley.training.open_run import open_run

TINY = [f"--set={key}={value}" for key, value in (SMALL | {"ppo.solo_steps": 10**6}).items()]
ROLLOUT = SMALL["fleet.games"] * SMALL["ppo.rollout_steps"]
FINAL_RATE = 0.01 * 0.02  # of the preset


@pytest.fixture
def train(volley, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("fcntl.flock", lambda *_: None)  # as if each start were a new process
    return lambda *flags: volley("train", *flags, "--actors=0", "--run", tmp_path / "run", "--json")


def test_steps_count_over_all_starts_and_the_rate_falls_to_its_floor_there(train):
    first = train("spread", "--device=cpu", *TINY, "--steps", 100)
    assert 100 <= first["rows"] < 100 + ROLLOUT
    assert first["learning_rate"] == pytest.approx(FINAL_RATE)
    assert train("spread", "--steps", 100) == first
    second = train("spread", "--steps", 300)
    assert 300 <= second["rows"] < 300 + ROLLOUT
    assert second["learning_rate"] == pytest.approx(FINAL_RATE)


def test_each_seed_gets_the_steps_in_games_where_there_is_no_env(train, volley, tmp_path):
    flags = "amazons6", "--device=stub", "--set=fleet.games=4", "--seeds=1,2", "--steps=6"
    runs = train(*flags)["runs"]
    assert [6 <= run["games"] < 6 + 4 for run in runs] == [True, True]
    assert train(*flags)["runs"] == runs
    assert volley("resume", tmp_path / "run/seed-1", "--steps=12", "--json")["games"] >= 12


def test_a_run_keeps_its_budget_until_that_is_spent(tmp_path, train):
    def budget_on_opening(steps):
        recipe = read_recipe("amazons6", {"device": "stub", "fleet.actors": 0, "fleet.games": 4})
        os.close(open_run(recipe, tmp_path / "run", steps=steps).lock)
        return RunFolder(tmp_path / "run").config().step_budget

    assert [budget_on_opening(steps) for steps in (9, None, 5, None)] == [9, 9, 5, 5]
    assert 5 <= train("amazons6")["games"] < 5 + 4
    assert budget_on_opening(None) == 0

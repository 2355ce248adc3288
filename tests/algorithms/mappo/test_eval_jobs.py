"""Greedy evaluation during training: its jobs, its cost, and what it keeps."""

import os
from contextlib import closing

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from harness import config_of
from toy_envs import SMALL
from volley.algorithms.mappo.eval_job import EvalJob, EvalResult, EvalSpec
from volley.algorithms.mappo.eval_scheduler import EvalScheduler, EvalState
from volley.config.recipe import read_recipe
from volley.envs import catalog
from volley.plugin import Job
from volley.runners.serial import SerialRunner
from volley.store.weights import WeightStore
from volley.training.open_run import open_run


class Lever(gymnasium.Env):
    """Pays the number of the action. It draws from numpy's global generator."""

    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, endless=False):
        self.endless = endless

    def reset(self, *, seed=None, options=None):
        return np.random.randint(2), {}

    def step(self, action):
        return 0, float(action), not self.endless, False, {}


LEVER = SMALL | {"env.name": f"{__name__}:Lever", "device": "cpu", "fleet.actors": 0}


def test_a_job_is_greedy_and_bounded_and_leaves_the_global_generator_alone():
    config = config_of(LEVER | {"env.arguments.endless": True, "evaluation.max_steps": 5}, "custom")
    details = EvalSpec(episodes=16).model_dump_json().encode()
    np.random.seed(1)
    task = EvalJob(config, Job(id=1, kind="eval", seed=0, versions=[7, 3], details=details))
    while request := task.request():
        logits = [0, 0.01] if request.version == 7 else [0.01, 0]
        task.deliver(np.tile(np.float32(logits), (len(request.rows), 1)), request.version)
    result = EvalResult.model_validate_json(task.result())
    assert result.returns == [{"return": [5] * 16}, {"return": [0] * 16}]
    assert result.steps == 2 * 16 * 5
    assert np.random.random() == np.random.RandomState(1).random()


def test_training_goes_on_if_an_env_allows_no_copies_for_evaluation(tmp_path, caplog):
    settings = {"env.name": "awkward_envs:Licensed", "env.isolation": "none", "fleet.games": 2}
    settings |= {"env.arguments.path": str(tmp_path), "env.arguments.seats": 2}
    config = config_of(settings, "custom")
    scheduler, training = EvalScheduler(config, EvalState()), {"env_steps": 10**6}
    scheduler.on_published(1, seconds=1, progress=0, training=training)
    [job] = scheduler.take_jobs()
    with closing(catalog.make(config.env, 2, 0)):
        task = EvalJob(config, job)
        assert task.request() is None
    scheduler.job_done(job, task.result())
    scheduler.on_published(2, seconds=2, progress=0.5, training=training)
    assert not scheduler.take_jobs()
    assert "no seat is free" in caplog.text


@pytest.mark.slow
def test_evaluation_leaves_the_simulator_of_a_lone_env_alone(tmp_path):
    settings = {"env.name": "awkward_envs:Licensed", "env.arguments.path": str(tmp_path)}
    config = config_of(settings | {"fleet.games": 1}, "custom")
    details = EvalSpec(episodes=2).model_dump_json().encode()
    with closing(
        EvalJob(config, Job(id=1, kind="eval", seed=0, versions=[1], details=details))
    ) as task:
        assert task.request()
        [seat] = tmp_path.iterdir()
        assert not seat.name.startswith(f"{os.getpid()}-")
    assert not seat.exists()


@pytest.mark.parametrize(("seconds_a_step", "least", "most"), [(0, 4500, 5000), (0.01, 1, 1000)])
def test_evaluation_keeps_to_its_share_of_the_steps_and_of_the_time(seconds_a_step, least, most):
    scheduler, spent = EvalScheduler(config_of(LEVER, "custom"), EvalState()), 0
    for version in range(1, 101):
        training = {"env_steps": 1000 * version, "episode_steps": 10, "return": version}
        scheduler.on_published(version, seconds=version, progress=version / 100, training=training)
        for job in scheduler.take_jobs():
            episodes = EvalSpec.model_validate_json(job.details).episodes
            spent += (steps := 10 * episodes * len(job.versions))
            returns = [{"return": [played] * episodes} for played in job.versions]
            result = EvalResult(returns=returns, steps=steps, seconds=steps * seconds_a_step)
            scheduler.job_done(job, result.model_dump_json().encode())
    assert least <= spent <= most


def test_a_late_collapse_loses_nothing_even_after_resuming_and_pruning(
    tmp_path, evaluate, monkeypatch
):
    monkeypatch.setattr("volley.store.weights.thin_versions", lambda versions, _: {versions[-1]})
    settings = LEVER | {"evaluation.share": 1, "ppo.solo_steps": 2000}

    def start(steps, bias):
        opened = open_run(read_recipe("custom", settings), tmp_path / "run")
        runner = SerialRunner(opened.folder, opened.config)
        learner = runner.trainer.learner
        with torch.no_grad():
            dict(learner.trainer.net.named_parameters())["heads.bias"][1] = bias
        while learner.buffer.steps < steps:
            runner.step()
        runner.stop()
        os.close(opened.lock)
        return runner.trainer.statistics, WeightStore(opened.folder)

    assert start(100, bias=50)[0]["eval_return"] == 1
    start(400, bias=-50)
    statistics, store = start(450, bias=-50)
    assert statistics["return"] < 0.5 and store.best_version()
    assert evaluate(tmp_path / "run", "--episodes", 2)["return"] == 0
    assert evaluate(f"{tmp_path}/run@best", "--episodes", 2)["return"] == 1


def test_opposing_teams_are_scored_against_the_random_player_from_both_sides():
    """Paper wins, draws and loses a third each, and the two players' returns always cancel."""
    settings = {"env.name": "pettingzoo.classic.rps_v2:parallel_env", "env.arguments.max_cycles": 1}
    config, details = config_of(settings, "self-play"), EvalSpec(episodes=192).model_dump_json()
    task = EvalJob(
        config, Job(id=1, kind="eval", seed=0, versions=[2, 1], details=details.encode())
    )
    while request := task.request():
        logits = [0, 1, 0] if request.version == 2 else [1, 0, 0]
        task.deliver(np.tile(np.float32(logits), (len(request.rows), 1)), request.version)
    paper, rock = EvalResult.model_validate_json(task.result()).returns
    assert np.mean(paper["win_rate"]) == pytest.approx(1 / 3, abs=0.1)
    assert paper["return"] == np.subtract(paper["win_rate"], paper["loss_rate"]).tolist()
    assert paper["win_rate"] == rock["draw_rate"]  # Both met the same random moves.

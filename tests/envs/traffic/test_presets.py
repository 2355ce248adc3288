"""The presets, through training, evaluation and fine-tuning."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

import volley
from harness import config_of
from user_envs import untrained_run
from volley.algorithms.mappo.evaluation import evaluation_env
from volley.algorithms.mappo.learner import MappoLearner
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.config.recipe import read_recipe
from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import Episodes, run_episodes
from volley.envs.traffic import parallel_env
from volley.envs.traffic.baseline import RuleBasedDriver
from volley.envs.traffic.evaluation import time_saved
from volley.envs.traffic.sumo.simulator import MERGE_CONFIG
from volley.envs.vector import ACTING
from volley.errors import BadInput
from volley.runners.serial import SerialRunner
from volley.store.weights import find_weights
from volley.training.open_run import open_run

SMALL = {"device": "cpu", "fleet.actors": 0, "ppo.batch_steps": 16, "ppo.rollout_steps": 16}


def trained(source, folder, updates, settings, origin=None):
    opened = open_run(read_recipe(source, settings), folder, origin=origin)
    runner = SerialRunner(opened.folder, opened.config)
    while runner.trainer.progress.train_steps < updates:
        runner.step()
    runner.stop()
    os.close(opened.lock)
    return runner, TrainedPolicy.load(opened.folder, updates + 1)


@pytest.fixture(scope="module")
def coasting(tmp_path_factory):
    """A run of merge whose vehicles drive straight on."""

    def coast(weights):
        weights["heads.weight"][:] = 0

    return untrained_run(
        tmp_path_factory.mktemp("coasting"), "merge", {"seconds": 25}, change=coast
    )


def test_a_policy_takes_its_radio_to_another_road(coasting):
    policy = TrainedPolicy.load(*find_weights(str(coasting)))
    policy.config.env.arguments.update(loss=1, density=10)
    env = evaluation_env(policy, {"env.name": "platoon", "env.arguments.delay_ms": 0})
    assert env.arguments == {"delay_ms": 0, "loss": 1}


def test_eval_sets_the_baseline_beside_the_policy_and_plots_the_channel(
    coasting, command, tmp_path
):
    code, stdout, stderr = command("eval", coasting, "--episodes", 3, "--out", tmp_path, "--json")
    assert code == 0, stderr
    found = json.loads(stdout)
    env = EnvConfig(name="merge", arguments={"seconds": 25})
    baseline = run_episodes(env, RuleBasedDriver(**found["baseline"]), range(3)).summary()
    for name in "collision_rate", "arrival_rate", "travel_time", "jerk":
        assert found[f"baseline_{name}"] == pytest.approx(baseline[name])
        assert found[name] == pytest.approx(found[f"constant_speed_{name}"])
    assert (found["collision_rate"], found["baseline_collision_rate"]) == (1, 0)
    assert found["time_saved"] == pytest.approx(baseline["travel_time"] - found["travel_time"])
    assert [point["loss"] for point in found["sweeps"]["loss"]] == [0, 0.2, 0.4, 0.6, 0.8, 1]
    assert [point["delay_ms"] for point in found["sweeps"]["delay_ms"]] == [*range(0, 501, 100)]
    assert Image.open(*found["files"]).format == "PNG"


def test_eval_reports_a_shielded_policy_also_without_its_shield(coasting, command, tmp_path):
    flags = "--set", "env.arguments.shield=true", "--episodes", 3, "--out", tmp_path, "--json"
    code, stdout, stderr = command("eval", coasting, *flags)
    assert code == 0, stderr
    found = json.loads(stdout)
    assert found["collision_rate"] == 0 < found["shield_rate"]
    assert found["unshielded_collision_rate"] == found["constant_speed_collision_rate"] == 1
    assert found["unshielded_crash/lane_end_rate"] > 0 == found["baseline_shield_rate"]
    assert found["shielded_baseline_shield_rate"] > 0


def test_the_time_saved_by_those_that_arrive_leaves_out_the_penalty_of_a_crash():
    own = Episodes({"travel_time": np.array([11, 12]), "arrival_rate": np.array([1, 1])})
    other = Episodes({"travel_time": np.array([10, 40]), "arrival_rate": np.array([1, 0.5])})
    found = Episodes(time_saved(own, other)).summary()
    assert (found["time_saved"], found["arrived_time_saved"]) == (13.5, -1)


def test_an_untrained_vehicles_message_depends_on_what_it_observes_and_its_controls_hardly():
    config = config_of({"env.arguments.message_bytes": 2}, "junction")
    timestep, policy = catalog.make(config.env_at(1), 50, 0).timestep, config.policy()
    rows = policy.rows(timestep.observations, timestep.kinds)[timestep.status == ACTING]
    spread = policy.evaluate(MappoLearner(config).weights()["policy"], rows)[:, :4].std(0)
    assert spread[:2].max() < 0.01 and spread[2:].min() > 0.03


def test_another_message_size_is_refused_by_name():
    talking, silent = (config_of({"env.arguments.message_bytes": n}, "junction") for n in (2, 0))
    with pytest.raises(BadInput, match=r"set env.arguments.message_bytes to 2"):
        silent.check_origin(talking)
    with pytest.raises(BadInput, match=r"For learned messages, set env.message_bytes"):
        config_of({"env.name": "costly_envs:Ice", "env.arguments.message_bytes": 2}, "custom")


@pytest.mark.slow
def test_an_exported_policy_says_that_it_lacks_the_shield(tmp_path, command):
    run = untrained_run(tmp_path / "run", "junction", {"shield": True, "message_bytes": 2})
    _, stdout, stderr = command("export", run, "--format=onnx", "--out", tmp_path / "car.onnx")
    for text in stdout + stderr, onnx.load(tmp_path / "car.onnx").doc_string:
        assert "shield, which is not in the model" in text and "columns from 2 on" in text


def test_a_loaded_policy_drives_the_pettingzoo_env_as_it_does_in_evaluation(tmp_path):
    given = {"heavy": 0.6, "message_bytes": 2, "shield": True}
    run = untrained_run(tmp_path, "junction", given)
    policy, env = volley.load_policy(run.path), parallel_env("junction", **given)
    observations, infos = env.reset(seed=2)
    while env.agents:
        observations, *_, infos = env.step(policy.act({a: observations[a] for a in env.agents}))
    results = run_episodes(
        EnvConfig(name="junction", arguments=given), TrainedPolicy.load(run, 1), [2]
    )
    metrics = next(iter(infos.values()))["figures"]
    assert metrics == pytest.approx({name: results.metrics[name][0] for name in metrics}, rel=1e-3)


@pytest.mark.slow
def test_every_preset_and_a_users_sumo_network_start_from_a_run_of_merge(tmp_path):
    few = SMALL | {"fleet.games": 2}
    runner, first = trained("merge", tmp_path / "merge", 1, few)
    assert runner.trainer.learner.statistics()["schedule/extra_heavy"] > 0.1
    shutil.copytree(MERGE_CONFIG.parent, tmp_path / "roads")
    own = tmp_path / "own.toml"
    own.write_text('extends = "merge-sumo"\nenv.arguments.config = "roads/merge.sumocfg"')
    for index, source in enumerate(["platoon", "junction", str(own)]):
        runner, tuned = trained(source, tmp_path / str(index), 1, few, str(tmp_path / "merge"))
        moved = abs(tuned.weights["trunk.0.weight"] - first.weights["trunk.0.weight"]).max()
        assert 0 < moved < 0.05


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_vehicles_learn_to_merge_in_light_traffic(tmp_path):
    light = {"env.arguments.density": 14, "imitation.steps": 50_000, "ppo.solo_steps": 200_000}
    _, policy = trained("merge", tmp_path, 30, {"device": "cpu", "fleet.actors": 0} | light)
    metrics = run_episodes(
        EnvConfig(name="merge", arguments={"density": 14}), policy, range(100)
    ).summary()
    # Driving straight on crashes in every episode, and standing still never arrives.
    assert metrics["arrival_rate"] > 0.9 and metrics["collision_rate"] < 0.3

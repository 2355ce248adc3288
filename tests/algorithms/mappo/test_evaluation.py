"""`volley eval` on a MAPPO run."""

import json

import numpy as np
import pytest
from mpe2 import simple_spread_v4
from scipy import stats

from user_envs import untrained_run
from volley.envs import episodes, particles
from volley.plugin import Evaluation


def test_return_and_its_interval_are_those_of_mpe2_on_the_same_seeds(standing, evaluate):
    env, returns = simple_spread_v4.parallel_env(), np.zeros(5)
    for seed in range(5):
        env.reset(seed=seed)
        while env.agents:
            returns[seed] += np.mean([*env.step(dict.fromkeys(env.agents, 0))[1].values()])
    expected = [returns.mean(), *stats.t.interval(0.95, 4, returns.mean(), stats.sem(returns))]
    for flags in [], ["--set", "env.name=mpe2.simple_spread_v4:parallel_env"]:
        found = evaluate(standing, "--games", 5, *flags)
        assert [found[f"return{end}"] for end in ("", "_low", "_high")] == pytest.approx(expected)


@pytest.mark.parametrize("crashes", [0, 1, 1000])
def test_a_rate_has_the_exact_interval_of_a_binomial(crashes):
    found = episodes.Episodes({"crash_rate": 1.0 * (np.arange(1000) < crashes)}).summary()
    expected = stats.binomtest(crashes, 1000).proportion_ci()
    assert (found["crash_rate_low"], found["crash_rate_high"]) == pytest.approx(expected)


def test_by_default_it_plays_a_thousand_episodes_and_reports_the_envs_metrics(standing, evaluate):
    found = evaluate(standing)
    assert (found["episodes"], found["seed"], found["episode_steps"]) == (1000, 0, 25)
    # Each of three agents covers a share of about pi * 0.1**2 / 4 of the square.
    assert found["coverage"] == pytest.approx(3 * np.pi * 0.1**2 / 4, abs=0.01)
    assert found["collisions_low"] < found["collisions"] < found["collisions_high"]


def test_return_is_shared_among_the_agents_that_took_part(tmp_path, evaluate):
    found = evaluate(untrained_run(tmp_path, "user_envs:Shifts"), "--games", 1)
    # Each step pays 3, of which 2 are wage. The cooks work 1 and 2 steps, and the waiter 3.
    expected = {"return": 6, "return/cook": 4.5, "return/waiter": 9, "reward/wage": 4}
    assert found.items() >= (expected | {"return_low": None}).items()


def test_it_plays_the_end_of_a_schedule_unless_given_other_arguments(tmp_path, evaluate):
    rising = {"schedules.env.pay": [[0, 1.0], [1, 2.0]]}
    run = untrained_run(tmp_path, "user_envs:Counter", {"length": 4}, rising)
    assert evaluate(run, "--games", 70)["return"] == 8
    assert evaluate(run, "--games", 2, "--set", "env.arguments.pay=5")["return"] == 20


def test_an_episode_without_an_end_is_cut_off(tmp_path, evaluate, monkeypatch):
    monkeypatch.setattr(episodes, "MAX_EPISODE_STEPS", 7)
    found = evaluate(untrained_run(tmp_path, "user_envs:Counter", {"length": -1}), "--games", 2)
    assert (found["return"], found["cut_off"]) == (7, 2)


def test_an_envs_benchmark_adds_metrics_text_and_plots(standing, command, monkeypatch, tmp_path):
    def benchmark(env, driver, seeds, played):
        short = episodes.run_episodes(
            env.with_arguments({"max_cycles": 2}), driver, seeds
        ).summary()
        return Evaluation({"short": short["episode_steps"]}, "More.", {"sweep.png": b"picture"})

    monkeypatch.setattr(particles, "benchmark", benchmark, raising=False)
    flags = standing, "--games", 2, "--out", tmp_path
    assert json.loads(command("eval", *flags, "--json")[1])["short"] == 2
    assert command("eval", *flags)[1].endswith("More.\n")
    assert (tmp_path / f"{standing.path.name}-sweep.png").read_bytes() == b"picture"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "env.arguments.N=4"], "differs from the one that this run learned in its obs"),
        (["--set", "env.arguments.n=4"], "env.arguments.n is not a setting"),
        (["--set", "net.width=4"], "only opponent and the env's settings can change"),
        (["--gif", "run.json"], "end the name in .gif"),
    ],
)
def test_a_bad_flag_is_refused(standing, command, flags, message):
    code, _, stderr = command("eval", standing, *flags)
    assert (code, message in stderr) == (2, True), stderr

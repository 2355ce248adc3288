"""`--from` a table, a Minari dataset, or a run of another algorithm."""

import os

import gymnasium
import numpy as np
import pytest
import torch

import volley
from online_runs import GREEN, RED, Loop
from volley.algorithms.ppo.loss import PolicyBatch
from volley.config.recipe import read_recipe
from volley.errors import BadInput
from volley.training.open_run import open_run
from volley.training.trainer import Trainer

CARTPOLE = {"env.name": "gymnasium:make", "env.arguments.id": "CartPole-v1"}
STATES = np.random.default_rng(0).uniform(-0.05, 0.05, (200, 4)).astype(np.float32)


def balance(state):
    return int(state[2] + state[3] > 0)


def started(path, preset, settings, origin=None):
    """Makes a run, has it publish its first weights, and returns its actions in `STATES`."""
    opened = open_run(read_recipe(preset, settings), path, origin=origin and str(origin))
    os.close(opened.lock)
    Trainer(opened.folder, opened.config).finish()
    policy = volley.load_policy(path)
    return np.array([policy.act({"agent": state})["agent"] for state in STATES])


def test_a_cloned_rule_is_live_from_the_start_and_still_tries_other_actions(tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "light,speed,pedal\n" + "red,1,brake\ngreen,2,go\n" * 50
    )
    loop = Loop(tmp_path / "run", origin=str(log))
    for seen, action in (RED, "brake"), (GREEN, "go"):
        assert 0.9 < np.mean([loop.act(seen).action == action for _ in range(500)]) < 1
    log.unlink()
    assert Loop(tmp_path / "run", origin=str(log)).deployment.live == 1  # The command resumes.


def test_a_clone_is_left_alone_while_its_critic_warms_up_even_across_a_restart(tmp_path):
    (log := tmp_path / "log.csv").write_text("light,speed,pedal\n" + "red,1,brake\n" * 20)
    Loop(tmp_path / "run", origin=str(log)).trainer.finish()
    loop = Loop(tmp_path / "run")
    for _ in range(400):
        loop.reward(decision := loop.act(RED), decision.action != "brake")
    loop.sync()
    cloned, now = loop.run.load_weights(1)["policy"], loop.trainer.learner.weights()["policy"]
    assert np.array_equal(cloned["heads.weight"], now["heads.weight"])
    assert not np.array_equal(cloned["critic.heads.bias"], now["critic.heads.bias"])


def test_mappo_holds_an_experts_clone_also_after_a_restart(tmp_path):
    rows = (",".join(map(str, [*state, balance(state)])) for state in STATES)
    header = "observation_0,observation_1,observation_2,observation_3,action"
    (log := tmp_path / "log.csv").write_text("\n".join([header, *rows]))
    started(tmp_path / "run", "custom", CARTPOLE, log)
    opened = open_run(read_recipe("custom", CARTPOLE), tmp_path / "run")
    os.close(opened.lock)
    learner = Trainer(opened.folder, opened.config).learner
    anchor, trainer = learner._anchor, learner.trainer
    features, none = trainer.net.features(torch.tensor(STATES)), torch.zeros(len(STATES), 0)
    batch = PolicyBatch(features, none.bool(), none, torch.zeros(len(STATES), 1), none, none)

    def penalty():
        return anchor(batch, trainer.net.outputs(features))["anchor"]

    trainer.critic_warm_up = 0
    anchor.observe(None)
    assert trainer.critic_warm_up  # No episode has shown yet what the clone earns.
    anchor.count_episodes(opened.config.fleet.games)
    trainer.critic_warm_up = 0
    anchor.observe(500)
    assert not trainer.critic_warm_up and penalty() == 0
    trainer.net.heads.weight.data.neg_()
    anchor.observe(400)
    assert penalty() > 1
    anchor.observe(501)
    assert penalty() == 0


def test_a_log_that_cannot_be_cloned_leaves_no_run(tmp_path):
    (log := tmp_path / "log.csv").write_text("light,speed,pedal\nred,1,brake\n")
    with pytest.raises(BadInput, match="has 1 decisions"):
        Loop(tmp_path / "run", origin=str(log))
    with pytest.raises(BadInput, match="alphazero cannot clone"):
        open_run(read_recipe("amazons6", {"device": "cpu"}), tmp_path / "run", origin=str(log))
    assert not (tmp_path / "run").exists()


def test_a_mappo_runs_policy_starts_a_continual_run_and_an_online_one(tmp_path):
    first = started(tmp_path / "mappo", "custom", CARTPOLE | {"seed": 5})
    spaces = {"spaces.observation.state.shape": [4], "spaces.action.push.choices": 2}
    assert (started(tmp_path / "fresh", "online", spaces) != first).any()
    for preset, settings in ("continual", CARTPOLE), ("online", spaces):
        assert (started(tmp_path / preset, preset, settings, tmp_path / "mappo") == first).all()
    with pytest.raises(BadInput, match=r"set net\.width to 64"):
        started(tmp_path / "wide", "online", spaces | {"net.width": 32}, tmp_path / "mappo")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_dataset_is_cloned(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    env, episodes = gymnasium.make("CartPole-v1"), []
    for seed in range(20):
        states = [env.reset(seed=seed)[0]]
        states += (env.step(balance(states[-1]))[0] for _ in range(50))
        actions, ended = list(map(balance, states[:-1])), np.arange(50) == 49
        fields = {"rewards": [1.0] * 50, "terminations": [False] * 50, "truncations": list(ended)}
        episodes.append(EpisodeBuffer(observations=np.array(states), actions=actions, **fields))
    minari.create_dataset_from_buffers("pole/rule-v0", episodes, env=env)

    for index, name in enumerate(["pole/rule-v0", tmp_path / "datasets/pole/rule-v0"]):
        actions = started(tmp_path / f"run{index}", "continual", CARTPOLE, f"minari:{name}")
        assert np.mean(actions == list(map(balance, STATES))) > 0.8
    with pytest.raises(BadInput, match="no such dataset"):
        started(tmp_path / "run", "continual", CARTPOLE, "minari:pole/other-v0")
    with pytest.raises(BadInput, match="has 4 numbers there, and 6 in this run"):
        acrobot = CARTPOLE | {"env.arguments.id": "Acrobot-v1"}
        started(tmp_path / "run", "continual", acrobot, "minari:pole/rule-v0")

"""`net.memory = "gru"`: what is remembered, when it is reset, and who carries it."""

from contextlib import closing

import numpy as np
import onnxruntime
import pytest
import torch

import volley
from continual_runs import tiny_config
from net_envs import Password, config_in, learned, next_rollout
from toy_envs import scripted_rollouts
from user_envs import untrained_run
from volley.algorithms.mappo.actor import make_collector
from volley.algorithms.mappo.eval_job import EvalJob, EvalResult, EvalSpec
from volley.algorithms.ppo.array_ops import NUMPY
from volley.algorithms.ppo.memory import chunked, gru
from volley.algorithms.ppo.rollout import Rollout
from volley.algorithms.ppo.rollout_buffer import RolloutBatch
from volley.algorithms.ppo.update import PpoTrainer
from volley.envs import catalog
from volley.envs.episodes import run_episodes_in
from volley.errors import BadInput
from volley.plugin import Job

GRU = {"net.memory": "gru"}
TICTACTOE = "pettingzoo.classic.tictactoe_v3:env"


@pytest.fixture(scope="module")
def policy():
    settings = GRU | {"ppo.chunk_steps": 6, "ppo.minibatch_steps": 180, "fleet.games": 64}
    return learned(config_in("net_envs:Password", settings=settings), 20)


def test_the_cell_is_torchs_gru():
    cell, x, state = (
        torch.nn.GRUCell(3, 4).requires_grad_(False),
        torch.randn(5, 3),
        torch.randn(5, 4),
    )
    weights = {}
    for ours, theirs in ("input", "ih"), ("state", "hh"):
        weights[f"memory.{ours}.weight"] = getattr(cell, f"weight_{theirs}").T.numpy()
        weights[f"memory.{ours}.bias"] = getattr(cell, f"bias_{theirs}").numpy()
    given = gru(weights, x.numpy(), state.numpy(), None, NUMPY)
    np.testing.assert_allclose(given, cell(x, state), atol=1e-6)


def test_chunks_skip_waiting_and_break_at_resets_stale_steps_and_other_agents():
    def table(*agents):
        return np.array([[c == "x" for c in agent] for agent in agents]).T[:, None]

    acting, trainable = table("x.xxx", "xxx.."), table("x.xxx", "x.x..")
    rows, starts = chunked(acting, trainable, table("...x.", "....."), 4)
    # In time order, the first agent has the samples 0, 2, 4 and 5, and the second 1 and 3.
    assert rows.T.tolist() == [[0, 2, 4, 5], [1, 3, 0, 2]]
    assert starts.T.astype(int).tolist() == [[1, 0, 1, 0], [1, 1, 1, 0]]


def test_an_agent_that_takes_over_a_slot_starts_with_no_memory():
    config, _, play = scripted_rollouts(GRU | {"ppo.rollout_steps": 8})
    rollout, _ = Rollout.unpack(config.policy(), 8, play())
    remembers = rollout.rows[:, 1, :, 3:].any(2).T.astype(int)
    # Each ends twice in `ScriptedEnvs.STATUS`, and keeps its memory for its last observation.
    assert remembers.tolist() == [[0, 1, 1, 0, 0, 1, 1, 0, 1], [0, 0, 1, 1, 1, 0, 1, 0, 0]]


def test_training_unrolls_what_was_played_in_turns_against_a_past_opponent():
    settings = GRU | {"self_play.past_share": 0.5, "fleet.games": 4, "ppo.chunk_steps": 3}
    settings |= {"net.normalise_observations": False, "ppo.epochs": 1, "ppo.rollout_steps": 12}
    trainer = PpoTrainer(config := config_in(TICTACTOE, settings=settings))
    trainer.net.heads.weight.data *= 200
    with closing(make_collector(config, 0)) as group:
        _, second = (next_rollout(group, config, trainer.weights()) for _ in range(2))
    rollout, _ = Rollout.unpack(config.policy(), 12, second)
    # An agent has no memory exactly until its first move, when its own plane is still empty.
    rows = rollout.rows[:-1][rollout.acting]
    assert (rows[:, 27:].any(1) == rows[:, 9:27:2].any(1)).all()
    rollout = Rollout.concatenate([rollout])  # as in the buffer, which makes it writable
    losses = trainer.update(RolloutBatch(rollout, rollout.acting), rollout.rewards[..., 0], 0)
    assert losses["kl"] < 1e-7


def test_a_hint_is_remembered_in_every_round_of_episodes(policy):
    with closing(catalog.make(policy.config.env_at(1), 10, 0)) as envs:
        assert run_episodes_in(envs, policy, range(40)).summary()["return"] == 1


def test_evaluation_during_training_carries_the_memory(policy):
    details = EvalSpec(episodes=64).model_dump_json().encode()
    task = EvalJob(policy.config, Job(id=1, kind="eval", seed=0, versions=[1], details=details))
    while request := task.request():
        task.deliver(policy.evaluate(request.rows), 1)
    assert EvalResult.model_validate_json(task.result()).returns == [{"return": [1] * 64}]


@pytest.mark.slow
def test_a_loaded_and_an_exported_policy_carry_the_memory(policy, tmp_path, command):
    settings = GRU | {"net.critic_width": 16}
    run = untrained_run(
        tmp_path, "net_envs:Password", None, settings, lambda w: w.update(policy.weights)
    )
    assert command("export", run, "--format", "onnx", "--out", run / "policy.onnx")[0] == 0
    session, loaded = (
        onnxruntime.InferenceSession(run / "policy.onnx"),
        volley.load_policy(tmp_path),
    )
    for seed in range(8):
        observation, memory = (env := Password()).reset(seed=seed)[0], np.zeros((1, 16), "f")
        loaded.reset()
        for _ in range(4):
            inputs = {"observations": observation[None], "memory": memory}
            [[action]], memory = session.run(["actions", "next_memory"], inputs)
            assert loaded.act({"agent": observation}) == {"agent": action}
            observation, reward, *_ = env.step(action)
        assert reward == 1


def test_continual_rl_refuses_memory():
    with pytest.raises(BadInput, match=r"net\.memory is for MAPPO"):
        tiny_config(GRU)

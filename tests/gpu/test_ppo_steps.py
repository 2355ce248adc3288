"""PPO's minibatch steps on the simulated card: they never wait, and their guards still hold."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest
import torch

from continual_runs import TrainingLoop, tiny_config
from net_envs import config_in, next_rollout
from simulated_cuda import simulated_cuda
from toy_envs import scripted_rollouts
from volley.algorithms.mappo.actor import make_collector
from volley.algorithms.ppo.model import PolicyModel
from volley.algorithms.ppo.rollout_buffer import RolloutBuffer
from volley.algorithms.ppo.update import PpoTrainer
from volley.errors import Halt
from volley.inference.backends import make_backends


def one_batch(device, settings):
    config, _, play = scripted_rollouts(settings)
    (buffer := RolloutBuffer(config)).add(play())
    trainer, batch = PpoTrainer(config.model_copy(update={"device": device})), buffer.take()
    return trainer, partial(trainer.update, batch, batch.rollout.rewards[..., 0], 0)


def mappo_update(settings):
    return one_batch("cuda", settings)[1]


def continual_update(settings):
    config = tiny_config(settings).model_copy(update={"device": "cuda"})
    return partial(TrainingLoop(config).train(3, 0, 0.5).update, 0.5)


@pytest.mark.parametrize(
    ("make", "size"),
    [(mappo_update, 3), pytest.param(continual_update, 32, marks=pytest.mark.slow)],
)
def test_more_minibatches_make_the_host_wait_no_more_often(make, size, card):
    def waits_and_steps(minibatch_steps):
        update = make({"ppo.epochs": 1, "ppo.minibatch_steps": minibatch_steps})
        card.waits.clear(), card.launches.clear()
        update()
        return card.waits.total(), card.launches["_fused_adamw_"]

    (waits, steps), (later_waits, more_steps) = waits_and_steps(4096), waits_and_steps(size)
    assert more_steps > steps and later_waits == waits


@pytest.mark.slow
def test_more_recovery_batches_make_the_host_wait_no_more_often(card):
    def waits_and_steps(batches):
        config = tiny_config({"ppo.epochs": 1, "recovery.batches": batches})
        learner = TrainingLoop(config.model_copy(update={"device": "cuda"})).train(1).learner
        learner.monitor.fallen.append(task := min(learner.replay.by_task))
        card.waits.clear(), card.launches.clear()
        learner._train_on_replay({task: 1.0}, np.random.default_rng(0))
        return card.waits.total(), card.launches["_fused_adamw_"]

    (waits, steps), (later_waits, more_steps) = waits_and_steps(1), waits_and_steps(3)
    assert (steps, more_steps, later_waits) == (1, 3, waits)


def test_the_kl_stop_leaves_the_policy_where_the_cpu_does():
    settings = {"ppo.epochs": 2, "ppo.minibatch_steps": 3, "ppo.kl_stop": 1e-3}
    settings |= {"ppo.learning_rate": 0.05}
    on_cpu, update = one_batch("cpu", settings)
    losses = update()
    with simulated_cuda():
        trainer, update = one_batch("cuda", settings)
        assert update() == pytest.approx(losses, rel=1e-3, abs=1e-5)
        weights = trainer.weights()
    for name, expected in on_cpu.weights().items():
        np.testing.assert_allclose(weights[name], expected, atol=1e-4, err_msg=name)


def test_a_skipped_step_changes_nothing_is_not_reported_and_in_the_end_halts(card, monkeypatch):
    monkeypatch.setattr("volley.training.optimizer._MAX_SKIPPED_STEPS", 2)
    trainer, update = one_batch("cuda", {"ppo.epochs": 1})
    before = [parameter.clone() for parameter in trainer.net.parameters()]
    poison = [lambda *_: {"poison": trainer.net.heads.bias.sum() * torch.nan}]
    assert update(poison) == {}
    with pytest.raises(Halt, match="was not finite"):
        update(poison)
    assert all(map(torch.equal, before, trainer.net.parameters()))


@pytest.mark.slow
def test_images_and_memory_train_as_on_the_cpu_with_no_wait_in_a_minibatch():
    config = config_in("net_envs:Dot", {"flip": True}, {"net.memory": "gru", "ppo.epochs": 1})
    with closing(make_collector(config, 0)) as group:
        (buffer := RolloutBuffer(config)).add(
            next_rollout(group, config, PpoTrainer(config).weights())
        )
    batch = buffer.take()

    def trainer_on(device, minibatch_steps):
        ppo = config.ppo.model_copy(update={"minibatch_steps": minibatch_steps})
        return PpoTrainer(config.model_copy(update={"device": device, "ppo": ppo}))

    waits, arguments = [], (batch, batch.rollout.rewards[..., 0], 0)
    for size in 4096, 32:
        expected = trainer_on("cpu", size).update(*arguments)
        with simulated_cuda() as card:
            assert trainer_on("cuda", size).update(*arguments) == pytest.approx(expected, abs=1e-3)
        waits.append(card.waits.total())
    assert waits[0] == waits[1]


@pytest.mark.slow
def test_rows_of_bytes_are_served_on_the_card(card):
    config = config_in(
        "net_envs:Dot", {"flip": True}, {"net.memory": "gru", "fleet.batch_rows": 16}
    )
    weights, rows = PpoTrainer(config).weights(), PolicyModel(config).examples(5)
    served = make_backends(config.model_copy(update={"device": "cuda"}))["policy"].load(weights)
    np.testing.assert_allclose(served(rows), config.policy().evaluate(weights, rows), atol=1e-4)

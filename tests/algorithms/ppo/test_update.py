"""The PPO update: tiny tasks are learned, and its guards hold."""

from functools import partial

import numpy as np
import pytest
import torch

from toy_envs import BanditEnvs, config_for, scripted_rollouts, trained
from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.rollout_buffer import RolloutBuffer
from volley.algorithms.ppo.update import PpoTrainer
from volley.envs.spec import AgentType, EnvSpec
from volley.envs.vector import ABSENT
from volley.errors import Halt

PLAIN = {f"net.normalise_{what}": False for what in ("observations", "rewards", "values")}


def team(*types, masked=False):
    types = [AgentType(name=f"k{index}", observation=2, **each) for index, each in enumerate(types)]
    return EnvSpec(agents=["a", "b"], kinds=types, masked=masked)


def nothing(timestep, rng):
    pass


def signs(timestep, actions):
    return (actions == (timestep.observations[..., : actions.shape[2]] > 0)).all(2)


def nearness(timestep, actions):
    return 1 - np.abs(actions[..., 0] - (20 + 5 * timestep.observations[..., 0])) / 5


def hide_the_best(timestep, rng):
    timestep.masks[..., 2] = timestep.observations[..., 0] > 0


def highest_allowed(timestep, actions):
    assert np.take_along_axis(timestep.masks, actions.astype(int), 2).all()
    return actions[..., 0] == timestep.masks.sum(2) - 1


def two_types(timestep, rng):
    timestep.kinds[:] = rng.integers(2, size=timestep.kinds.shape)


def by_type(timestep, actions):
    return np.where(
        timestep.kinds, nearness(timestep, actions[..., 1:]), signs(timestep, actions[..., :1])
    )


def sometimes_alone(timestep, rng):
    timestep.status[rng.random(len(timestep.status)) < 0.5, 1] = ABSENT


TWO, REAL = {"choices": [2]}, {"bounds": [[10.0, 30.0]]}


TASKS = {
    "discrete": (team(TWO), nothing, signs, {"ppo.optimizer": "adam", "net.critic": "independent"}),
    "several discrete": (team({"choices": [2, 2]}), nothing, signs, {}),
    "continuous": (team(REAL), nothing, nearness, {}),
    "masked": (team({"choices": [3]}, masked=True), hide_the_best, highest_allowed, {}),
    "two types": (team(TWO, REAL), two_types, by_type, {}),
    "agent ids": (team(TWO), nothing, lambda _, a: a[..., 0] == [0, 1], {"net.agent_id": True}),
    "varying team": (team(TWO), sometimes_alone, signs, {"net.critic": "attention"}),
}


@pytest.mark.parametrize("task", TASKS)
def test_a_tiny_task_is_learned(task):
    spec, set_up, reward, settings = TASKS[task]
    quick = {"fleet.games": 128, "ppo.epochs": 2, "ppo.learning_rate": 0.02}
    config, make = config_for(spec, quick | settings), partial(BanditEnvs, spec, set_up, reward)
    weights = trained(config, lambda _, *rest: make(*rest), updates=25).weights()["policy"]

    held_out, policy, dist = make(500, 1), config.policy(), ActionDistribution(spec)
    timestep, types = held_out.timestep, held_out.timestep.kinds.ravel()
    outputs = policy.evaluate(
        weights, policy.rows(timestep.observations, timestep.kinds).reshape(1000, -1)
    )
    actions = dist.mode(outputs, types, timestep.masks.reshape(1000, timestep.masks.shape[2]))
    assert reward(timestep, dist.to_env_units(actions, types).reshape(500, 2, -1)).mean() > 0.85


@pytest.mark.parametrize("critic", ["central", "attention", "independent"])
def test_each_reward_stays_with_its_env_agent_and_step_through_batching(critic):
    config, trainer, play = scripted_rollouts(PLAIN | {"net.critic": critic, "ppo.gamma": 0})
    buffer = RolloutBuffer(config)
    buffer.add(play())
    buffer.add(play())
    batch = buffer.take()
    trainer.net.critic.heads.weight.data.zero_()
    rows, samples, targets, weights = trainer.prepare(batch, batch.rollout.rewards[..., 0])

    def reward_of(observations):
        return observations @ torch.tensor([100.0, 10, 1])

    earned = reward_of(rows.features)
    torch.testing.assert_close(rows.advantages, (earned - earned.mean()) / earned.std(False))
    own = samples[..., :6].view(-1, 2, 3) if critic == "central" else samples[..., :3]
    torch.testing.assert_close(reward_of(own).view_as(targets) * weights, targets * weights)
    assert weights.sum() == len(earned) == batch.trainable.sum()
    if critic == "central":
        assert (samples[:, -2:] == own.amax(1)[:, ::2]).all()


def one_batch(settings=None):
    config, trainer, play = scripted_rollouts(settings)
    buffer = RolloutBuffer(config)
    buffer.add(play())
    batch = buffer.take()
    return trainer, partial(trainer.update, batch, batch.rollout.rewards[..., 0], 0)


def test_a_nan_gradient_never_reaches_the_weights_and_a_run_of_them_halts(monkeypatch):
    monkeypatch.setattr("volley.training.optimizer._MAX_SKIPPED_STEPS", 3)
    trainer, train = one_batch()
    before = [parameter.clone() for parameter in trainer.net.parameters()]

    def poison(*_):
        return {"poison": trainer.net.heads.bias.sum() * torch.nan}

    assert train([poison]) == train([poison]) == {}
    with pytest.raises(Halt, match="was not finite"):
        train([poison])
    assert all(map(torch.equal, before, trainer.net.parameters()))


def test_an_auxiliary_loss_is_trained_on_and_reported():
    trainer, train = one_batch({"ppo.epochs": 20})
    losses = train([lambda *_: {"pull": 100 * (trainer.net.heads.bias - 1).square().sum()}])
    assert (trainer.net.heads.bias > 0.1).all() and 0 < losses["pull"] < 200


def test_the_policy_stops_once_it_has_moved_too_far():
    def policy_steps(kl_stop):
        _, train = one_batch({"ppo.epochs": 20, "ppo.kl_stop": kl_stop, "ppo.learning_rate": 0.05})
        calls = []
        train([lambda *_: calls.append(1) or {}])
        return len(calls)

    assert policy_steps(1e-3) < 5 and policy_steps(1e3) == 20


def test_an_entropy_bonus_cannot_raise_the_noise_for_ever():
    trainer = PpoTrainer(config_for(None, {"env.arguments.continuous_actions": True}))
    for _ in range(3):
        trainer.optimizer_step(-trainer.net.log_noise.sum(), rate=1)
    assert trainer.net.log_noise.unique().tolist() == [0]

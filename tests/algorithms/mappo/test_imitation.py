"""Starting from an env's expert, and the arguments that hold in training alone."""

import numpy as np
import pytest

from harness import config_of
from toy_envs import rollout_from
from volley.algorithms.mappo.actor import make_collector
from volley.algorithms.mappo.learner import MappoLearner
from volley.envs import catalog
from volley.envs.traffic.baseline import TUNED
from volley.envs.vector import ACTING
from volley.errors import BadInput

SMALL = {"net.width": 32, "net.critic_width": 8, "ppo.rollout_steps": 4, "ppo.batch_steps": 8}


def update(learner, config):
    group = make_collector(config, 0)
    while (losses := learner.train_step(0)) is None:
        learner.add_experience(rollout_from(group, config, learner.weights()["policy"], 0), 0)
    return losses


@pytest.mark.parametrize("memory", ["none", "gru"])
def test_a_new_run_comes_nearer_to_the_experts_actions(memory):
    config = config_of(SMALL | {"net.memory": memory, "ppo.learning_rate": 0.02}, "merge")
    learner, envs = MappoLearner(config), catalog.make(config.env_at(1), 50, 7)
    acting, policy = envs.timestep.status == ACTING, config.policy()
    rows = policy.rows(envs.timestep.observations, envs.timestep.kinds)[acting]

    def error():
        pedals = policy.evaluate(learner.weights()["policy"], rows)[:, 0]
        return np.square(pedals - TUNED["merge"](envs)[acting][:, 0]).mean()

    before = error()
    for _ in range(10):
        assert update(learner, config).keys() == {"value", "imitation"}
    assert error() < before / 2


def test_ppo_takes_over_for_good_and_a_warm_start_does_not_imitate():
    config = config_of(SMALL | {"imitation.steps": 1}, "merge")
    first = MappoLearner(config)
    assert "imitation" in update(first, config) and "policy" in update(first, config)
    longer = config_of(SMALL | {"imitation.steps": 10**6}, "merge")
    resumed, warm = MappoLearner(longer), MappoLearner(longer)
    resumed.load_state(first.save_state())
    warm.warm_start(first.weights())
    assert all("policy" in update(learner, longer) for learner in (resumed, warm))


def test_training_defaults_never_reach_evaluation_and_yield_to_the_users_arguments():
    config = config_of({"env.arguments.sensor_noise": 2}, "merge")
    for progress in (0, 1, 30):
        training = config.training_env(progress).arguments
        assert (training["variety"], training["sensor_noise"]) == (0.25, 2)
    evaluated = config.env_at(1).arguments
    assert evaluated["sensor_noise"] == 2 and "variety" not in evaluated


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("spread", {"imitation.steps": 5}, "simple_spread has no expert"),
        ("merge", {"training_defaults.neighbours": 2}, "must not change the env's agents"),
    ],
)
def test_what_cannot_work_is_refused(preset, settings, message):
    with pytest.raises(BadInput, match=message):
        config_of(settings, preset)

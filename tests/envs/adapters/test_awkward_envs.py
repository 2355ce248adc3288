"""Envs that do something unusual give the right result, in training and in evaluation."""

import gymnasium
import msgpack
import numpy as np
import onnxruntime
import pytest

import awkward_envs
import volley
from harness import PATIENCE, config_of
from net_envs import learner_after
from user_envs import make, step, untrained_run
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.envs import catalog, episodes, render
from volley.envs.adapters.python_envs import first_allowed_actions
from volley.envs.catalog import EnvConfig
from volley.envs.vector import ACTING, TERMINATED, TRUNCATED, WAITING
from volley.errors import BadInput
from volley.runners.serial import SerialRunner

QUICK = {"net.width": 16, "net.critic_width": 16, "ppo.solo_steps": 0, "ppo.learning_rate": 0.02}
QUICK |= {"ppo.rollout_steps": 6, "ppo.batch_steps": 1, "ppo.epochs": 2, "fleet.games": 24}
WITHOUT_MISSION = [
    {"name": "gymnasium.wrappers:FilterObservation", "arguments": {"filter_keys": ["place"]}}
]


def learn(name, arguments, updates, settings=None):
    """Returns the training metrics, and the means over 60 greedy episodes."""
    given = {f"env.arguments.{key}": value for key, value in arguments.items()}
    given |= {"env.name": f"awkward_envs:{name}"} | QUICK | (settings or {})
    config = config_of(given, "custom")
    learner = learner_after(config, updates)
    policy = TrainedPolicy(config, learner.weights()["policy"])
    played = episodes.run_episodes(config.env_at(1), policy, range(60))
    return learner.statistics(), played


@pytest.mark.parametrize(("leaves", "rollout_steps"), [("", 2), ("terminated", 6)])
def test_a_late_reward_counts_once_and_teaches_the_action_that_earned_it(leaves, rollout_steps):
    settings = {"ppo.rollout_steps": rollout_steps}
    training, played = learn("Wager", {"leaves": leaves}, 72 // rollout_steps, settings)
    assert training["return"] == 0
    assert played.summary()["return"] == 0
    assert played.agent_returns.tolist() == [[1, -1]] * 60


@pytest.mark.parametrize("leaves", ["terminated", "truncated"])
def test_an_agent_that_has_left_waits_for_its_reward_once_the_env_has_paid_one(leaves):
    envs, statuses = make("awkward_envs:Wager", leaves=leaves), []
    for _ in range(9):
        step(envs, 1)
        statuses.append(envs.timestep.status[0, 0])
    assert statuses[4:] == [ACTING, WAITING, WAITING, WAITING, TERMINATED]
    assert envs.timestep.rewards[0, 0, 0] == 1


@pytest.mark.parametrize("arguments", [{"low": 10.0, "best": 12}, {"high": -50.0, "best": -52}])
def test_an_action_with_one_bound_is_learned(arguments):
    assert learn("Dial", arguments, 12)[1].summary()["return"] > -0.4


@pytest.mark.parametrize(
    "arguments", [{"size": 1e-9, "pay": 1e-9}, {"size": 1e25, "pay": 1e25}, {"centre": 1e12}]
)
def test_learning_does_not_depend_on_the_units(arguments):
    assert learn("Gauge", arguments, 10)[1].summary()["return"] / arguments.get("pay", 1) > 0.9


@pytest.mark.parametrize(
    ("shape", "dtype", "centre", "offsets"),
    [
        ([3], "float32", 1.0, []),
        ([3], "float64", 1.0, [0, 0, 1]),
        ([5, 5, 1], "float64", 1.0, []),
        ([5, 5, 1], "float64", 1e9, [1e9] * 25),
    ],
)
def test_only_wide_types_get_offsets_and_an_image_gets_one(shape, dtype, centre, offsets):
    envs = make("awkward_envs:Thermal", shape=shape, dtype=dtype, centre=centre)
    assert envs.spec.forms[0].offsets == offsets


def test_a_run_cannot_start_from_a_critic_whose_state_had_other_offsets():
    config = config_of({"env.name": "awkward_envs:Wager", "env.arguments.state_size": 1}, "custom")
    origin = config.model_copy(
        update={"spec": config.spec.model_copy(update={"state_offsets": [1e12]})}
    )
    with pytest.raises(BadInput, match="state's offsets"):
        config.check_origin(origin)


def exported(command, run):
    code, _, stderr = command("export", run, "--format", "onnx", "--out", run / "policy.onnx")
    assert code == 0, stderr
    return onnxruntime.InferenceSession(run / "policy.onnx")


def test_a_shipped_policy_sees_small_changes_beside_a_large_offset(tmp_path, command):
    def follow_the_sign(weights):
        for name, array in weights.items():
            if name.endswith(".weight"):
                array[:] = 0
                array[0, int(name == "heads.weight")] = 1
        weights["heads.bias"][0] = 1e-3

    run = untrained_run(tmp_path, "awkward_envs:Gauge", {"centre": 1e12}, change=follow_the_sign)
    readings, policy = 1e12 + np.array([[-2.0], [2.0]]), volley.load_policy(tmp_path)
    assert [policy.act({"agent": reading})["agent"] for reading in readings] == [0, 1]
    [actions] = exported(command, run).run(["actions"], {"observations": readings})
    assert actions.tolist() == [[0], [1]]


def test_dict_and_tuple_actions_keep_their_structure_and_their_masks(tmp_path, command):
    def aim(weights):
        weights["heads.weight"][:] = 0
        weights["heads.bias"][:] = [9, 0, 0, 0, 9, 0, 9, -0.5, 7]

    run = untrained_run(tmp_path, "awkward_envs:Workshop", change=aim)
    observation, info = awkward_envs.Workshop().reset()
    action = volley.load_policy(tmp_path).act({0: observation}, {0: info})[0]
    assert awkward_envs.MIXED_ACTION.contains(action)
    np.testing.assert_equal(action, {"tool": (3, [1, 0]), "aim": [2.5, 4]})
    inputs = {"observations": np.float32([[1, 0]]), "masks": np.bool_([[0, 0, 1, 1, 1, 1, 0]])}
    assert exported(command, run).run(["actions"], inputs)[0].tolist() == [[3, 1, 0, 2.5, 4]]


def test_the_mask_method_of_stable_baselines_is_obeyed_through_wrappers():
    env = EnvConfig(name="awkward_envs:Coupons", wrappers=["gymnasium.wrappers:OrderEnforcing"])
    played = episodes.run_episodes(env, first_allowed_actions, range(2))
    assert played.metrics["return"].tolist() == [1 + 2 + 3] * 2


@pytest.mark.parametrize(
    ("mask", "allowed"),
    [([0, 1, 1], [1, 0, 1, 1, 1, 1]), ([0, 1, 2], [1, 0, 0, 1, 1, 1]), ([0, 1] * 3, [0, 1] * 3)],
)
def test_a_mask_of_bits_may_allow_them_force_them_or_list_both_options(mask, allowed):
    assert make("awkward_envs:Switches", mask=mask).timestep.masks[0, 0].tolist() == allowed


@pytest.mark.parametrize(("size", "used"), [(0, 0), (5, 5), (1_000_000, 0)])
def test_the_critic_gets_no_state_that_raises_or_is_huge(size, used):
    step(envs := make("awkward_envs:Wager", state_size=size))
    assert envs.timestep.state.size == used


def test_an_env_keeps_the_masks_and_state_that_its_run_started_with():
    for name, arguments, saved in (
        ("Coupons", {}, {"masked": False}),
        ("Wager", {"state_size": 20_000}, {"state": 20_000}),
    ):
        env = EnvConfig(name=f"awkward_envs:{name}", arguments=arguments)
        spec = catalog.make(env, 1, 0).spec.model_copy(update=saved)
        found = catalog.make(env.for_run(spec), 1, 0).spec
        assert (found.masked, found.state) == (spec.masked, spec.state)


def test_an_endless_env_reports_its_reward_per_step_and_is_not_played_on_and_on(monkeypatch):
    monkeypatch.setattr(episodes, "MAX_EPISODE_STEPS", 5)
    training, played = learn("Endless", {}, 1)
    assert training["reward_per_step"] == played.summary()["reward_per_step"] == 0.25
    env = EnvConfig(name="awkward_envs:Endless")
    assert episodes.run_episodes(env, first_allowed_actions, range(1000)).count < 100


def test_text_in_an_observation_is_refused_with_the_wrapper_that_removes_it():
    advice = (
        r'\[\'mission\'\] is a Text.*FilterObservation", arguments = {filter_keys = \["place"\]'
    )
    with pytest.raises(BadInput, match=advice):
        make("awkward_envs:Errands")
    env = EnvConfig(name="awkward_envs:Errands", wrappers=WITHOUT_MISSION)
    assert catalog.make(env, 1, 0).timestep.observations.tolist() == [[[0, 1]]]
    assert "FilterObservation" in env.user_code()[1]


def test_a_task_may_have_a_name_and_is_asked_for_by_it():
    env = EnvConfig(name="awkward_envs:Errands", wrappers=WITHOUT_MISSION)
    assert catalog.make(env, 1, 0).timestep.task[0] > 0
    envs = catalog.make(env.with_arguments({"listed": ["bank", "shop"]}), 1, 0)
    assert envs.timestep.task[0] == 1
    envs.requested_task = 0
    envs.reset([0])
    assert (envs.timestep.task[0], envs._instances[0].env.options) == (0, {"task_id": "bank"})


def test_copies_that_share_a_simulator_do_not_disturb_each_other():
    env = EnvConfig(name="awkward_envs:OneSimulator")
    played = episodes.run_episodes(env, first_allowed_actions, range(2))
    assert played.metrics["return"].tolist() == [10, 10]


@pytest.mark.slow
def test_the_process_of_an_env_that_hangs_ends_once_its_actor_is_gone():
    envs = catalog.make(EnvConfig(name="awkward_envs:Stuck", isolation="process"), 1, 0)
    [(process, pipe)] = envs._children
    try:
        pipe.send_bytes(msgpack.packb(["step", np.float32(1).tobytes()]))
        pipe.close()  # The kernel does this for an actor that is killed.
        assert process.wait(PATIENCE) == 1
    finally:
        process.kill()


def test_every_env_is_closed_after_a_failed_start_and_after_ctrl_c(tmp_path):
    (seats := tmp_path / "seats").mkdir()
    with pytest.raises(BadInput, match="no seat is free"):
        make("awkward_envs:Licensed", 5, seats=3, path=str(seats))
    assert not [*seats.iterdir()]
    settings = {"fleet.actors": 0}
    run = untrained_run(tmp_path / "run", "awkward_envs:Licensed", {"path": str(seats)}, settings)
    with pytest.raises(KeyboardInterrupt), SerialRunner(run, run.config()) as runner:
        runner.step()
        assert len([*seats.iterdir()]) == 32
        raise KeyboardInterrupt
    assert not [*seats.iterdir()]


def test_a_gif_names_the_package_that_drawing_needs():
    with pytest.raises(BadInput, match="pip install pygame-ce"):
        render.render_gif(EnvConfig(name="awkward_envs:Undrawable"), pytest.fail, [0])


def test_training_steps_gymnasiums_own_vector_env_unless_there_are_wrappers():
    arguments = {"id": "CartPole-v1", "max_episode_steps": 9}
    env = EnvConfig(name="gymnasium:make", arguments=arguments)
    envs, statuses = catalog.make_for_training(env, 8, 3), set()
    (theirs := gymnasium.make_vec(num_envs=8, **arguments)).reset(seed=3)
    for _ in range(12):
        step(envs, 1)
        observations, rewards, terminated, truncated, _ = theirs.step(np.ones(8, int))
        now = envs.timestep
        assert (now.observations[:, 0] == observations).all()
        assert (now.rewards.ravel() == rewards).all()
        assert ((now.status[:, 0] == TERMINATED) == terminated).all()
        assert (now.ended == terminated | truncated).all()
        statuses |= {*now.status[:, 0].tolist()}
    assert statuses == {ACTING, TERMINATED, TRUNCATED}

    clip = {"name": "gymnasium.wrappers:ClipReward", "arguments": {"max_reward": 0.5}}
    wrapped = EnvConfig(name=env.name, arguments=arguments, wrappers=[clip])
    step(envs := catalog.make_for_training(wrapped, 2, 0))
    assert envs.timestep.rewards.ravel().tolist() == [0.5, 0.5]

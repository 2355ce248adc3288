"""Stepping users' PettingZoo and Gymnasium envs as a vector env."""

import numpy as np
import pytest

from user_envs import make, step
from volley.envs.vector import ABSENT, ACTING, TERMINATED, TRUNCATED
from volley.errors import BadInput


@pytest.mark.parametrize(
    ("actions", "choices", "bounds", "row", "expected"),
    [
        ("discrete", [3], [], [0], -1),
        ("several", [2, 3], [], [1, 2], [6, 2]),
        ("matrix", [], [[0, 1], [2, 4], [-4, 4], [1, 2]], [0.5, 3, -4, 2], [[0.5, 3], [-4, 2]]),
        ("unbounded", [], [[], []], [-70, -70], [-70, 0]),
        ("whole", [], [[0, 9]], [6.7], [7]),
    ],
)
def test_an_action_arrives_as_a_member_of_its_space(actions, choices, bounds, row, expected):
    envs = make(actions=actions)
    assert (envs.spec.kinds[0].choices, envs.spec.kinds[0].bounds) == (choices, bounds)
    step(envs, *row)
    assert np.asarray(envs._instances[0].env.taken[-1]).tolist() == expected


def test_a_time_limit_shows_its_last_observation_before_the_next_episode_starts():
    envs, seen = make(length=2), []
    for _ in range(4):
        step(envs)
        timestep = envs.timestep
        seen.append(
            (timestep.observations[0, 0, 0], timestep.status[0, 0], timestep.rewards[0, 0, 0])
        )
    assert seen == [(1, ACTING, 1), (2, TRUNCATED, 1), (0, ACTING, 0), (1, ACTING, 1)]
    assert envs.timestep.task.tolist() == [1]


@pytest.mark.parametrize("masks", ["observation", "info"])
def test_agents_of_two_types_join_and_leave(masks):
    envs = make("user_envs:Shifts", masks=masks)
    spec, timestep = envs.spec, envs.timestep
    assert [kind.name for kind in spec.kinds] == ["cook", "waiter"]
    assert (spec.state, spec.rewards, spec.figures) == (2, ["wage", "other"], ["tips"])
    assert timestep.kinds.tolist() == [[0, 0, 1]]
    assert timestep.status.tolist() == [[ACTING, ABSENT, ACTING]]
    assert timestep.masks[0, 0].tolist() == [False, True, False]

    step(envs, 1)
    assert timestep.status.tolist() == [[TERMINATED, ACTING, ACTING]]
    assert timestep.rewards.tolist() == [[[2, 1], [0, 0], [2, 1]]]
    cook = [0, 1, 0, 1] if masks == "observation" else [1, 0, 0, 0]
    assert timestep.observations.tolist() == [[cook, cook, [0, 1, 0, 0]]]
    assert timestep.state.tolist() == [[[1, 2]]]

    step(envs, 1)
    step(envs, 1)
    assert timestep.status.tolist() == [[ABSENT, TRUNCATED, TRUNCATED]]
    assert timestep.ended.all()
    assert timestep.figures[0] == pytest.approx([(1 + 3 + 3) / 3])


def test_a_seed_repeats_even_an_env_that_draws_from_numpys_global_state():
    def draws(seed):
        envs, seen = make(count=2, seed=seed), []
        for _ in range(6):
            seen += envs.timestep.observations[:, 0, 1].tolist()
            step(envs)
        return seen

    assert draws(1) == draws(1)
    assert len({*draws(1), *draws(2)}) == 24


def test_reset_starts_the_episodes_of_gymnasiums_own_seeds():
    envs = make(count=2)
    envs.reset([7, 8])
    expected = [np.random.default_rng(seed).random() for seed in (7, 8)]
    assert envs.timestep.observations[:, 0, 1] == pytest.approx(expected)


def test_new_arguments_apply_from_the_next_episode():
    envs, paid = make(length=2), []
    envs.set_arguments({"length": 2, "pay": 5.0})
    for _ in range(4):
        step(envs)
        paid.append(envs.timestep.rewards.item())
    assert paid == [1, 1, 0, 5]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            "raise",
            r"in step\({'agent': -1}\), raised KeyError: 'lost' \(.*user_envs.py, line \d+\)",
        ),
        ("observation", "for 'agent', the observation holds NaN at index 1"),
        ("reward", "for 'agent', the reward is NaN"),
        ("shape", r"for 'agent', the observation has the shape \(3,\), and its space \(2,\)"),
        ("old", r"step\(\) must return \(observation, reward, terminated, truncated, info\)"),
        ("task", r"for 'agent', the info\['task_id'\] is 0.5, and must be a string or a whole"),
    ],
)
def test_an_error_in_a_step_names_the_agent_and_the_cause(fault, message):
    envs = make(fault=fault)
    step(envs)
    with pytest.raises(BadInput, match=message):
        step(envs)

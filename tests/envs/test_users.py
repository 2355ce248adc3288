import sys

import numpy as np
import pytest

from volley.envs import catalog
from volley.envs.catalog import Env
from volley.envs.frame import ABSENT, ACTING, TERMINATED, TRUNCATED
from volley.errors import BadInput


def make(name="user_envs:Counter", count=1, seed=0, folder="", **arguments):
    return catalog.make(Env(name=name, arguments=arguments, folder=str(folder)), count, seed)


def step(envs, *row):
    actions = np.zeros((*envs.frame.status.shape, envs.spec.actions), np.float32)
    actions[..., : len(row)] = row
    envs.step(actions)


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
    assert np.asarray(envs._worlds[0].env.taken[-1]).tolist() == expected


def test_a_time_limit_shows_its_last_observation_before_the_next_episode_starts():
    envs, seen = make(length=2), []
    for _ in range(4):
        step(envs)
        frame = envs.frame
        seen.append((frame.observations[0, 0, 0], frame.status[0, 0], frame.rewards[0, 0, 0]))
    assert seen == [(1, ACTING, 1), (2, TRUNCATED, 1), (0, ACTING, 0), (1, ACTING, 1)]
    assert envs.frame.task.tolist() == [1]


@pytest.mark.parametrize("masks", ["observation", "info"])
def test_agents_of_two_kinds_join_and_leave(masks):
    envs = make("user_envs:Shifts", masks=masks)
    spec, frame = envs.spec, envs.frame
    assert [kind.name for kind in spec.kinds] == ["cook", "waiter"]
    assert (spec.state, spec.rewards, spec.figures) == (2, ["wage", "other"], ["tips"])
    assert frame.kinds.tolist() == [[0, 0, 1]]
    assert frame.status.tolist() == [[ACTING, ABSENT, ACTING]]
    assert frame.masks[0, 0].tolist() == [False, True, False]

    step(envs, 1)
    assert frame.status.tolist() == [[TERMINATED, ACTING, ACTING]]
    assert frame.rewards.tolist() == [[[2, 1], [0, 0], [2, 1]]]
    cook = [0, 1, 0, 1] if masks == "observation" else [1, 0, 0, 0]
    assert frame.observations.tolist() == [[cook, cook, [0, 1, 0, 0]]]
    assert frame.state.tolist() == [[[1, 2]]]

    step(envs, 1)
    step(envs, 1)
    assert frame.status.tolist() == [[ABSENT, TRUNCATED, TRUNCATED]]
    assert frame.ended.all()
    assert frame.figures[0] == pytest.approx([(1 + 3 + 3) / 3])


def test_a_seed_repeats_even_an_env_that_draws_from_numpys_global_state():
    def draws(seed):
        envs, seen = make(count=2, seed=seed), []
        for _ in range(6):
            seen += envs.frame.observations[:, 0, 1].tolist()
            step(envs)
        return seen

    assert draws(1) == draws(1)
    assert len({*draws(1), *draws(2)}) == 24


def test_reset_starts_the_episodes_of_gymnasiums_own_seeds():
    envs = make(count=2)
    envs.reset([7, 8])
    expected = [np.random.default_rng(seed).random() for seed in (7, 8)]
    assert envs.frame.observations[:, 0, 1] == pytest.approx(expected)


def test_new_arguments_apply_from_the_next_episode():
    envs, paid = make(length=2), []
    envs.tune({"length": 2, "pay": 5.0})
    for _ in range(4):
        step(envs)
        paid.append(envs.frame.rewards.item())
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
        ("maze", r"for 'agent', the info\['task_id'\] is 'maze', and must be a whole number"),
    ],
)
def test_a_fault_in_a_step_names_the_agent_and_the_cause(fault, message):
    envs = make(fault=fault)
    step(envs)
    with pytest.raises(BadInput, match=message):
        step(envs)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        (
            "user_envs:Counter",
            {"actions": "text"},
            "for 'agent', the action space is a Text, which",
        ),
        ("user_envs:Counter", {"lenght": 1}, "unexpected keyword argument 'lenght'"),
        ("user_envs:Shifts", {"allowed": [0, 0, 0]}, "for 'cook_0', the action_mask allows no"),
        ("user_envs:Shifts", {"allowed": [1], "masks": "info"}, "action_mask must be 3 numbers"),
        ("user_envs:Countre", {}, "user_envs.py has no Countre"),
        ("user_envs:ACTIONS", {}, "must be a function or a class"),
        ("user_envs.py:Counter", {}, "as module:factory"),
        ("no_such_module:make", {}, "there is no module no_such_module in"),
        ("builtins:dict", {}, "returned a dict. It must return a Gymnasium env"),
        ("mpe2.simple_spread_v4:env", {}, "Name its parallel_env"),
        ("gymnasium:make_vec", {"id": "CartPole-v1"}, "returned a vector env"),
    ],
)
def test_an_env_that_cannot_be_used_is_refused_with_the_cause(name, arguments, message):
    with pytest.raises(BadInput, match=message):
        make(name, **arguments)


def test_a_module_is_looked_for_in_its_folder_and_then_in_the_working_directory(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder, pay in ("beside", 2), ("here", 3), ("empty", None):
        (tmp_path / folder).mkdir()
        if pay:
            source = f"from user_envs import Counter\nmake = lambda: Counter(pay={pay})"
            (tmp_path / folder / "looked_for.py").write_text(source)
    monkeypatch.chdir(tmp_path / "here")
    for folder, pay in ("beside", 2), ("empty", 3):
        step(envs := make("looked_for:make", folder=tmp_path / folder))
        assert envs.frame.rewards.item() == pay


def test_a_module_that_fails_to_import_is_not_said_to_be_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "needy.py").write_text("\nimport no_such_library")
    with pytest.raises(BadInput, match=r"No module named 'no_such_library' \(.*needy.py, line 2"):
        make("needy:make", folder=tmp_path)

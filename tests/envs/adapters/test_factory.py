"""Finding a user's env factory, and refusing what it returns if that cannot be used."""

import sys

import pytest

from user_envs import make, step
from volley.errors import BadInput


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
        assert envs.timestep.rewards.item() == pay


def test_a_module_that_fails_to_import_is_not_said_to_be_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "needy.py").write_text("\nimport no_such_library")
    with pytest.raises(BadInput, match=r"No module named 'no_such_library' \(.*needy.py, line 2"):
        make("needy:make", folder=tmp_path)

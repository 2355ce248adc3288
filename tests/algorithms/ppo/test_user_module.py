"""`net.factory`: the user's own encoder or whole network."""

import json
import os
import re

import pytest

import net_envs
import volley
from net_envs import QUICK, config_in, learned
from user_envs import untrained_run
from volley.config.recipe import read_recipe
from volley.envs.episodes import run_episodes
from volley.errors import BadInput
from volley.runners.serial import SerialRunner
from volley.training.open_run import open_run


@pytest.mark.parametrize("module", ["Encoder", "Whole"])
def test_a_users_module_learns(module):
    config = config_in("net_envs:Dot", {"shape": [5, 5, 1]}, {"net.factory": f"net_envs:{module}"})
    assert run_episodes(config.env_at(1), learned(config, 20), range(40)).summary()["return"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"net.factory": "net_envs:Whole", "env.name": "simple_spread", "fleet.backend": "onnx"},
        {"net.factory": "net_envs:Encoder", "net.arguments.width": 24, "net.memory": "gru"},
    ],
)
def test_a_users_module_is_served_resumed_evaluated_and_exported(settings, tmp_path, command):
    settings = QUICK | {"env.name": "net_envs:Dot", "device": "cpu", "fleet.actors": 0} | settings
    for steps in 1, 2:
        opened = open_run(read_recipe("custom", settings), tmp_path)
        runner = SerialRunner(opened.folder, opened.config)
        assert runner.trainer.progress.train_steps == steps - 1
        while runner.trainer.progress.train_steps < steps:
            runner.step()
        runner.stop()
        os.close(opened.lock)
    assert json.loads(command("eval", tmp_path, "--episodes", 2, "--json")[1])["episodes"] == 2
    code, _, stderr = command("export", tmp_path, "--format", "onnx", "--out", tmp_path / "a.onnx")
    assert code == 0, stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"net.arguments.extra": 1}, "returned ([2, 3], [2, 1]). An encoder must return"),
        ({"net.arguments.extra": 1}, "the policy's outputs [2, 2] and the value [2]"),
        ({"net.memory": "gru"}, "net.memory goes after an encoder"),
        ({"net.factory": "builtins:str"}, "returned a str, not a torch.nn.Module"),
        ({"net.factory": "", "net.arguments.extra": 1}, "Name it in net.factory"),
    ],
)
def test_a_wrong_module_gets_one_message(settings, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        config_in("net_envs:Password", settings={"net.factory": "net_envs:Whole"} | settings)


def test_loading_needs_trust_and_the_same_module(tmp_path, monkeypatch):
    untrained_run(tmp_path / "run", "simple_spread", settings={"net.factory": "net_envs:Encoder"})
    monkeypatch.setattr(net_envs.Encoder.__init__, "__defaults__", (20,))
    with pytest.raises(BadInput, match="no longer makes the net that this run saved"):
        volley.load_policy(tmp_path / "run").act({"agent_0": [0.5] * 18})
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    with pytest.raises(BadInput, match="call 'net_envs:Encoder'"):
        volley.load_policy(tmp_path / "run")

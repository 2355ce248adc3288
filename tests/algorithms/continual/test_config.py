"""The checks on continual RL's settings."""

import os

import pytest

from continual_runs import LEVERS, tiny_config
from harness import config_of
from volley.config.recipe import read_recipe
from volley.errors import BadInput
from volley.training.open_run import open_run


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"replay.new_share": 0.8}, "must add up to 1, and not to 1.1"),
        ({"exploration.least_weight": 0.001}, "greater than or equal to 0.01"),
        ({"schedule.order": [0, 3]}, "there is no task 3. Choose from 0 to 2"),
        ({"tasks": [{"nme": "x"}]}, "a task has no 'nme'"),
        ({"tasks": [{}, {"arguments": {"size": 4}}]}, "task 1 has 15 observed numbers"),
        ({"tasks": [{}, {"arguments": {"exit": 3}}]}, "task 1: the maze's exit and cue must be"),
        ({"env.arguments.exit": 1}, "env.arguments.exit: the schedule sets it"),
        ({"env.name": "simple_spread"}, "has 3 agents"),
        (LEVERS | {"tasks": [{"name": "CartPole-v1"}]}, 'arguments = { id = "CartPole-v1" }'),
        (LEVERS | {"env.arguments.component": "skil"}, "a reward component named 'skil'"),
        (LEVERS | {"heads.enabled": True}, "heads.count"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(BadInput, match=cause):
        tiny_config(settings)


def test_a_run_that_flattened_its_images_goes_on_doing_so():
    new = tiny_config({"env.name": "continual_runs:Lamp", "env.arguments.right": 0})
    released = type(new).model_validate(new.model_dump(exclude={"convolved"})).completed(None)
    assert (new.policy().pixels.size, released.policy().pixels.size) == (75, 0)


def test_a_resumed_run_may_edit_or_append_tasks_but_not_move_them(tmp_path):
    def start(*levers):
        tasks = [{"arguments": {"levers": 3, "cue": 0, "right": right}} for right in levers]
        settings = LEVERS | {"tasks": tasks, "device": "cpu"}
        os.close(open_run(read_recipe("continual", settings), tmp_path).lock)

    start(0, 1)
    for moved in (1, 0), (2, 0, 1), (1,):
        with pytest.raises(BadInput, match=r"tasks: entry \d has become entry \d"):
            start(*moved)
    start(0, 1, 0), start(0, 2, 0)


def test_the_preset_without_an_env_says_how_to_give_one():
    with pytest.raises(BadInput, match='extends = "continual"'):
        config_of({}, "continual")

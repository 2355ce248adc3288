"""The replay priorities of old tasks, their entries in the timeline, and the current task."""

import pytest

from continual_runs import TWO_LEVERS, column, tiny_config
from volley.algorithms.continual.contexts import Switch
from volley.algorithms.continual.rollout_info import RolloutInfo
from volley.algorithms.continual.task_monitor import TaskMonitor
from volley.cli.status_view import progress_line
from volley.telemetry.status import Status


def test_a_fallen_or_uncertain_task_gets_more_of_the_old_samples():
    monitor = TaskMonitor(tiny_config(), lambda task: 0)
    monitor.on_batch([3])
    monitor.on_uncertainty({0: 0.2, 1: 0.9, 2: 0.4, 3: 5.0})
    assert monitor.replay_priorities([0, 1, 2, 3]) == pytest.approx({0: 1, 2: 2**0.5, 1: 2})
    for score in 0.96, 0.71:
        monitor.on_evaluation(column(1, {2: score}))
    assert monitor.history.events[-1].text == "task 2 fell from 0.96 to 0.71: replay raised"
    assert monitor.replay_priorities([0, 1, 2, 3])[2] == pytest.approx(4 * 2**0.5)
    monitor.on_evaluation(column(1, {2: 0.95}))
    assert monitor.replay_priorities([0, 1, 2, 3])[2] == pytest.approx(2**0.5)


def test_the_timeline_names_an_uncertain_task_once_in_a_block():
    monitor = TaskMonitor(tiny_config(), len)
    for playing in 2, 3:
        monitor.on_batch([playing])
        for most in 0, 1, 0, 1:
            monitor.on_uncertainty({0: 0.1, 1: 0.1, most: 0.2})
    assert [e.task for e in monitor.history.events if e.kind == "uncertainty"] == [0, 1, 0, 1]


def test_with_those_parts_off_all_old_tasks_are_alike():
    monitor = TaskMonitor(tiny_config({"recovery.enabled": False, "ensemble.enabled": False}), len)
    for score in 0.96, 0.71:
        monitor.on_evaluation(column(1, {2: score}))
    assert monitor.replay_priorities([0, 1, 2]) == {0: 1, 1: 1, 2: 1}
    assert monitor.history.events[-1].text == "task 2 fell from 0.96 to 0.71"


def test_the_progress_line_leads_with_the_task_unless_several_are_being_trained_on():
    config = tiny_config()
    monitor = TaskMonitor(config, len)
    for playing, expected in ([0], "task 0, "), ([0, 2], ""), ([2], "task 2, "):
        monitor.on_batch(playing)
        status = Status(statistics=monitor.statistics() | {"success": 0.5})
        assert progress_line(status, config).split(" | ")[1] == f"{expected}success 0.500"


def test_a_change_that_both_detectors_see_raises_one_alarm():
    monitor = TaskMonitor(tiny_config(), lambda task: 0)
    for earned in 1, 1, 0:
        monitor.on_rollout(RolloutInfo(block=0, episodes=[(0, earned, None)] * 100))
        monitor.on_batch([0])
        monitor.check_returns([])
    monitor.on_switch(0, Switch(context=1, known=False, origin=0, alarm=True, loss=1))
    assert [event.kind for event in monitor.history.events] == ["task", "drift", "context"]


def resumed_with(settings):
    """Returns a monitor that has scored two tasks, as a start with other settings loads it."""
    monitor = TaskMonitor(tiny_config(TWO_LEVERS), len)
    monitor.on_rollout(RolloutInfo(block=0, stages={0: 0, 1: 1}))
    monitor.history.add_column(first := column(1, {0: 1.0, 1: 1.0}))
    monitor.on_evaluation(first)
    return TaskMonitor(tiny_config(TWO_LEVERS | settings), len, monitor.state.model_dump())


def test_a_new_threshold_on_resuming_is_no_forgetting():
    monitor = resumed_with({"tasks": [{"success_return": 2}, TWO_LEVERS["tasks"][1]]})
    scored = {"version": 2, "scores": {0: 0.0, 1: 0.5}}
    monitor.history.add_column(last := monitor.history.new_column().model_copy(update=scored))
    monitor.on_evaluation(last)
    assert monitor.fallen == [1] and monitor.history.metrics()["forgetting"] == 0.25

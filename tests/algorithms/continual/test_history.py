"""The success matrix and its metrics."""

import pytest

from continual_runs import column
from volley.algorithms.continual.history import EvalColumn, TaskHistory
from volley.algorithms.continual.scores import TaskResult


def test_the_metrics_are_those_of_a_hand_calculation():
    history = TaskHistory(on_arrival={1: 0.3, 2: 0.1}, untrained={1: 0.1, 2: 0.1})
    history.add_column(column(3, {0: 0.5, 1: 0.7, 2: 0.9}))
    history.add_column(column(1, {0: 1.0}))  # a slow actor's
    history.add_column(column(2, {0: 0.6, 1: 0.8}))
    expected = {"final_success": 0.7, "forgetting": 0.2, "forward_transfer": 0.1}
    assert history.metrics() == pytest.approx(expected)
    assert history.matrix().success == [[1.0, 0.6, 0.5], [None, 0.8, 0.7], [None, None, 0.9]]
    assert history.until(2).metrics()["forgetting"] == pytest.approx(0.2)
    assert history.until(1).metrics()["forgetting"] is None  # one column cannot show it


def test_a_return_is_scored_between_the_untrained_policys_and_the_best_so_far():
    history = TaskHistory()
    for version, earned in enumerate([-1300, -700, -200, -450]):
        results = {0: TaskResult(mean_return=earned)}
        history.add_column(EvalColumn(version=version, playing=[], stages={0: 0}, results=results))
    assert history.metrics()["final_success"] is None
    history.add_baselines({0: TaskResult(mean_return=-1200, error=50)})
    assert history.matrix().success == [[0, 0.5, 1, 0.75]]
    # A best that may be the untrained policy's luck is no full score.
    history.add_baselines({0: TaskResult(mean_return=-250, error=50)})
    assert history.best() == {0: 0.25}


def test_a_long_history_stays_bounded_and_keeps_each_best_and_each_alarm():
    history = TaskHistory()
    history.add_event("drift", 0, "early")
    for version in range(1100):
        history.add_column(column(version, {0: 0.9 if version == 7 else 0.5}))
        history.add_event("task", 0, "routine")
    assert len(history.columns) <= 400 and len(history.events) == 1000
    assert history.best() == {0: 0.9} and history.events[0].text == "early"


def test_a_world_that_pays_less_is_scored_on_a_scale_of_its_own():
    history = TaskHistory(stages={0: 0})

    def evaluate(*returns):
        for earned in returns:
            history.now.version += 1
            results = {"results": {0: TaskResult(mean_return=earned)}}
            history.add_column(history.new_column().model_copy(update=results))

    history.add_baselines({0: TaskResult(mean_return=2)})
    evaluate(10, 8)
    history.start_era(0)
    history.add_baselines({0: TaskResult(mean_return=1)})
    evaluate(2.5)
    assert history.metrics()["forgetting"] is None
    evaluate(4)
    assert history.matrix().success == [[1, 0.75, 0.5, 1]] and history.metrics()["forgetting"] == 0
    past = history.until(2)
    assert past.metrics()["forgetting"] == 0.25 and not past.baselines

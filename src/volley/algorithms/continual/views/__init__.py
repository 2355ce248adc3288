"""Serves continual RL's dashboard tabs: success by task over time, and replays of each task."""

from dataclasses import dataclass
from pathlib import Path

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.history import Event, SuccessMatrix
from volley.algorithms.continual.saved_run import load_history, render_task, tasks_met
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.algorithms.ppo.views import Captioned, replay_views
from volley.plugin import Views
from volley.store.run import RunFolder


@dataclass(frozen=True)
class TaskReport:
    """Holds what the Tasks tab shows: the metrics, the success matrix and the event timeline."""

    metrics: dict[str, float | None]
    matrix: SuccessMatrix
    timeline: list[Event]


def task_views() -> Views:
    own = Views(Path(__file__).with_name("static"), {"tasks": "Tasks"}, {"tasks": _task_report})
    return own | replay_views(_render_episode)


def _task_report(run: RunFolder) -> TaskReport:
    history = load_history(run)
    return TaskReport(history.metrics(), history.matrix(), history.events)


def _render_episode(run: RunFolder, version: int, seed: int) -> Captioned:
    """Records an episode. Successive seeds cycle through the tasks that the version had met."""
    trained = TrainedPolicy.load(run, version)
    assert isinstance(trained.config, ContinualConfig)
    stages = tasks_met(run, trained.config, version)
    task = list(stages)[seed % len(stages)]
    caption = f"Task {task}" + f", one of {len(stages)} that this version has met" * (
        len(stages) > 1
    )
    return Captioned(render_task(trained, stages, task, seed), caption)

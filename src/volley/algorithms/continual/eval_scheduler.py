"""Issues the learner's evaluation jobs, which score every task seen so far."""

import secrets
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.eval_job import RESULTS, EvalSpec, Play
from volley.algorithms.continual.history import EvalColumn, TaskHistory
from volley.algorithms.continual.scores import TaskResult
from volley.plugin import Job

_FIRST_SEED = 1 << 30  # Every job plays the same episodes, and `volley eval` plays others.


class _PendingEval(BaseModel):
    column: EvalColumn
    arrivals: list[int] = []  # This version has yet to train on these tasks.
    untrained: bool = False  # It scores the run's first weights, for forward transfer.
    play: Play = "greedy"


class EvalState(BaseModel):
    """Holds what the evaluation scheduler saves in a checkpoint.

    Attributes:
        first_version: The run's first weights version.
        tick: Which of the horizon's `evaluation.count` intervals was last evaluated.
        open: The evaluations that have no result yet, by job id.
    """

    first_version: int = 0
    tick: int = 0
    open: dict[int, _PendingEval] = {}


class EvalScheduler:
    """Decides when to evaluate, and enters the results in `history`. It updates `state` in place.

    Evaluations that `state` has open are issued again, if the settings still have their stages.
    """

    def __init__(self, config: ContinualConfig, history: TaskHistory, state: EvalState) -> None:
        self._config, self._history, self._state = config, history, state
        self._unissued: list[Job] = []
        interrupted, state.open = state.open, {}
        n_stages = len(config.stages())
        for pending in interrupted.values():
            stages = pending.column.stages
            if stages.keys() <= history.stages.keys() and max(stages.values()) < n_stages:
                self._open(pending)

    def on_published(self, version: int) -> None:
        self._state.first_version = self._state.first_version or version

    def on_new_tasks(self, tasks: Sequence[int]) -> None:
        """Measures forward transfer, so it must be called before any training on these tasks."""
        self._open(_PendingEval(column=self._history.new_column(), arrivals=list(tasks)))
        self._open(_PendingEval(column=self._first_column(tasks), untrained=True))

    def on_progress(self, progress: float) -> None:
        """Opens an evaluation if one is due and none is open, so that slow ones never pile up."""
        tick = int(progress * self._config.evaluation.count)
        if tick != self._state.tick and not self._state.open and self._history.stages:
            self._state.tick = tick
            self._open(_PendingEval(column=self._history.new_column()))

    def take_jobs(self) -> list[Job]:
        jobs, self._unissued = self._unissued, []
        return jobs

    def job_done(self, job: Job, result: bytes | None) -> EvalColumn | None:
        """Records a job's scores, and returns their column if it is the history's newest."""
        results = None if result is None else RESULTS.validate_json(result)
        pending, history = self._state.open.pop(job.id), self._history
        if results is None:
            return None
        column = pending.column.model_copy(update={"results": results})
        results = history.current(column, results)
        if pending.play == "untrained":
            history.add_baselines(results)
            return None
        self._ask_for_baselines(results)
        if pending.untrained:
            history.add_untrained(results)
            return None
        history.add_arrivals({task: results[task] for task in pending.arrivals if task in results})
        history.add_column(column)
        return column if column is history.columns[-1] else None

    def pinned_versions(self) -> set[int]:
        return {self._state.first_version, *(p.column.version for p in self._state.open.values())}

    def _ask_for_baselines(self, results: Mapping[int, TaskResult]) -> None:
        """Has the untrained policy play the tasks that are scored by their return, once an era."""
        history = self._history
        columns = (each.column for each in self._state.open.values() if each.play == "untrained")
        asked = [history.current(column, column.stages) for column in columns]
        if lacking := set(history.lacking_baselines(results)).difference(*asked):
            self._open(_PendingEval(column=self._first_column(sorted(lacking)), play="untrained"))

    def _first_column(self, tasks: Sequence[int]) -> EvalColumn:
        """Returns a column for the run's first weights, on those tasks as they are now."""
        stages, eras = {task: self._history.stages[task] for task in tasks}, self._history.eras
        return EvalColumn(version=self._state.first_version, playing=[], stages=stages, eras=eras)

    def _open(self, pending: _PendingEval) -> None:
        # The id is random, so that a result for an earlier learner's job cannot pass for this one.
        job_id, versions = secrets.randbits(62), [pending.column.version]
        episodes = self._config.evaluation.episodes
        spec = EvalSpec(stages=pending.column.stages, episodes=episodes, play=pending.play)
        details = spec.model_dump_json().encode()
        job = Job(id=job_id, kind="eval", seed=_FIRST_SEED, versions=versions, details=details)
        self._state.open[job_id] = pending
        self._unissued.append(job)

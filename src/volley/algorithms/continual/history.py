"""Records a run's history: the matrix of success by task and time, and a timeline of events."""

from bisect import insort
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Literal, Self, TypeVar

from pydantic import BaseModel

from volley.algorithms.continual.scores import ReturnScale, TaskResult, score_all

_MAX_COLUMNS, _MAX_EVENTS = 400, 1000
_ROUTINE_EVENTS = "task", "move", "anchor", "uncertainty"  # Every block brings these.

_T = TypeVar("_T")

EventKind = Literal[
    "task", "move", "drift", "context", "fall", "recovery", "anchor", "uncertainty", "unscored"
]


class Timestamp(BaseModel):
    """Marks a point in a run by its weights version, training time and finished episodes."""

    version: int = 0
    seconds: float = 0
    episodes: int = 0


class EvalColumn(Timestamp):
    """Records one evaluation, which is a column of the success matrix.

    Attributes:
        playing: The tasks that were being trained on.
        stages: The tasks to evaluate, each with the stage that it was last played in.
        results: What each task's episodes earned. Runs of release 0.3 have only the scores.
        scores: Each task's score, from 0 to 1.
        eras: `TaskHistory.eras` at that time.
    """

    playing: list[int]
    stages: dict[int, int]
    results: dict[int, TaskResult] = {}
    scores: dict[int, float] = {}
    eras: dict[int, int] = {}


class Event(Timestamp):
    kind: EventKind
    task: int
    text: str


class SuccessMatrix(BaseModel):
    """Lays out the evaluations for reports.

    `success` and `playing` are indexed `[task][column]`.
    """

    tasks: list[int]
    versions: list[int]
    seconds: list[float]
    episodes: list[int]
    success: list[list[float | None]]
    playing: list[list[bool]]


class TaskHistory(BaseModel):
    """Keeps all evaluations and events so far, in a bounded size. It is part of a checkpoint.

    Attributes:
        playing: The tasks in the last batch.
        stages: Every task so far, with the stage that it was last played in.
        on_arrival: For each task but the first, the score just before any training on it.
        untrained: For the same tasks, the score of the run's first weights.
        arrival_results: The results behind `on_arrival`.
        untrained_results: The results behind `untrained`.
        baselines: For each task that is scored by its return, the untrained policy's result.
        eras: How often each task's world or its measure of success has changed, if it has. Only
            scores of the same era are compared.
    """

    now: Timestamp = Timestamp()
    playing: list[int] = []
    stages: dict[int, int] = {}
    columns: list[EvalColumn] = []
    events: list[Event] = []
    on_arrival: dict[int, float] = {}
    untrained: dict[int, float] = {}
    arrival_results: dict[int, TaskResult] = {}
    untrained_results: dict[int, TaskResult] = {}
    baselines: dict[int, TaskResult] = {}
    eras: dict[int, int] = {}

    def add_event(self, kind: EventKind, task: int, text: str) -> None:
        """Adds to the timeline. When that is full, old routine events are the first to go."""
        self.events.append(Event(**vars(self.now), kind=kind, task=task, text=text))
        if len(self.events) > _MAX_EVENTS:
            routine = (e for e in self.events[: _MAX_EVENTS // 2] if e.kind in _ROUTINE_EVENTS)
            self.events.remove(next(routine, self.events[0]))

    def new_column(self) -> EvalColumn:
        """Returns a column, without scores yet, for evaluating every task now."""
        stages, eras = dict(self.stages), dict(self.eras)
        return EvalColumn(**vars(self.now), playing=self.playing, stages=stages, eras=eras)

    def start_era(self, task: int) -> None:
        """Leaves a task's scores so far as they are, and compares no later one with them."""
        self.eras[task] = self.eras.get(task, 0) + 1
        for results in self.baselines, self.arrival_results, self.untrained_results:
            results.pop(task, None)

    def current(self, column: EvalColumn, by_task: Mapping[int, _T]) -> dict[int, _T]:
        """Returns the entries of the tasks that are still in the era of that column."""
        return {t: each for t, each in by_task.items() if column.eras.get(t) == self.eras.get(t)}

    def add_column(self, column: EvalColumn) -> None:
        """Inserts by version. A long run's older columns are thinned, but each best is kept."""
        insort(self.columns, column, key=lambda each: each.version)
        self.rescore()
        if len(self.columns) > _MAX_COLUMNS:
            scores = [self.current(each, each.scores) for each in self.columns]
            peaks = {
                next(i for i, each in enumerate(scores) if each.get(task) == best)
                for task, best in self.best().items()
            }
            dropped = set(range(1, len(self.columns) // 2, 2)) - peaks
            self.columns = [each for i, each in enumerate(self.columns) if i not in dropped]

    def add_arrivals(self, results: Mapping[int, TaskResult]) -> None:
        self.arrival_results |= results

    def add_untrained(self, results: Mapping[int, TaskResult]) -> None:
        self.untrained_results |= results
        self.rescore()

    def add_baselines(self, results: Mapping[int, TaskResult]) -> None:
        self.baselines |= results
        self.rescore()

    def lacking_baselines(self, results: Mapping[int, TaskResult]) -> list[int]:
        """Returns the tasks that have no score until the untrained policy has played them."""
        return [
            t for t, each in results.items() if each.success is None and t not in self.baselines
        ]

    def scales(self) -> dict[int, ReturnScale]:
        """Returns the scale of each task that has a baseline."""
        best = self.best_returns()
        return {
            task: ReturnScale.of(baseline, best.get(task, baseline.mean_return))
            for task, baseline in self.baselines.items()
        }

    def best_returns(self) -> dict[int, float]:
        """Returns each task's highest mean return in its era."""
        best: dict[int, float] = {}
        for column in self.columns:
            for task, result in self.current(column, column.results).items():
                best[task] = max(result.mean_return, best.get(task, result.mean_return))
        return best

    def error(self, column: EvalColumn, task: int) -> float:
        """Returns the standard error of a score."""
        result = column.results.get(task, TaskResult(mean_return=0, success=0))
        return result.error / (self.scales()[task].span if result.success is None else 1)

    def rescore(self) -> None:
        """Scores all results again, since a new best return changes the earlier scores."""
        scales = self.scales()
        for column in self.columns:
            column.scores = column.scores | score_all(column.results, self.current(column, scales))
        self.on_arrival |= score_all(self.arrival_results, scales)
        self.untrained |= score_all(self.untrained_results, scales)

    def until(self, version: int) -> Self:
        """Returns the history as of the last evaluation up to that version, or else the first."""
        columns = [column for column in self.columns if column.version <= version]
        past = {"columns": columns, "events": [e for e in self.events if e.version < version]}
        for last in columns[-1:] or self.columns[:1]:
            now = Timestamp(version=version, seconds=last.seconds, episodes=last.episodes)
            past |= {"now": now, "playing": last.playing, "stages": last.stages}
            past["eras"] = last.eras
            for name in "baselines", "arrival_results", "untrained_results":
                past[name] = self.current(last, getattr(self, name))
        return self.model_copy(update=past)

    def tasks(self) -> list[int]:
        return sorted({task for column in self.columns for task in column.stages})

    def matrix(self) -> SuccessMatrix:
        tasks, columns = self.tasks(), self.columns
        return SuccessMatrix(
            tasks=tasks,
            versions=[column.version for column in columns],
            seconds=[column.seconds for column in columns],
            episodes=[column.episodes for column in columns],
            success=[[column.scores.get(task) for column in columns] for task in tasks],
            playing=[[task in column.playing for column in columns] for task in tasks],
        )

    def best(self) -> dict[int, float]:
        """Returns each task's best score in its era."""
        return {task: max(scores) for task, scores in self._scores_by_task().items()}

    def metrics(self) -> dict[str, float | None]:
        """Summarises the last column. Forward transfer is that of Lopez-Paz and Ranzato (2017)."""
        final, rows = self.columns[-1].scores if self.columns else {}, self._scores_by_task()
        measured = final.keys() & self.on_arrival.keys() & self.untrained.keys()
        lost = [max(row) - row[-1] for task, row in rows.items() if task in final]
        return {
            "final_success": _mean(final.values()),
            "forgetting": _mean(lost) if any(len(row) > 1 for row in rows.values()) else None,
            "forward_transfer": _mean(self.on_arrival[t] - self.untrained[t] for t in measured),
        }

    def _scores_by_task(self) -> dict[int, list[float]]:
        rows: dict[int, list[float]] = {}
        for column in self.columns:
            for task, score in self.current(column, column.scores).items():
                rows.setdefault(task, []).append(score)
        return rows


def _mean(values: Iterable[float]) -> float | None:
    return fmean(listed) if (listed := list(values)) else None

"""Monitors every task, and sets each one's replay priority and exploration weight."""

from collections.abc import Callable, Collection, Mapping

from pydantic import BaseModel

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.contexts import Switch
from volley.algorithms.continual.drift import DriftDetector
from volley.algorithms.continual.eval_scheduler import EvalScheduler, EvalState
from volley.algorithms.continual.exploration import ExplorationSchedule
from volley.algorithms.continual.history import EvalColumn, TaskHistory
from volley.algorithms.continual.recovery import ForgettingTracker
from volley.algorithms.continual.rollout_info import RolloutInfo

_SAME_DRIFT_UPDATES = 5


class _MonitorState(BaseModel):
    """Holds what the task monitor saves in a checkpoint. Each dict is keyed by task."""

    record: TaskHistory = TaskHistory()
    detectors: dict[int, DriftDetector] = {}
    appetites: dict[int, ExplorationSchedule] = {}
    watch: ForgettingTracker = ForgettingTracker()
    drifted: dict[int, int] = {}  # This is the weights version at the task's last drift.
    uncertainty: dict[int, float] = {}
    evaluator: EvalState = EvalState()
    descriptions: list[str] = []  # These are the stages as the last start had them.
    # These hold the tasks that the timeline has named, so that it does not repeat itself.
    begun: set[int] = set()
    unscored: set[int] = set()
    doubted: set[int] = set()  # tasks found most uncertain since the last task arrived


class TaskMonitor:
    """Follows training episodes and evaluations, reacts to them, and logs that in the history.

    Args:
        config: The run's settings.
        drop_samples: Drops a task's replay samples, and returns how many there were.
        saved: The JSON form of `state` from a checkpoint, if the run is resuming.
    """

    def __init__(
        self, config: ContinualConfig, drop_samples: Callable[[int], int], saved: object = None
    ) -> None:
        self._config, self._drop_samples = config, drop_samples
        self.state = state = _MonitorState.model_validate(saved or {})
        self.history, self._exploration, self._tracker = state.record, state.appetites, state.watch
        self._adopt_stages([stage.describe() for stage in config.stages()])
        self._latest_block = -1  # It is not saved, since a resumed run may have another schedule.
        self._returns: dict[int, list[float]] = {}  # The drift detectors have yet to see these.
        self.evals = EvalScheduler(config, self.history, state.evaluator)

    def on_rollout(self, info: RolloutInfo) -> None:
        """Feeds a rollout's episodes to their tasks' exploration schedules."""
        detectors, block = self.state.detectors, info.block or 0
        if block >= self._latest_block:  # An earlier one is from an actor that has yet to move on.
            self._latest_block = block
            self._update_stages(info.stages)
        self.history.now.episodes += len(info.episodes)
        for task, (returns, successes) in info.by_task().items():
            self.exploration(task).update(successes)
            if task not in self.history.playing and task in self._tracker.fallen:
                detectors.pop(task, None)  # It was forgotten while it was away, which is no drift.
            if self._config.drift.enabled and self._config.fleet.training:
                self._returns.setdefault(task, []).extend(returns)

    def check_returns(self, unsettled: Collection[int]) -> None:
        """Looks for a drop in each task's returns, unless its context is about to explain that."""
        returns, self._returns = self._returns, {}
        for task in sorted(returns.keys() - unsettled):
            detector = self.state.detectors.setdefault(task, DriftDetector())
            if drop := detector.update(returns[task], self._config.drift):
                self._on_drop(task, *drop)

    def on_switch(self, task: int, switch: Switch, *, loaded: bool = True) -> None:
        """Starts the task afresh in another context, whose weights the net may have `loaded`."""
        recalled, shrunk = switch.known and loaded, self._config.drift.shrink > 0 and loaded
        before = self.exploration(task)
        self._start_again(task, ExplorationSchedule(best=float(recalled), shrunk=shrunk))
        self.history.start_era(task)
        news = "recalled" if recalled else "is back" if switch.known else "is new"
        response = f"context {switch.context} {news}"
        response += "" if loaded else ", but without replay the shared weights stay as they are"
        if switch.alarm:
            text = f"task {task} drifted, and lost {switch.loss:.0%} of its earnings: {response}"
            # A change that the returns have only just shown raises no second alarm.
            known = before.drifted and before.updates <= _SAME_DRIFT_UPDATES
            self.history.add_event("context" if known else "drift", task, text)
        else:
            self.history.add_event("context", task, f"task {task} was misjudged: {response}")

    def on_batch(self, tasks: list[int]) -> None:
        """Records which tasks are being trained on."""
        for task in sorted(set(tasks) - set(self.history.playing)):
            news = "is back" if task in self.state.begun else "begins"
            self.history.add_event("task", task, f"task {task} {news}")
            self.state.begun.add(task)
            self.state.doubted.clear()
        self.history.playing = tasks
        for task in tasks:
            self.exploration(task).updates += 1

    def on_evaluation(self, column: EvalColumn) -> None:
        """Finds the tasks that have fallen or recovered. Scores from before a drift are ignored."""
        config, add_event, tracker = self._config, self.history.add_event, self._tracker
        played = {*column.scores, *column.results}
        for task in sorted(column.stages.keys() - played - self.state.unscored):
            add_event("unscored", task, f"task {task} has no score: the env played another")
            self.state.unscored.add(task)
        reacts = config.recovery.enabled and config.replay.enabled
        for task, score in self.history.current(column, column.scores).items():
            if column.version <= self.state.drifted.get(task, -1):
                continue
            error, away = self.history.error(column, task), task not in column.playing
            if not tracker.update(task, score, error, config.recovery.fall, away=away):
                continue
            if task in tracker.fallen:
                text = f"task {task} fell from {tracker.best[task]:.2f} to {score:.2f}"
                add_event("fall", task, text + ": replay raised" * reacts)
            else:
                text = f"task {task} recovered to {score:.2f}"
                add_event("recovery", task, text + ": replay back to normal" * reacts)

    def on_uncertainty(self, uncertainty: dict[int, float]) -> None:
        """Records the ensemble's uncertainty about each task in the replay buffer."""
        history, state = self.history, self.state
        state.uncertainty = uncertainty
        old = [task for task in uncertainty if task not in history.playing]
        if len(old) > 1 and (task := max(old, key=uncertainty.__getitem__)) not in state.doubted:
            text = f"task {task} is the least certain: rehearsed more"
            history.add_event("uncertainty", task, text)
            state.doubted.add(task)

    @property
    def fallen(self) -> list[int]:
        """Returns the tasks that get extra replay until they recover."""
        return self._tracker.fallen if self._config.recovery.enabled else []

    def replay_priorities(self, stored: list[int]) -> dict[int, float]:
        """Returns the `stored` tasks that may be rehearsed, with their relative priorities.

        A task that is being trained on is left out, since its past policy would only hold it back.
        """
        config, uncertainty = self._config, self.state.uncertainty
        old = [task for task in stored if task not in self.history.playing]
        ranked = sorted(old, key=lambda task: (uncertainty.get(task, 0), task))
        top = config.ensemble.priority if config.ensemble.enabled else 1
        return {
            task: top ** (rank / max(1, len(ranked) - 1))
            * (config.recovery.priority if task in self.fallen else 1)
            for rank, task in enumerate(ranked)
        }

    def exploration(self, task: int) -> ExplorationSchedule:
        return self._exploration.setdefault(task, ExplorationSchedule())

    def exploration_weight(self, task: int) -> float:
        config = self._config.exploration
        return self.exploration(task).weight(config) * config.enabled

    def statistics(self) -> dict[str, float]:
        history, summary = self.history, self.history.metrics()
        metrics = {"mean_success": summary["final_success"], "forgetting": summary["forgetting"]}
        scores = history.columns[-1].scores if history.columns else {}
        metrics |= {f"task_{task}_success": score for task, score in scores.items()}
        metrics |= {f"task_{task}_uncertainty": u for task, u in self.state.uncertainty.items()}
        if len(history.playing) == 1:
            metrics["task"] = task = history.playing[0]
            if history.columns and (result := history.columns[-1].results.get(task)):
                metrics["greedy_return"] = result.mean_return
        settings = self._config.exploration
        if history.playing and (settings.method != "none" or self._config.spec.choices):
            metrics["exploration_weight"] = max(map(self.exploration_weight, history.playing))
        return {name: value for name, value in metrics.items() if value is not None}

    def _adopt_stages(self, descriptions: list[str]) -> None:
        """Starts the scores again for each task that a resumed run's settings have changed."""
        history, before = self.history, self.state.descriptions
        history.stages = {t: s for t, s in history.stages.items() if s < len(descriptions)}
        for task, stage in history.stages.items():
            if stage < len(before) and descriptions[stage] != before[stage]:
                history.start_era(task)
                self._tracker.reset(task)
                history.add_event("move", task, f"task {task} has new settings: scores start again")
        self.state.descriptions = descriptions

    def _update_stages(self, stages: Mapping[int, int]) -> None:
        """Records each task's stage, and has new tasks evaluated.

        An unannounced change reaches only evaluation and the timeline. Training has to detect it.
        """
        history = self.history
        new, first = sorted(stages.keys() - history.stages.keys()), not history.stages
        for task, stage in stages.items():
            if history.stages.get(task, stage) != stage and not self._config.schedule.together:
                history.add_event("move", task, f"the schedule changed task {task}, unannounced")
                history.start_era(task)
        history.stages |= stages
        if new and not first and self._config.evaluation.enabled:
            self.evals.on_new_tasks(new)

    def _start_again(self, task: int, exploration: ExplorationSchedule) -> int:
        """Discards what was known about the task, and returns how many replay samples that was."""
        self._exploration[task] = exploration
        self._tracker.reset(task)
        self.state.detectors.pop(task, None)
        self.state.drifted[task] = self.history.now.version
        return self._drop_samples(task)

    def _on_drop(self, task: int, before: float, after: float) -> None:
        count = self._start_again(task, ExplorationSchedule(drifted=True))
        actions = [f"{count:,} old samples dropped"] if count else []
        if self._config.exploration.enabled:
            actions.append(f"exploration raised to {self.exploration_weight(task):.2f}")
        text = f"task {task} drifted, from a return of {before:.2f} to {after:.2f}"
        self.history.add_event("drift", task, ": ".join(filter(None, [text, ", ".join(actions)])))

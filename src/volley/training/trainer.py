"""Drives an algorithm's learner: feeds it, steps it, publishes its weights and saves it."""

import logging
import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from volley import machine, plugin
from volley.config.budget import budget_share, steps_unit
from volley.config.device_probe import use_device
from volley.config.sizing import memory_budget_mb
from volley.errors import BadInput, Finished, Halt
from volley.plugin import LATEST, Experience, Job, RunConfig, Tensors
from volley.plugin.checks import check_arrays, check_weights, plain_numbers
from volley.plugin.registry import find_algorithm
from volley.runtime.clock import awake_clock
from volley.runtime.pause import PauseWatch
from volley.store import replay_log, weights
from volley.store.checkpoints import Checkpoint, TrainingProgress, save_checkpoint
from volley.store.integrity import checkpoint_to_resume
from volley.store.kept_versions import keep_stopped
from volley.store.metrics import RATING_METRICS
from volley.store.requests import RequestQueue
from volley.store.run import RunFolder
from volley.store.weights_file import pack_weights, unpack_weights
from volley.store.weights_writer import BackgroundWriter, WeightsWriter
from volley.training import limits
from volley.training.loss_averages import LossAverages
from volley.training.stub_learner import StubLearner

log = logging.getLogger(__name__)

_LOSS_STEPS = 50  # Reported losses are moving averages over about this many steps.
_ON_POLICY_LOSS_STEPS = 5  # An on-policy step is a whole update, so fewer are averaged.
_CHECK_SECONDS = 2.0
_REQUEST_SECONDS = 0.2
_MAX_UNREADABLE = 20  # If so many uploads fail before any is read, the learner is at fault.


@dataclass(frozen=True)
class PublishedWeights:
    """A version of the weights, with its file content and its number of parameters."""

    version: int
    data: bytes
    parameters: int


class Trainer:
    """Runs an algorithm's `Learner`, and owns the run's checkpoints, weights and limits.

    Making one resumes from the newest checkpoint, and publishes the first weights. One thread calls
    its methods. Others may read its attributes, which are replaced whole.

    Attributes:
        progress: The steps and the training time so far.
        resumed_at: The training time of the checkpoint that this start began from.
        published: The newest published weights.
        losses: A moving average of each loss, or None until this start has taken a step.
        statistics: The learner's latest metrics.
        learning_rate: The rate of the last step, if the learner reports it.
        other_services_mb: The memory of the run's other local services. Any thread may set it.
    """

    def __init__(
        self, run: RunFolder, config: RunConfig, clock: Callable[[], float] | None = None
    ) -> None:
        self._run, self._config, self._clock = run, config, clock or awake_clock()
        self.other_services_mb = 0.0
        self._memory = limits.MemoryBudget(memory_budget_mb(config))
        self._checkpoint_bytes = 0
        self._weights = weights.WeightStore(run)
        publishes_often = config.ON_POLICY and config.fleet.actors
        self._writer = BackgroundWriter(run) if publishes_often else WeightsWriter(run)
        saved = checkpoint_to_resume(run, config)
        placed = config.model_copy(update={"device": use_device(config.learner_device)})
        if config.device == "stub":
            self.learner: plugin.Learner = StubLearner(config)
        else:
            context = plugin.LearnerContext(run.path)
            self.learner = find_algorithm(config.algorithm).make_learner(placed, context)
        self._requests, self._requests_at = RequestQueue(run), 0.0
        self.pause = PauseWatch(run, awake_clock())
        self._request: tuple[str, bytes] | None = None
        self._averages = LossAverages(_ON_POLICY_LOSS_STEPS if config.ON_POLICY else _LOSS_STEPS)
        self.losses: Mapping[str, float] | None = None
        self.statistics: Mapping[str, float] = {}
        self.learning_rate: float | None = None
        self._open_jobs: dict[int, Job] = {}  # Their weights versions must not be pruned.
        self.progress = TrainingProgress()
        self._limit_replay()
        self._unreadable: int | None = None  # This counts uploads, until one has been read.
        self._restore(saved)
        self._unreadable = 0
        self.resumed_at = self.progress.seconds
        keep_stopped(run)  # A start that was killed could not do this itself.
        self._last_tick = self._checked_at = self._clock()
        # With a checkpoint from before its first step, a run that has trained always has one.
        self._saved_at = self._last_tick if saved else -math.inf
        self._publish()
        self._writer.flush()

    def _restore(self, saved: Checkpoint | None) -> None:
        """Refills the replay buffer, and then loads the checkpoint or the weights of `--from`."""
        replay = self._run / "replay"
        totals = replay_log.read_totals(replay)
        self._total_rows, self._total_games = totals.rows, 0
        for experience, total in replay_log.read_newest(replay, self._rows_needed()):
            self.add_experience(experience, total)
        self._total_games = totals.games
        if saved:
            try:
                self.learner.load_state(saved[0])
            except (KeyError, RuntimeError, ValueError) as error:
                cause = " ".join(str(error).split())
                at = traceback.extract_tb(error.__traceback__)[1]
                raise BadInput(
                    f"The checkpoint of {self._run} does not fit the settings in its run.json, or "
                    f"the algorithm's load_state ({type(error).__name__}: {cause:.200}, at "
                    f"{at.filename}:{at.lineno}). Restore whichever was changed."
                ) from error
            self.progress = saved[1]
        elif (origin := self._run / "origin.safetensors").exists():
            assert isinstance(self.learner, plugin.WarmStarts), "check_origin needs WarmStarts"
            self.learner.warm_start(unpack_weights(origin.read_bytes()))

    def _rows_needed(self) -> int:
        learner, rows = self.learner, self._total_rows
        return learner.rows_needed(rows) if isinstance(learner, plugin.KeepsReplay) else 0

    def add_experience(self, experience: Experience, total_rows: int) -> None:
        """Hands stored experience to the learner. `total_rows` includes its rows."""
        self._total_rows = total_rows
        self._total_games += experience.games
        try:
            self.learner.add_experience(experience, total_rows)
            self._unreadable = None
        except ValueError as error:  # It is on disk by now, and would crash every later start too.
            if self._unreadable is not None:
                self._unreadable += 1
                if self._unreadable >= _MAX_UNREADABLE:
                    raise
            log.warning("left out experience that cannot be read: %s", error)

    def take_jobs(self) -> Sequence[Job]:
        """Returns the jobs that the learner has issued since the last call."""
        jobs = self.learner.take_jobs() if isinstance(self.learner, plugin.IssuesJobs) else ()
        if jobs:  # A worker fetches their versions from the disk.
            self._writer.flush()
        self._open_jobs |= {job.id: job for job in jobs}
        return jobs

    def job_done(self, job_id: int, result: bytes | None) -> None:
        """Hands the learner a job's result, which is None if the job failed."""
        assert isinstance(self.learner, plugin.IssuesJobs)
        job = self._open_jobs.pop(job_id)
        try:
            self.learner.job_done(job, result)
        except ValueError as error:
            log.warning("left out a job's result that cannot be read: %s", error)
            self.learner.job_done(job, None)

    def needs_backpressure(self) -> bool:
        """Returns whether the actors should wait for training to catch up."""
        behind = isinstance(self.learner, plugin.KeepsReplay) and self.learner.needs_backpressure()
        return behind and self._config.fleet.training

    def directive(self) -> bytes:
        """Returns the learner's current message to the actors."""
        return self.learner.directive() if isinstance(self.learner, plugin.DirectsActors) else b""

    def _statistics(self) -> Mapping[str, float]:
        if not isinstance(self.learner, plugin.ReportsMetrics):
            return {}
        return plain_numbers(self.learner.statistics())

    def step(self) -> bool:
        """Takes a training step if one is due, and saves, publishes and prunes when those are due.

        It returns False if the learner had nothing to do, so that the caller may wait.

        Raises:
            Halt: If the run has to end, or has finished.
        """
        now, store = self._clock(), self._config.store
        was_paused = self.pause.paused
        if self.pause.poll():
            self._last_tick = now
            if not was_paused:  # The machine may well be switched off before the pause ends.
                self._save()
            if self._config.SERVES_CLIENTS:  # They go on acting, so a rollback cannot wait.
                self._serve_requests(now)
            return False
        self.progress.seconds += now - self._last_tick
        self._last_tick = now
        if now - self._saved_at >= store.checkpoint_seconds:
            self._save()
        self._serve_requests(now)
        worked = self._config.fleet.training and self._train_step()
        changed = self._unpublished or self._config.device == "stub"
        at_once = self._unpublished and self._config.ON_POLICY
        if at_once or (changed and now - self._published_at >= store.publish_seconds):
            self._publish()
        if now - self._checked_at >= _CHECK_SECONDS:
            self._checked_at = now
            shown, self.statistics = self.statistics, self._statistics()
            # Commands read the rating and the best version from the checkpoint.
            rated = any(shown.get(name) != self.statistics.get(name) for name in RATING_METRICS)
            if rated or (self._config.SERVES_CLIENTS and self._best() != self.progress.best):
                self._save()
            self._enforce_limits()
        if isinstance(self.learner, plugin.StopsRun) and (end := self.learner.stop_reason()):
            self.finish()
            raise end
        self._follow_budget(worked=worked)
        return worked

    def _best(self) -> int:
        learner = self.learner
        return learner.best_version() if isinstance(learner, plugin.TracksVersions) else LATEST

    def _budget_share(self) -> float:
        return budget_share(self._config, games=self._total_games, rows=self._total_rows)

    def _follow_budget(self, *, worked: bool) -> None:
        """Ends the run once it has collected its step budget, and has trained on that."""
        config = self._config
        if self._budget_share() >= 1 and (config.ON_POLICY or not worked):
            self.finish()
            raise Finished(f"The run has had its {config.step_budget:,} {steps_unit(config)}.")
        if worked and config.step_budget and config.IN_ENVS:  # The run may last only seconds.
            self.statistics = self._statistics()

    def _train_step(self) -> bool:
        """Steps the learner and averages its losses. Returns False if it waits for experience."""
        config = self._config
        by_clock = self.progress.seconds / (60 * config.horizon_minutes)
        if losses := self.learner.train_step(
            self._budget_share() if config.step_budget else by_clock
        ):
            losses = {} if losses is True else plain_numbers(losses)
            self.progress.train_steps += 1
            self._unpublished = True
            if isinstance(self.learner, plugin.ReportsMetrics):
                self.learning_rate = self.learner.learning_rate()
            self.losses = self._averages.update(losses)
        return losses is not None

    def _serve_requests(self, now: float) -> None:
        """Works on a command's oldest request. Its effect is saved before it is answered."""
        if not self._request and now >= self._requests_at:
            self._request, self._requests_at = self._requests.oldest(), now + _REQUEST_SECONDS
        if not self._request:
            return
        answer: bytes | None = b""
        if isinstance(self.learner, plugin.HandlesRequests):
            answer = self.learner.handle_request(self._request[1])
        if answer is not None:
            self._save()
            self._requests.answer(self._request[0], answer)
            self._request = None

    def finish(self) -> None:
        """Saves a checkpoint and publishes the last weights, at the end of a start."""
        self._save()
        if self._unpublished:
            self._publish()
        self._writer.flush()
        keep_stopped(self._run)
        self.statistics = self._statistics()

    def _finite_weights(self) -> Mapping[str, Tensors]:
        models = self.learner.weights()
        check_weights(models, self._config.signatures())
        if not all(np.isfinite(a).all() for arrays in models.values() for a in arrays.values()):
            raise Halt(
                "The weights are no longer finite, so they were neither published nor saved. "
                "Resume to go on from the last checkpoint, with a lower learning rate."
            )
        return models

    def _publish(self) -> None:
        models = self._finite_weights()
        data = pack_weights(models)
        version = self._writer.add(data)
        parameters = sum(a.size for arrays in models.values() for a in arrays.values())
        self.published = PublishedWeights(version, data, parameters)
        self._published_at, self._unpublished = self._clock(), False
        if isinstance(self.learner, plugin.TracksVersions):
            self.learner.on_published(version, self.progress.seconds)

    def _save(self) -> None:
        """Writes a checkpoint, and then prunes the weights versions that it does not need."""
        self._finite_weights()
        self._writer.flush()
        tracker = self.learner if isinstance(self.learner, plugin.TracksVersions) else None
        self.progress.best = best = self._best()
        state = self.learner.save_state()
        check_arrays("save_state()", state.tensors)
        self._checkpoint_bytes = save_checkpoint(self._run / "checkpoints", state, self.progress)
        self._weights.record_best(best)
        pinned = {version for job in self._open_jobs.values() for version in job.versions}
        pinned |= {best, *(tracker.pinned_versions() if tracker else ())}
        self._weights.prune(self._config.store.weights_mb << 20, pinned)
        self._saved_at = self._clock()

    def _used_mb(self) -> float:
        return machine.rss_mb() + self.other_services_mb

    def _limit_replay(self) -> None:
        if isinstance(self.learner, plugin.KeepsReplay):
            replay_mb = self.learner.replay_bytes() / 2**20
            limit_mb = self._memory.replay_limit_mb(used_mb=self._used_mb(), replay_mb=replay_mb)
            self.learner.limit_replay(int(limit_mb * 2**20))

    def _enforce_limits(self) -> None:
        """Prunes the replay, and saves and stops the run if memory or disk space is short."""
        keep_from, budget = self._total_rows - self._rows_needed(), self._config.store.replay_mb
        replay_log.prune(self._run / "replay", keep_from_row=keep_from, budget_bytes=budget << 20)
        self._limit_replay()
        # Until there has been one, a checkpoint is taken to hold the weights four times over.
        checkpoint = self._checkpoint_bytes or 4 * len(self.published.data)
        save_mb = 2 * (checkpoint + len(self.published.data)) / 2**20
        used_mb, reserve_mb = self._used_mb(), self._config.limits.free_disk_mb
        memory = self._memory.shortage(used_mb=used_mb, available_mb=machine.available_mb())
        disk = limits.disk_shortage(self._run.path, reserve_mb=reserve_mb, save_mb=save_mb)
        if shortage := memory or disk:
            self.finish()
            raise Halt(f"The run is saved and stopped, because {shortage}")

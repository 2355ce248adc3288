"""Runs `--actors 0`, in which rollouts, inference and training take turns in one process."""

import time
from collections import deque
from collections.abc import Callable

from volley.config.device_probe import use_device
from volley.devices import primary_device
from volley.errors import Failure, Finished, Halt
from volley.inference.backends import make_backends
from volley.inference.batch_splitter import BatchSplitter
from volley.plugin import LATEST, YIELD, Evaluate, InferenceTask, Job, JobTask, RunConfig, Tensors
from volley.plugin.checks import checked_rows
from volley.plugin.registry import find_algorithm
from volley.plugin.rollouts import close_tasks
from volley.runners.runner import Runner
from volley.runtime.process import Process, own_gauges
from volley.runtime.seeding import stream_seed
from volley.store.id_allocator import service_ids
from volley.store.replay_log import ReplayLog
from volley.store.run import RunFolder
from volley.store.weights import WeightStore
from volley.store.weights_file import unpack_weights
from volley.telemetry.counters import RoleGauges
from volley.telemetry.status_writer import StatusWriter
from volley.training.trainer import Trainer
from volley.wire.histograms import count_batch

_DEFAULT_GAMES = 64
_STATUS_SECONDS = 0.5
_PAUSED_SECONDS = 0.05


class SerialRunner(Runner):
    """Does the work of all the services on one thread, with no sockets.

    Args:
        run: The run's folder, whose lock the caller holds.
        config: The run's settings.
        clock: Times the schedules. With `time.process_time`, a busy machine changes nothing.
    """

    def __init__(
        self, run: RunFolder, config: RunConfig, clock: Callable[[], float] | None = None
    ) -> None:
        self._run, self._config, self._signatures = run, config, config.signatures()
        self._replay_log = ReplayLog(run / "replay", counts_only=config.ON_POLICY)
        self._writer = StatusWriter(run, config)
        self.status = self._writer.status
        self.status.services = [Process.of("learner")]
        if config.learner_device == "cpu":  # Otherwise inference shares the learner's GPU.
            use_device(primary_device(config.workers or [config.device]))
        self.trainer = Trainer(run, config, clock)
        self._actor_id = service_ids(run).allocate()
        self._algorithm = find_algorithm(config.algorithm)
        seed = stream_seed(config.seed, self._actor_id, 0)
        self._group = self._algorithm.make_rollout_group(config, seed)
        self._weights = WeightStore(run)
        self._backends = make_backends(config)
        self._models: dict[str, Evaluate] = {}
        self._version = self._sequence = 0
        self._jobs: deque[tuple[Job, JobTask]] = deque()
        self._pinned: dict[int, dict[str, Evaluate]] = {}  # the first job's versions
        self._splitter = BatchSplitter()
        self._written_at, self._stopped = time.monotonic(), False

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Closes a run that a `Failure` has ended, whether `poll` or its caller raised that."""
        if isinstance(error, Halt):
            if self._run.is_run():  # Nothing is written into a folder that is being deleted.
                self.stop(error)
        elif isinstance(error, Failure):  # An error of a user's env leaves what was learned sound.
            self.stop()
        self._close_envs()

    def poll(self) -> bool:
        try:
            self.step()
        except Finished as end:
            self.stop(end)
            self.finished = True
        return not self.finished

    def step(self) -> None:
        """Takes a training step if one is due, and otherwise evaluates one batch of rollouts."""
        stepped = self.trainer.step()
        if self.trainer.pause.paused:
            time.sleep(_PAUSED_SECONDS)
        elif not stepped:
            self._load_latest()
            self._work_on_jobs()
            self._play()
        if time.monotonic() - self._written_at >= _STATUS_SECONDS:
            self._written_at = time.monotonic()
            self._replay_log.sync()
            self.status.roles = {"learner": RoleGauges.of([own_gauges()])}
            self._writer.write(self._replay_log.totals, self.trainer)

    def _load_latest(self) -> None:
        published = self.trainer.published
        if self._version != published.version:
            self._version = self.status.worker_version = published.version
            self._models = self._load(unpack_weights(published.data))

    def _load(self, models: dict[str, Tensors]) -> dict[str, Evaluate]:
        loaded = {model: self._backends[model].load(tensors) for model, tensors in models.items()}
        self.status.backend = ",".join(sorted({each.name for each in self._backends.values()}))
        return loaded

    def _play(self) -> None:
        group, steps = self._group, self._group.steps
        group.set_workload(self._config.fleet.games or _DEFAULT_GAMES, self.trainer.directive())
        self._advance(group)
        self.status.simulations += group.steps - steps
        if experience := group.collect():
            self._sequence += 1
            self._replay_log.append(self._actor_id, self._sequence, experience)
            self.trainer.add_experience(experience, self._replay_log.totals.rows)

    def _work_on_jobs(self) -> None:
        for job in self.trainer.take_jobs():
            if all(map(self._weights.get, job.versions)):
                self._jobs.append((job, self._algorithm.make_job(self._config, job)))
            else:
                self.trainer.job_done(job.id, None)
        if self._jobs and not self._advance(self._jobs[0][1]):
            job, task = self._jobs.popleft()
            self._pinned.clear()
            self.trainer.job_done(job.id, task.result())

    def _advance(self, task: InferenceTask) -> bool:
        """Answers a task's next request, and returns False if the task has nothing to do."""
        request, status = task.request(), self.status
        if request is None or request is YIELD:
            return request is YIELD
        if request.version != LATEST and request.version not in self._pinned:
            self._pinned[request.version] = self._load(self._run.load_weights(request.version))
        rows = checked_rows(request, self._signatures)
        started, models = time.monotonic(), self._pinned.get(request.version, self._models)
        outputs = self._splitter.evaluate(models[request.model], rows)
        status.busy_seconds += time.monotonic() - started
        dtype = self._signatures[request.model].outputs.dtype
        task.deliver(outputs.astype(dtype, copy=False), request.version or self._version)
        status.evaluations += len(rows)
        status.batches += 1
        count_batch(status.batch_sizes, len(rows))
        return True

    def stop(self, halted: Halt | None = None) -> None:
        """Saves the run, once. A trainer that has `halted` has already saved whatever was sound."""
        if self._stopped:
            return
        self._stopped = True
        self._replay_log.close()
        if halted:
            self.status.halted = str(halted)
        else:
            self.trainer.finish()
        self.status.services = []
        self._writer.write(self._replay_log.totals, self.trainer, last=True)
        self._close_envs()

    def _close_envs(self) -> None:
        close_tasks([self._group, *(task for _, task in self._jobs)])

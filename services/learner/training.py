"""The thread on which the algorithm runs, so that the learner's socket loop always answers."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from volley.config.schema import RunConfig
from volley.errors import Failure
from volley.fleet.trainer import Trainer
from volley.store.run import RunFolder
from volley.wire.messages import Job

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.02
_MOST_WAITING = 4096


class Training:
    """The socket loop reads the public attributes, and hands everything else over with `post`."""

    def __init__(self, run: RunFolder, config: RunConfig) -> None:
        self.trainer: Trainer | None = None
        self.directive = b""
        self.jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._behind = False
        self._inbox: queue.SimpleQueue[Callable[[Trainer], None]] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._turned = time.monotonic()
        self._overdue = False
        self._outcome = ThreadPoolExecutor(1, "training").submit(self._train, run, config)

    @property
    def hold(self) -> bool:
        return self._behind or self._inbox.qsize() > _MOST_WAITING

    def post(self, task: Callable[[Trainer], None]) -> None:
        self._inbox.put(task)

    def check(self) -> None:
        """Raises what the thread raised, and logs a step that overruns its declared time."""
        if self._outcome.done():
            self._outcome.result()
            raise Failure("Training ended by itself.")
        limit = self.trainer.learner.step_seconds if self.trainer else float("inf")
        overdue = time.monotonic() - self._turned > limit
        if overdue and not self._overdue:
            log.warning("a training step has taken over %.0f s", limit)
        self._overdue = overdue

    def finish(self) -> None:
        """Saves, and returns once that is done."""
        self._stopping.set()
        self._outcome.result()

    def _train(self, run: RunFolder, config: RunConfig) -> None:
        self.trainer = trainer = Trainer(run, config)
        while not self._stopping.is_set():
            self._turned = time.monotonic()
            self._drain(trainer)
            if not trainer.work():
                self._stopping.wait(_IDLE_SECONDS)
            self._behind, self.directive = trainer.behind(), trainer.learner.directive()
            for job in trainer.new_jobs():
                self.jobs.put(job)
        self._drain(trainer)
        trainer.finish()

    def _drain(self, trainer: Trainer) -> None:
        for _ in range(self._inbox.qsize()):
            self._inbox.get()(trainer)

"""`--actors 0`: search, inference and training take turns in one process, with no sockets."""

import time
from collections.abc import Callable

from volley import plugin
from volley.config.schema import RunConfig
from volley.fleet.process import Process
from volley.fleet.shares import stream_seed
from volley.fleet.status import StatusWriter
from volley.fleet.trainer import Trainer
from volley.nets.backends import backends
from volley.plugin import Evaluate, Group
from volley.store import weights
from volley.store.journal import Journal
from volley.store.run import Counter, RunFolder

_GAMES = 64
_STATUS_SECONDS = 0.5


class Solo:
    """`clock` times the schedules. With `time.process_time`, a busy machine changes nothing."""

    def __init__(
        self, run: RunFolder, config: RunConfig, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._config = config
        self._journal = Journal(run / "replay")
        self._writer = StatusWriter(run, config)
        self.status = self._writer.status
        self.status.services = [Process.of("learner")]
        self.trainer = Trainer(run, config, clock)
        self._actor = Counter(run / "ids.json").take()
        actor = plugin.part(config.algorithm, "actor")
        self._group: Group = actor.group(config, stream_seed(config.seed, self._actor, 0))
        self._backends = backends(config)
        self._models: dict[str, Evaluate] = {}
        self._version = self._sequence = 0
        self._written = time.monotonic()

    def turn(self) -> None:
        """One training step if one is due, and else one batch of search and inference."""
        if not self.trainer.work():
            self._play()
        if time.monotonic() - self._written >= _STATUS_SECONDS:
            self._written = time.monotonic()
            self._journal.sync()
            self._writer.write(self._journal.ledger, self.trainer)

    def _play(self) -> None:
        trainer, group, status = self.trainer, self._group, self.status
        if self._version != trainer.published.version:
            self._version = status.worker_version = trainer.published.version
            for model, tensors in weights.unpack(trainer.published.data).items():
                self._models[model] = self._backends[model].load(tensors)
                status.backend = self._backends[model].name
        steps = group.steps
        group.steer(self._config.fleet.games or _GAMES, trainer.learner.directive())
        if request := group.request():
            started = time.monotonic()
            outputs = self._models[request.model](request.rows)
            status.busy_seconds += time.monotonic() - started
            dtype = self._config.signatures()[request.model].outputs.dtype
            group.deliver(outputs.astype(dtype, copy=False), self._version)
            status.evaluations += len(request.rows)
            status.batches += 1
        status.simulations += group.steps - steps
        if experience := group.collect():
            self._sequence += 1
            self._journal.append(self._actor, self._sequence, experience)
            trainer.add(experience, self._journal.ledger.rows)

    def finish(self) -> None:
        self._journal.close()
        self.trainer.finish()
        self.status.services = []
        self._writer.write(self._journal.ledger, self.trainer, last=True)

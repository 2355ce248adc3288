"""How a run is doing: what its learner last wrote, checked against the disk and the processes."""

import json
import time
from collections import deque
from contextlib import suppress

from pydantic import BaseModel, Field

from volley.config.schema import RunConfig
from volley.fleet.process import Process
from volley.fleet.traffic import Traffic
from volley.fleet.trainer import Trainer
from volley.store.files import write_json
from volley.store.journal import Ledger, read_ledger
from volley.store.metrics import MetricsLog
from volley.store.run import RunFolder
from volley.store.weights import WeightsShelf

_RATE_SECONDS = 5.0
_METRICS_SECONDS = 5.0


class Status(Traffic):
    run: str = ""
    algorithm: str = ""
    device: str = ""
    backend: str = ""
    live: bool = False
    games: int = 0
    rows: int = 0
    train_steps: int = 0
    weights_version: int = 0
    worker_version: int = 0
    seconds: float = 0
    seconds_left: float | None = None
    evaluations_per_second: float = 0
    games_per_second: float = 0
    mean_batch: float = 0
    losses: dict[str, float] = Field(default_factory=dict)
    statistics: dict[str, float] = Field(default_factory=dict)
    services: list[Process] = Field(default_factory=list)


class Launch(BaseModel):
    """`launch.json`: what the process that holds the run's lock has started."""

    address: str | None = None  # the learner's, unless everything runs in one process
    owner: Process
    children: list[Process] = []
    deadline: float | None = None  # on the owner's monotonic clock

    def save(self, run: RunFolder) -> None:
        write_json(run / "launch.json", self.model_dump(), durable=False)


def read_launch(run: RunFolder) -> Launch | None:
    """None unless its owner is still running."""
    with suppress(OSError, ValueError):
        launch = Launch.model_validate_json((run / "launch.json").read_bytes())
        if launch.owner.alive():
            return launch
    return None


def last_written(run: RunFolder) -> Status:
    with suppress(OSError, ValueError):
        return Status.model_validate(json.loads((run / "status.json").read_bytes()))
    return Status()


def read_status(run: RunFolder, config: RunConfig | None = None) -> Status:
    config, status, launch = config or run.config(), last_written(run), read_launch(run)
    status.run, status.algorithm, status.device = str(run), config.algorithm, config.device
    known = [*status.services, *([launch.owner, *launch.children] if launch else [])]
    services = {p.pid: p for p in known if p.role != "supervisor" and p.alive()}
    status.services = list(services.values())
    status.live = launch is not None
    if launch and launch.deadline is not None:
        status.seconds_left = max(0, launch.deadline - time.monotonic())
    if not any(process.role == "learner" for process in status.services):
        ledger = read_ledger(run / "replay")
        status.games, status.rows = ledger.games, ledger.rows
        status.weights_version = max(WeightsShelf(run).versions(), default=0)
        status.evaluations_per_second = status.games_per_second = 0
    return status


class StatusWriter:
    """The learner's side: writes `status.json`, and now and then a line of metrics."""

    def __init__(self, run: RunFolder, config: RunConfig) -> None:
        self._run = run
        self.status = last_written(run)
        self._history: deque[tuple[float, Status]] = deque()
        self._metrics = MetricsLog(run, config.store.metrics_mb << 20)
        self._logged = time.monotonic()

    def write(self, ledger: Ledger, trainer: Trainer | None, *, last: bool = False) -> None:
        now, status = time.monotonic(), self.status
        status.games, status.rows = ledger.games, ledger.rows
        if trainer:
            status.train_steps = trainer.progress.train_steps
            status.seconds = trainer.progress.seconds
            status.weights_version = trainer.published.version
            status.losses = dict(trainer.losses) or status.losses
            status.statistics = dict(trainer.statistics) or status.statistics
        if self._history:
            then, before = self._history[0]
            evaluations = status.evaluations - before.evaluations
            status.evaluations_per_second = evaluations / (now - then)
            status.games_per_second = (status.games - before.games) / (now - then)
            if evaluations:
                status.mean_batch = evaluations / (status.batches - before.batches)
            if now - then > _RATE_SECONDS:
                self._history.popleft()
        self._history.append((now, status.model_copy()))
        write_json(self._run / "status.json", status.model_dump(), durable=last)

        if last or now - self._logged >= _METRICS_SECONDS:
            self._logged = now
            figures = {k: v for k, v in status if type(v) in (int, float)}
            losses = {f"loss/{name}": value for name, value in status.losses.items()}
            self._metrics.record(figures | losses | status.statistics)
        if last:
            self._metrics.close()

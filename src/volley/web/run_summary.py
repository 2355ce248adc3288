"""Reads the present state of each run, which the pages poll."""

import os
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from volley.errors import Failure
from volley.plugin import Download
from volley.plugin.registry import find_algorithm
from volley.runtime.service_spec import plan_services
from volley.store.kept_versions import read_kept
from volley.store.run import RunFolder
from volley.store.weights import WeightStore
from volley.telemetry.events import Event, last_sign_of_life, read_events, sudden_end
from volley.telemetry.status import Status, learner_reports, read_status
from volley.web.exports import ExportProgress
from volley.wire.messages import Role

State = Literal["waiting", "starting", "live", "paused", "unresponsive", "stopped", "failed"]

_MAX_EVENTS = 30  # of faults, and of the other kinds
_UNRESPONSIVE_SECONDS = 30.0
_SETTLED_SECONDS = 2.0  # A file's time is too coarse to show a change right after another.


@dataclass(frozen=True)
class RunSummary:
    """Summarises a run as one entry of `GET /runs`. The pages read these fields by name."""

    name: str
    state: State = "waiting"
    problem: str = ""  # why the rest is missing
    id: str = ""
    preset: str = ""
    status: Status | None = None
    planned: dict[str, int] = field(default_factory=dict)  # services by role, as it is configured
    has_net: bool = False
    tabs: dict[str, str] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    faults: int = 0  # This includes those that `events` has no room for.
    best: int | None = None  # the version that the learner has chosen, if it has
    tags: dict[str, int] = field(default_factory=dict)
    downloads: Sequence[Download] = ()
    export: ExportProgress | None = None  # the last one that this server has started
    writable: bool = False
    resume_command: str = ""


class Summaries:
    """Summarises runs. One that has ended is read again only when its folder changes."""

    def __init__(self) -> None:
        self._ended: dict[Path, tuple[float, RunSummary]] = {}

    def of(self, runs: Sequence[RunFolder]) -> list[RunSummary]:
        return [
            replace(self._cached(run), name=name)
            for run, name in zip(runs, _names(runs), strict=True)
        ]

    def _cached(self, run: RunFolder) -> RunSummary:
        changed = _changed_at(run)
        if (known := self._ended.get(run.path)) and known[0] == changed:
            return known[1]
        settled = time.time() - changed > _SETTLED_SECONDS
        try:
            summary = _summary(run)
        except (Failure, OSError) as error:
            return RunSummary("", problem=_printable(str(error)))
        if settled and summary.state in ("stopped", "failed"):
            self._ended[run.path] = changed, summary
        return summary


def _names(runs: Sequence[RunFolder]) -> list[str]:
    """Names each run by its folder, or by its path below the common one where names are alike."""
    paths = [run.path.resolve() for run in runs]
    names = [path.name for path in paths]
    if len(set(names)) < len(set(paths)):
        names = [str(path.relative_to(os.path.commonpath(paths))) for path in paths]
    return list(map(_printable, names))


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()  # A folder's name need not be UTF-8.


def _changed_at(run: RunFolder) -> float:
    latest = 0.0
    for name in "", "run.json", "status.json", "logs/run.log", "weights":
        with suppress(OSError):
            latest = max(latest, (run / name).stat().st_ctime)
    return latest


def _summary(run: RunFolder) -> RunSummary:
    manifest, config = run.manifest(), run.config()
    algorithm, status = find_algorithm(config.algorithm), read_status(run, config)
    status.run = _printable(status.run)
    events = read_events(run)
    if not status.live and (end := sudden_end(run)):
        events.append(end)
    faults = [event for event in events if event.kind in ("fault", "failure")]
    shown = {*faults[-_MAX_EVENTS:], *events[-_MAX_EVENTS:]}
    roles = [service.role for service in plan_services(config)]
    has_weights = bool(status.weights_version) and config.device != "stub"
    return RunSummary(
        name="",
        state=_state(run, status, events),
        id=manifest.id,
        preset=manifest.preset,
        status=status,
        planned={role: roles.count(role) for role in get_args(Role)} | {"learner": 1},
        has_net=bool(config.signatures()),
        tabs=dict(algorithm.views(config).tabs),
        events=[event for event in events if event in shown],
        faults=len(faults),
        best=WeightStore(run).recorded_best() or None,
        tags=read_kept(run).tags,
        downloads=algorithm.downloads(config) if has_weights else (),
        writable=os.access(run.path, os.W_OK),
        resume_command=shlex.join(["volley", "resume", status.run]),
    )


def _state(run: RunFolder, status: Status, events: Sequence[Event]) -> State:
    if not status.live:
        turns = [event.kind for event in events if event.kind in ("start", "failure")]
        return "failed" if turns[-1:] == ["failure"] else "stopped"
    if status.paused:
        return "paused"
    if time.time() - last_sign_of_life(run) > _UNRESPONSIVE_SECONDS:
        return "unresponsive"
    return "live" if learner_reports(run, status) else "starting"

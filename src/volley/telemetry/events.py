"""Records and reads what has happened to a run: its starts, its faults and its warnings."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from volley.errors import Failure, Finished
from volley.store.logs import log_event
from volley.store.run import RunFolder
from volley.telemetry.launch import last_launch
from volley.telemetry.status import last_status

Kind = Literal["start", "warning", "fault", "failure"]
"""A run goes on after a `fault`, and ends with a `failure`."""

_FAILED = "The run failed: "
_ROLLED_BACK = "The learner's last start ended without saving"
_TAIL_BYTES = 1 << 16
_ENTRY = re.compile(r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) ", re.MULTILINE)
_START = re.compile(r"New run in |Resuming |\S+ changes from ")
_FAULT = re.compile(r"ended with code|is frozen, and is replaced|stopped sending heartbeats")
_SIGKILL_CAUSES = "by a user, or by the kernel for lack of memory"


@dataclass(frozen=True)
class Event:
    """Holds one entry of `run.log`. Its time is local to the machine that trained."""

    time: str
    kind: Kind
    text: str


@contextmanager
def recording_failure(run: RunFolder) -> Iterator[None]:
    """Writes the error that ends a run to `run.log`, since its terminal may be long gone."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, Finished) and run.is_run():
            kind = "" if isinstance(error, Failure) else f"{type(error).__name__}: "
            log_event(run, _FAILED + kind + " ".join(str(error).split()))
        raise


def record_rollback(run: RunFolder, lost_seconds: float) -> None:
    lost = f"{lost_seconds:.0f} seconds of training"
    log_event(run, f"{_ROLLED_BACK}, so it goes back to its checkpoint and loses {lost}.")


def read_events(run: RunFolder) -> list[Event]:
    """Returns the newest entries of `run.log`, oldest first."""
    text = ""
    with suppress(OSError), (run / "logs/run.log").open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = file.read().decode(errors="replace")
    events: list[Event] = []
    _, *parts = _ENTRY.split(text)
    for time, entry in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        kind = _kind(entry, after_fault=bool(events) and events[-1].kind == "fault")
        cause = f" ({_SIGKILL_CAUSES})" if entry.endswith("code -9: Killed") else ""
        events.append(Event(time, kind, entry + cause))
    return events


def sudden_end(run: RunFolder) -> Event | None:
    """Returns the failure of a run that is not live, if it was killed and could record nothing."""
    launch = last_launch(run)
    if not launch or launch.owner.alive():
        return None
    unsaved = bool(last_status(run).services)  # The last status of a start lists none.
    if not unsaved and launch.owner.role != "supervisor":
        return None
    time = f"{datetime.fromtimestamp(last_sign_of_life(run)):%Y-%m-%d %H:%M:%S}"
    cause = f"Process {launch.owner.pid} was killed ({_SIGKILL_CAUSES}), or its machine went down."
    if launch.owner.host != socket.gethostname():  # Only its silence can be seen from here.
        if not unsaved:
            return None
        cause = f"The learner on {launch.owner.host} stopped reporting, and had not saved."
    outcome = "The run resumes from its last checkpoint." if unsaved else "The run was saved."
    return Event(time, "failure", f"{cause} {outcome}")


def last_sign_of_life(run: RunFolder) -> float:
    """Returns when the run last wrote its status or started a service, as a Unix time."""
    latest = 0.0
    for name in "status.json", "launch.json":
        with suppress(OSError):
            latest = max(latest, (run / name).stat().st_mtime)
    return latest


def _kind(entry: str, *, after_fault: bool) -> Kind:
    if entry.startswith(_FAILED):
        return "failure"
    if entry.startswith(_ROLLED_BACK):  # It is the only trace of a crash that no runner saw.
        return "warning" if after_fault else "fault"
    if _START.match(entry):
        return "start"
    return "fault" if _FAULT.search(entry) else "warning"

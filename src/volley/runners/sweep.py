"""Trains the runs of `volley sweep` side by side, each in a child process on cores of its own."""

import os
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from volley import machine
from volley.runners.child_process import ChildProcess
from volley.runners.sweep_plan import SweepPlan, Trial
from volley.runners.training_child import start_training
from volley.runtime.shutdown import StopRequest
from volley.store.logs import last_line
from volley.store.run import RunFolder
from volley.telemetry.status import last_status

_POLL_SECONDS = 0.1
_REPORT_SECONDS = 30.0


@dataclass
class SweepOutcome:
    """Lists the runs that are done, and why others failed. Any other run is unfinished."""

    done: set[RunFolder] = field(default_factory=set)
    errors: dict[RunFolder, str] = field(default_factory=dict)


class SweepRunner:
    """Works through a plan. A run that fails is reported, and the others go on.

    Args:
        plan: The runs.
        source: The preset or the file.
        assignments: The settings that all runs share, as values of `--set`.
        say: Shows the user one line.
    """

    def __init__(
        self, plan: SweepPlan, source: str, assignments: Sequence[str], say: Callable[[str], None]
    ) -> None:
        self._plan, self._source, self._assignments, self._say = plan, source, assignments, say
        self._outcome = SweepOutcome({trial.folder for trial in plan.trials if plan.is_done(trial)})
        self._waiting = deque(t for t in plan.trials if t.folder not in self._outcome.done)
        self._running: dict[int, tuple[Trial, ChildProcess]] = {}  # by slot
        # Every run gets as many cores as any other, so that equal times are comparable.
        self._cores_each = machine.cores() // plan.parallel

    def run(self, stop: StopRequest) -> SweepOutcome:
        """Trains until every run has ended. On `stop`, those under way save and stop."""
        self._say(
            f"{len(self._waiting)} of {len(self._plan.trials)} runs are still to be trained, "
            f"{self._plan.parallel} at a time. Ctrl-C saves and stops."
        )
        report_at = time.monotonic() + _REPORT_SECONDS
        try:
            while (self._waiting or self._running) and not stop:
                for slot in range(self._plan.parallel):
                    if self._waiting and slot not in self._running:
                        self._start(self._waiting.popleft(), slot)
                time.sleep(_POLL_SECONDS)
                self._collect(stop)
                if time.monotonic() >= report_at:
                    report_at = time.monotonic() + _REPORT_SECONDS
                    self._report()
        finally:
            # After a second Ctrl-C nobody waits, and the children end because their parent has.
            for _, child in self._running.values():
                child.process.terminate()
        while self._running:
            time.sleep(_POLL_SECONDS)
            self._collect(stop)
        return self._outcome

    def _start(self, trial: Trial, slot: int) -> None:
        plan, parent = self._plan, trial.folder.path.parent
        flags = {"run": parent, "seeds": trial.seed, "minutes": plan.minutes, "steps": plan.steps}
        flags["actors"] = 0 if plan.one_process else None
        assignments = [*self._assignments, *trial.combination.assignments]
        parent.mkdir(parents=True, exist_ok=True)
        allowed = sorted(os.sched_getaffinity(0))
        with _log_path(trial).open("ab") as log:
            child = start_training(
                self._source, flags, assignments, stdout=subprocess.DEVNULL, stderr=log
            )
        self._running[slot] = trial, child
        with suppress(OSError):  # Python is still starting, so the child has only this one thread.
            os.sched_setaffinity(
                child.process.pid, allowed[slot * self._cores_each :][: self._cores_each]
            )
        self._say(f"{trial.folder} has started.")

    def _collect(self, stop: StopRequest) -> None:
        """Records the outcome of each run whose process has ended."""
        for slot, (trial, child) in list(self._running.items()):
            if child.process.poll() is None:
                continue
            del self._running[slot]
            end, folder = child.wait(), trial.folder
            # A run that ends with 0 and gives a reason was finished by its algorithm.
            finished = not end.code and last_status(folder).halted
            if finished or (not end.fatal_error and self._plan.is_done(trial)):
                self._outcome.done.add(folder)
                self._say(f"{folder} is done.")
            elif stop or not end.code:
                self._say(f"{folder} was stopped.")
            else:
                log = _log_path(trial)
                cause = end.fatal_error or f"It ended with code {end.code}: {last_line(log)}"
                self._outcome.errors[folder] = cause
                self._say(f"{folder} failed, and its output is in {log}. {cause}")

    def _report(self) -> None:
        ended = len(self._plan.trials) - len(self._waiting) - len(self._running)
        self._say(f"{ended} of {len(self._plan.trials)} runs have ended.")
        for trial, _ in self._running.values():
            with suppress(OSError):
                self._say(f"  {trial.folder}: {last_line(_log_path(trial))}")


def _log_path(trial: Trial) -> Path:
    """Returns a file beside the run, since a run that fails at its start has no folder."""
    return trial.folder.path.with_suffix(".log")

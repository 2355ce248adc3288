"""Starts a local fleet as separate processes, restarts those that die, and stops them all."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from volley.errors import BadInput, Failure
from volley.fleet.opening import OpenRun
from volley.fleet.process import Process
from volley.fleet.status import Launch
from volley.store.logs import last_words, log_path, note, rotate
from volley.wire.addresses import private_endpoint

_RESTART_SECONDS = 1.0
_SETTLED_SECONDS = 60.0  # a service that lived this long did not die of starting
_MOST_FALSE_STARTS = 4
_SAVE_SECONDS = 30.0
_EXIT_SECONDS = 2.0


@dataclass
class _Service:
    role: str
    log: Path
    process: subprocess.Popen[bytes] | None = None
    since: float = 0  # when it started, or when it died
    false_starts: int = 0


class Supervisor:
    """A context: on leaving it, no service is left."""

    def __init__(self, run: OpenRun, *, deadline: float | None = None) -> None:
        self._run, self._deadline = run, deadline
        self._address = private_endpoint()
        fleet = run.config.fleet
        serves = bool(run.config.signatures())
        counts = {
            "learner": 1,
            "gpu_worker": int(serves),
            "dispatcher": fleet.dispatchers * serves,
            "actor": fleet.actors,
        }
        self._services = [
            _Service(role, log_path(run.folder, f"{role}-{index}"))
            for role, count in counts.items()
            for index in range(count)
        ]
        self._learner = self._services[0]

    def __enter__(self) -> Self:
        try:
            self._start(self._services)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes():
            process.kill()
        for process in self._processes():
            process.communicate()

    def tend(self) -> bool:
        """Restarts what has died. False once the learner has ended the run."""
        now, due = time.monotonic(), []
        for service in self._services:
            rotate(service.log, self._run.config.store.log_mb << 20)
            if service.process is None:
                if now - service.since >= _RESTART_SECONDS:
                    due.append(service)
            elif service.process.poll() is not None:
                if service is self._learner and service.process.returncode == 0:
                    return False
                self._bury(service, now)
        if due:
            self._start(due)
        return True

    def stop(self) -> None:
        """Asks every service to stop, and waits while the learner saves."""
        for process in self._processes():
            process.terminate()
            process.send_signal(signal.SIGCONT)
        if learner := self._learner.process:
            try:
                code = learner.wait(_SAVE_SECONDS)
            except subprocess.TimeoutExpired:
                raise Failure("The learner did not stop; its last checkpoint stands.") from None
            # One that is only starting has nothing to save, and dies of the signal.
            if code not in (0, -signal.SIGTERM):
                raise Failure(f"The learner could not save: {last_words(self._learner.log)}")
        deadline = time.monotonic() + _EXIT_SECONDS
        for process in self._processes():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))

    def _bury(self, service: _Service, now: float) -> None:
        assert service.process is not None
        service.process.communicate()
        code, lived = service.process.returncode, now - service.since
        service.false_starts = service.false_starts + 1 if lived < _SETTLED_SECONDS else 0
        service.process, service.since = None, now
        cause = signal.strsignal(-code) if code < 0 else last_words(service.log)
        note(self._run.folder, f"{service.log.stem} ended with code {code}: {cause}")
        if code == BadInput.exit_code or service.false_starts >= _MOST_FALSE_STARTS:
            self.stop()
            if code == BadInput.exit_code:
                raise BadInput(cause)
            raise Failure(f"The {service.role} keeps ending: {cause}\nIts log is {service.log}")

    def _start(self, services: list[_Service]) -> None:
        for service in services:
            command = [sys.executable, "-P", "-m", "volley", service.role.replace("_", "-")]
            inherited = []
            if service is self._learner:
                inherited.append(self._run.lock)
                command += [os.fspath(self._run.folder.path.resolve()), "--bind", self._address]
                command += ["--supervised"]
            else:
                command += ["--connect", self._address, "--supervised"]
            with service.log.open("ab") as log:
                # In a group of its own, so that Ctrl-C reaches only the supervisor. But in the
                # same session: Linux shares time equally among sessions, whatever their niceness.
                service.process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=inherited,
                    process_group=0,
                )
            service.since = time.monotonic()
        Launch(
            address=self._address,
            owner=Process.of("supervisor"),
            children=[Process.of(s.role, s.process.pid) for s in self._services if s.process],
            deadline=self._deadline,
        ).save(self._run.folder)

    def _processes(self) -> list[subprocess.Popen[bytes]]:
        return [service.process for service in self._services if service.process]

"""Starts a local fleet as separate processes, restarts those that fail, and stops them all."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from volley.errors import BadInput, Failure, Halt
from volley.fleet.clock import awake_clock
from volley.fleet.crew import Post, crew
from volley.fleet.door import Door
from volley.fleet.opening import OpenRun
from volley.fleet.process import Process
from volley.fleet.restarts import MOST_FALSE_STARTS, RESTART_SECONDS, SETTLED_SECONDS
from volley.fleet.status import Launch, last_written
from volley.store.logs import last_words, log_path, note, rotate
from volley.wire.addresses import private_endpoint

_FROZEN_SECONDS = 5.0
_INSPECT_SECONDS = 1.0
_SAVE_SECONDS = 30.0
_EXIT_SECONDS = 2.0


@dataclass
class _Service:
    post: Post
    log: Path
    process: subprocess.Popen[bytes] | None = None
    since: float = 0  # when it started, or when it died
    false_starts: int = 0
    worked: bool = False  # whether the run has got further since this one started
    running_at: float = 0  # when it was last seen not to be frozen
    line: socket.socket | None = None  # its standard input; it stops when this closes

    def hang_up(self) -> str:
        """What the service, which has ended, gave as the reason to end the run."""
        verdict = b""
        if self.line:
            with suppress(OSError), self.line:
                verdict = self.line.recv(1 << 16, socket.MSG_DONTWAIT)
        self.line = None
        return verdict.decode(errors="replace")


class Supervisor:
    """A context: on leaving it, no service is left."""

    def __init__(
        self,
        run: OpenRun,
        *,
        deadline: float | None = None,
        metrics: str | None = None,
        door: Door | None = None,
        learner_only: bool = False,
    ) -> None:
        self._run, self._deadline, self._metrics, self._door = run, deadline, metrics, door
        self._clock, self._inspected, self._seen = awake_clock(), 0.0, last_written(run.folder)
        self._address = private_endpoint()
        posts = [Post("learner"), *([] if learner_only else crew(run.config))]
        self._services = [_Service(post, log_path(run.folder, post.name)) for post in posts]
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
            process.wait()
        for service in self._services:
            service.hang_up()

    def tend(self) -> bool:
        """Restarts what has died or frozen. False once the learner has ended the run."""
        now, due = self._clock(), []
        if now - self._inspected >= _INSPECT_SECONDS:
            self._inspected = now
            self._inspect(now)
        for service in self._services:
            if service.process is None:
                if now - service.since >= RESTART_SECONDS:
                    due.append(service)
            elif service.process.poll() is not None:
                if service is self._learner and service.process.returncode == 0:
                    return False
                self._bury(service, now)
        if due:
            self._start(due)
        return True

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Leaves the machine to something else for a moment."""
        for process in self._processes():
            process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for process in self._processes():
                process.send_signal(signal.SIGCONT)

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
                cause = f"The learner could not save: {last_words(self._learner.log)}"
                raise Failure(self._learner.hang_up() or cause)
        deadline = time.monotonic() + _EXIT_SECONDS
        for process in self._processes():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))

    def _inspect(self, now: float) -> None:
        """A service whose work stalls ends by itself. One that is frozen cannot."""
        logs = [log_path(self._run.folder, "run"), *(service.log for service in self._services)]
        for log in logs:
            with suppress(OSError):  # the learner ends the run if the disk is full
                rotate(log, self._run.config.store.log_mb << 20)
        before, self._seen, config = self._seen, last_written(self._run.folder), self._run.config
        trains = config.device != "stub" and config.fleet.training
        for service in self._services:
            if service.process is None:
                continue
            count = "train_steps" if trains and service is self._learner else "games"
            # In its first moments, what arrives is still the work of the one before.
            if now - service.since > 2 * _INSPECT_SECONDS:
                service.worked |= getattr(self._seen, count) > getattr(before, count)
            if psutil.Process(service.process.pid).status() != psutil.STATUS_STOPPED:
                service.running_at = now
            elif now - service.running_at > _FROZEN_SECONDS:
                note(self._run.folder, f"{service.log.stem} is frozen, and is replaced")
                service.process.kill()

    def _bury(self, service: _Service, now: float) -> None:
        assert service.process is not None
        code, verdict = service.process.returncode, service.hang_up()
        killed = code in (-signal.SIGKILL, 0)  # from outside, which says nothing of its start
        settled = service.worked and (killed or now - service.since >= SETTLED_SECONDS)
        service.false_starts = 0 if settled else service.false_starts + 1
        service.process, service.since = None, now
        if verdict:
            self.stop()
            raise (BadInput if code == BadInput.exit_code else Halt)(verdict)
        cause = signal.strsignal(-code) if code < 0 else last_words(service.log)
        if code:  # with 0 it was told to stop, most likely by a learner that is ending the run
            note(self._run.folder, f"{service.log.stem} ended with code {code}: {cause}")
        if service.false_starts >= MOST_FALSE_STARTS:
            self.stop()
            role = service.post.role
            raise Failure(f"The {role} keeps ending: {cause}\nIts log is {service.log}")

    def _start(self, services: list[_Service]) -> None:
        for service in services:
            door, flags, inherited = self._door, ["--connect", self._address], []
            if service is self._learner:
                inherited.append(self._run.lock)
                flags = [os.fspath(self._run.folder.path.resolve()), "--bind", self._address]
                flags += ["--door", door.endpoint] if door else []
            flags += [f"--key={door.key_file}"] if door and door.key_file else []
            service.line, line = socket.socketpair()
            with line, service.log.open("ab") as log:
                # In a group of its own, so that Ctrl-C reaches only the supervisor. But in the
                # same session: Linux shares time equally among sessions, whatever their niceness.
                service.process = subprocess.Popen(
                    service.post.command(*flags),
                    stdin=line.fileno(),
                    stdout=log,
                    stderr=log,
                    pass_fds=inherited,
                    process_group=0,
                )
            service.since = service.running_at = self._clock()
            service.worked = False
        Launch(
            address=self._address,
            metrics=self._metrics,
            owner=Process.of("supervisor"),
            children=[Process.of(s.post.role, s.process.pid) for s in self._services if s.process],
            deadline=self._deadline,
        ).save(self._run.folder)

    def _processes(self) -> list[subprocess.Popen[bytes]]:
        return [service.process for service in self._services if service.process]

"""Reads and writes `launch.json`, which names the processes of a live run."""

import os
import signal
import socket
from contextlib import suppress

from pydantic import BaseModel

from volley.runtime.clock import awake_clock
from volley.runtime.pause import set_paused
from volley.runtime.process import Process
from volley.store.files import write_json
from volley.store.run import RunFolder


class Launch(BaseModel):
    """Describes what the process that holds the run's lock has started.

    Attributes:
        address: The learner's address, or None if everything runs in one process.
        metrics: The URL of `/metrics`.
        owner: The process that holds the lock, and that `volley stop` signals.
        children: The services that it has started.
        deadline: When its time is up, on the owner's `AwakeClock`.
        slept: The seconds by which that clock is behind the monotonic one.
        paused: The seconds that pauses have added to the deadline.
        device: The folder's device number. A move keeps this and the `inode`, and a copy does not.
    """

    address: str | None = None
    metrics: str | None = None
    owner: Process
    children: list[Process] = []
    deadline: float | None = None
    slept: float = 0
    paused: float = 0
    device: int = 0
    inode: int = 0

    def save(self, run: RunFolder) -> None:
        folder = run.path.stat()
        self.slept, self.device, self.inode = awake_clock().slept, folder.st_dev, folder.st_ino
        write_json(run / "launch.json", self.model_dump(), durable=False)


def read_launch(run: RunFolder) -> Launch | None:
    """Returns the run's launch if its owner is alive, on this machine and in this container."""
    launch = last_launch(run)
    return launch if launch and launch.owner.alive() else None


def last_launch(run: RunFolder) -> Launch | None:
    """Returns the folder's last launch, or None if the file came with a copy of another folder."""
    with suppress(OSError, ValueError):
        launch = Launch.model_validate_json((run / "launch.json").read_bytes())
        folder = run.path.stat()
        # Each machine numbers a shared file system's device in its own way.
        same_device = launch.device == folder.st_dev or launch.owner.host != socket.gethostname()
        if launch.inode == folder.st_ino and same_device:
            return launch
    return None


def unpause(run: RunFolder) -> None:
    """Continues a live run, whether `volley pause` or Ctrl-Z paused it."""
    set_paused(run, False)
    if launch := read_launch(run):
        os.kill(launch.owner.pid, signal.SIGCONT)


def record_idle_time(run: RunFolder, paused_seconds: float) -> None:
    """Keeps the time left correct after a sleep or a pause. Only the launch's owner calls this."""
    idle = awake_clock().slept, paused_seconds
    if any(idle) and (launch := read_launch(run)) and (launch.slept, launch.paused) != idle:
        launch.paused = paused_seconds
        launch.save(run)

"""Stops a live run from another process, by signalling the one that owns it."""

import os
import signal
import time

from volley.errors import BadInput, Failure
from volley.store.run import RunFolder
from volley.telemetry.launch import read_launch
from volley.telemetry.status import read_status

_POLL_SECONDS = 0.1
_STOP_TIMEOUT_SECONDS = 60.0


def stop_run(folder: RunFolder) -> bool:
    """Saves and stops a run, and waits for that. Returns False if it was not running."""
    folder.manifest()  # This refuses a folder that holds no run.
    if launch := read_launch(folder):
        os.kill(launch.owner.pid, signal.SIGTERM)
        os.kill(launch.owner.pid, signal.SIGCONT)  # Ctrl-Z may have suspended it.
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        while launch.owner.alive():
            if time.monotonic() > deadline:
                raise Failure(f"{folder} did not stop. Its process is {launch.owner.pid}.")
            time.sleep(_POLL_SECONDS)
    elif read_status(folder).live:
        raise BadInput(
            f"{folder} is training in another container or on another machine. Stop it there, "
            "such as with `docker compose stop`."
        )
    return launch is not None

"""Carries out the Training tab's buttons: pause, resume, and the download of an export."""

import asyncio
import os
import sys
import tempfile
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

from volley.errors import BadInput, Failure
from volley.runtime.pause import set_paused
from volley.store.run import RunFolder
from volley.store.weights import find_weights
from volley.telemetry.launch import unpause
from volley.telemetry.status import read_status

_NICENESS = 2  # as for the views' slow handlers


def pause_or_resume(run: RunFolder, *, paused: bool) -> None:
    if not read_status(run).live:
        raise BadInput(f"{run} is not running. `volley resume` starts it again.")
    try:
        if paused:
            set_paused(run, True)
        else:
            unpause(run)
    except OSError as error:
        raise BadInput(f"{run} cannot be changed from here: {error.strerror}.") from None


class Exporter:
    """Runs `volley export` for one request at a time, so that the server loads no torch."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def export(self, run: RunFolder, label: str, file_format: str) -> tuple[str, bytes]:
        """Returns the file name and the content of `RUN@label` in one of `Algorithm.downloads`."""
        if self._lock.locked():
            raise Failure("Another export is being made. Try again when it has been downloaded.")
        async with self._lock:
            suffix = dict((await asyncio.to_thread(run.algorithm)).downloads).get(file_format)
            if suffix is None:
                raise BadInput(f"This run cannot be downloaded as {file_format}.")
            path = run.path.resolve()
            _, version = await asyncio.to_thread(find_weights, f"{path}@{label}")
            with tempfile.TemporaryDirectory(prefix="volley-export-") as folder:
                out = Path(folder, f"export{suffix}")
                await _volley(
                    "export", f"{path}@{version}", f"--format={file_format}", f"--out={out}"
                )
                return f"{path.name}-v{version}{suffix}", out.read_bytes()


async def _volley(*arguments: str) -> None:
    """Runs a command at a low priority, and ends it if the page cancels its request."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "volley", *arguments),
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=PIPE,
    )
    try:
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _NICENESS)
        _, errors = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if code := process.returncode:
        message = errors.decode(errors="replace").strip() or f"The export ended with code {code}."
        raise (BadInput if code == BadInput.exit_code else Failure)(message)

"""Makes the exports that the Training tab downloads, in the background.

An export may take an hour, so it outlasts the page that asked for it. It is a `volley export`
process, so that the server loads no torch.
"""

import asyncio
import os
import signal
import sys
import tempfile
import time
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from volley.errors import BadInput, Failure
from volley.plugin import Download
from volley.store.run import RunFolder
from volley.store.weights import find_weights

_NICENESS = 2  # as for the views' slow handlers
_LOG_LINES = 40


@dataclass(frozen=True)
class ExportProgress:
    """Describes a run's last export. The pages read these fields by name."""

    id: int
    name: str  # of the file
    state: Literal["running", "done", "failed"]
    seconds: float  # since it began
    takes: str
    log: list[str]  # The last line is the advice, or else the error.


@dataclass
class _Job:
    name: str
    download: Download
    began_ns: int = field(default_factory=time.time_ns)
    state: Literal["running", "done", "failed"] = "running"
    log: list[str] = field(default_factory=list)
    content: bytes = b""


class Exports:
    """Makes one export at a time, and keeps the last of each run, by the run's index."""

    def __init__(self) -> None:
        self._jobs: dict[int, _Job] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}

    async def start(
        self, index: int, run: RunFolder, label: str, file_format: str
    ) -> ExportProgress | None:
        """Starts to export `RUN@label` in one of the formats of `Algorithm.downloads`."""
        offered = await asyncio.to_thread(lambda: run.algorithm().downloads(run.config()))
        download = next((each for each in offered if each.format == file_format), None)
        if download is None:
            raise BadInput(f"This run cannot be downloaded as {file_format}.")
        path = run.path.resolve()
        _, version = await asyncio.to_thread(find_weights, f"{path}@{label}")
        if busy := [job.name for job in self._jobs.values() if job.state == "running"]:
            raise Failure(f"{busy[0]} is still being made. Wait for it, or cancel it.")
        name = f"{path.name}-v{version}{download.suffix}".encode(errors="replace").decode()
        job = self._jobs[index] = _Job(name, download)
        self._tasks[index] = asyncio.create_task(_make(job, f"{path}@{version}"))
        return self.progress(index)

    def progress(self, index: int) -> ExportProgress | None:
        if (job := self._jobs.get(index)) is None:
            return None
        began_ms, seconds = job.began_ns // 10**6, (time.time_ns() - job.began_ns) / 1e9
        log = job.log[-_LOG_LINES:]
        return ExportProgress(began_ms, job.name, job.state, seconds, job.download.takes, log)

    def file(self, index: int) -> tuple[str, bytes]:
        """Returns the name and the content of a run's finished export."""
        if (job := self._jobs.get(index)) is None or job.state != "done":
            raise BadInput("This run has no finished export. Press Download to make one.")
        return job.name, job.content

    async def discard(self, index: int) -> None:
        """Forgets a run's export, and ends it if it is still being made."""
        self._jobs.pop(index, None)
        if task := self._tasks.pop(index, None):
            task.cancel()
            await asyncio.wait([task])

    async def close(self) -> None:
        for index in list(self._tasks):
            await self.discard(index)


async def _make(job: _Job, weights: str) -> None:
    try:
        with tempfile.TemporaryDirectory(prefix="volley-export-") as folder:
            out = Path(folder, f"export{job.download.suffix}")
            if await _export(weights, job.download.format, out, job.log):
                job.content, job.state = out.read_bytes(), "done"
    except OSError as error:
        job.log.append(f"The export could not be made: {error.strerror}.")
    finally:
        if job.state == "running":
            job.state = "failed"


async def _export(weights: str, file_format: str, out: Path, log: list[str]) -> bool:
    """Runs the command at a low priority, logs what it says, and returns whether it succeeded."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "volley", "export", weights),
        *(f"--format={file_format}", f"--out={out}"),
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        process_group=0,  # A cancelled export's compiler and bots must end with it.
    )
    assert process.stdout and process.stderr
    try:
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _NICENESS)
        printed = asyncio.ensure_future(process.stdout.read())
        async for line in process.stderr:
            if text := line.decode(errors="replace").strip():
                log.append(text)
        # The line that names the temporary file is of no use to the page.
        advice = (await printed).decode(errors="replace").rpartition(str(out))[2].partition("\n")[2]
        code = await process.wait()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if not code:
        log.append(advice.strip())
    elif code < 0 or not log:
        log.append(f"The export ended with code {code}.")
    return not code

"""Runs the views' slow handlers one at a time, in a child process of low priority.

That process starts at the first request, and is killed when a response is late or it has been idle
for a while. A request is a line of JSON on its stdin. A response is a line on its stdout, with an
exit code, a space and JSON.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import Any

from volley.errors import BadInput, Failure
from volley.runtime.stdout import reserve_stdout
from volley.store.run import RunFolder
from volley.web.views import as_json, call_handler, views_of

_NICENESS = 2  # Inference on a CPU has the same. With more, a busy run would starve the handlers.
_MAX_RESPONSE_BYTES = 1 << 24


class HandlerProcess:
    """Starts the child process for the server, and passes requests to it.

    Args:
        timeout: The seconds that a handler may take.
        idle_seconds: How long the process is kept without a request.
        queue: The most requests that may be running or waiting.
    """

    def __init__(self, *, timeout: float = 30, idle_seconds: float = 120, queue: int = 8) -> None:
        self._timeout, self._idle_seconds = timeout, idle_seconds
        self._queue_slots = asyncio.Semaphore(queue)
        self._lock = asyncio.Lock()
        self._process: Process | None = None
        self._idle_timer: asyncio.Task[None] | None = None

    async def call(self, run: RunFolder, name: str, arguments: dict[str, Any]) -> bytes:
        """Runs the slow handler `name` of a run's views, and returns its result as JSON."""
        if self._queue_slots.locked():
            raise Failure("Too many requests are waiting. Try again in a moment.")
        async with self._queue_slots, self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            try:
                line = await self._exchange(json.dumps([str(run), name, arguments]))
            except BaseException:  # also when the page has cancelled its request
                await self._kill()
                raise
            self._idle_timer = asyncio.create_task(self._kill_when_idle())
        code, _, body = line.partition(b" ")
        if int(code):
            raise (BadInput if int(code) == BadInput.exit_code else Failure)(json.loads(body))
        return body

    async def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        await self._kill()

    async def _exchange(self, request: str) -> bytes:
        if self._process is None or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __name__),
                stdin=PIPE,
                stdout=PIPE,
                limit=_MAX_RESPONSE_BYTES,
                process_group=0,  # Ctrl-C is for the server
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(request.encode() + b"\n")
        try:
            line = await asyncio.wait_for(self._process.stdout.readline(), self._timeout)
        except TimeoutError:
            advice = "Ask for less, or wait until the machine is less busy."
            raise Failure(f"There was no answer in {self._timeout:g} seconds. {advice}") from None
        if not line.endswith(b"\n"):
            raise Failure("The handler process ended. The dashboard's log says why.")
        return line

    async def _kill_when_idle(self) -> None:
        await asyncio.sleep(self._idle_seconds)
        await self._kill()

    async def _kill(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _serve_requests() -> None:
    """Answers requests until stdin is closed. This is the child process's main loop."""
    reserve_stdout()
    responses, sys.stdout = sys.stdout.buffer, sys.stderr  # a handler may print
    priority = os.nice(0) + _NICENESS
    for request in sys.stdin:
        folder, name, arguments = json.loads(request)
        run = RunFolder(Path(folder))
        try:
            handler = views_of(run).slow[name]
            os.setpriority(os.PRIO_PROCESS, 0, priority)  # only now, so that it starts promptly
            code, body = 0, call_handler(handler, run, arguments)
        except Failure as failure:
            code, body = failure.exit_code, as_json(str(failure))
        responses.write(b"%d %b\n" % (code, body))
        responses.flush()


if __name__ == "__main__":
    _serve_requests()

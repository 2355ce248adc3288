"""Further services that last no longer than the one that starts them."""

import logging
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


@contextmanager
def companions(command: list[str], count: int) -> Iterator[None]:
    """Each stops when its standard input is closed, so also if this process is killed."""
    started: list[subprocess.Popen[bytes]] = []
    try:
        for _ in range(count):
            started.append(subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0))
            threading.Thread(target=_watch, args=started[-1:], daemon=True).start()
        yield
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.communicate()


def _watch(process: subprocess.Popen[bytes]) -> None:
    if (code := process.wait()) not in (0, -signal.SIGTERM):
        log.warning("process %d ended with code %d, and the others go on", process.pid, code)

"""What Ray runs on a node for each service."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from volley import machine
from volley.fleet.crew import Post
from volley.fleet.restarts import MOST_FALSE_STARTS, RESTART_SECONDS, SETTLED_SECONDS


class Ended(Exception):
    """A service has ended, and Ray is to start it again."""


class Keeper:
    """A Ray actor, since Ray takes minutes to move a task from a node that falls silent."""

    def __init__(self, post: Post, address: str, secret: bytes) -> None:
        self._name, self._false_starts = f"The {post.role} on {machine.name()}", 0
        self._key = os.memfd_create("key")  # so that it is left on no disk
        os.write(self._key, secret)
        key = [f"--key=/dev/fd/{self._key}"] if secret else []
        self._command = post.command("--connect", address, *key)

    def serve(self) -> tuple[int, str]:
        """Returns, with an exit code and the reason, only if a restart would not help."""
        started, (code, verdict, said) = time.monotonic(), self._run()
        killed = code in (0, -signal.SIGKILL)  # from outside, which says nothing of its start
        settled = killed or time.monotonic() - started >= SETTLED_SECONDS
        self._false_starts = 0 if settled else self._false_starts + 1
        cause = signal.strsignal(-code) if code < 0 else said
        if verdict:
            return code, f"{self._name} gave up: {verdict}"
        if self._false_starts >= MOST_FALSE_STARTS:
            return code, f"{self._name} keeps ending: {cause}"
        time.sleep(RESTART_SECONDS)
        raise Ended(f"{self._name} ended with code {code}: {cause}")

    def _run(self) -> tuple[int, str, str]:
        """The service's exit code, any reason that it gave to end the run, and its last words."""
        said, verdict = "it left no message", b""
        ours, theirs = socket.socketpair()  # it stops if Ray ends this process
        with ours:
            with theirs:
                service = subprocess.Popen(
                    self._command,
                    stdin=theirs.fileno(),
                    stderr=subprocess.PIPE,
                    pass_fds=[self._key],
                )
            with service:
                for line in service.stderr or ():
                    print(said := line.decode(errors="replace").rstrip(), file=sys.stderr)
            with suppress(OSError):
                verdict = ours.recv(1 << 16, socket.MSG_DONTWAIT)
        return service.returncode, verdict.decode(errors="replace"), said

"""Serves the dashboard beside a training run. Until a browser calls, it is only a socket."""

import os
import select
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from volley.runners.child_process import ChildProcess
from volley.store.logs import log_path
from volley.store.run import RunFolder
from volley.web.address import TOKEN_VARIABLE, listen, new_token, url_of

_EXIT_SECONDS = 3.0
_TOKEN = new_token()  # The runs of one command share it, so a page outlasts a change of seed.


@contextmanager
def dashboard(run: RunFolder) -> Iterator[str]:
    """Yields the URL. The server ends with the context, or with this process however that ends."""
    listener = listen()
    url = url_of(listener, _TOKEN)
    closed, keep_open = socket.socketpair()
    thread = Thread(target=_serve_on_demand, args=(run, listener, closed), daemon=True)
    thread.start()
    try:
        yield url
    finally:
        keep_open.close()
        thread.join()


def _serve_on_demand(run: RunFolder, listener: socket.socket, closed: socket.socket) -> None:
    """Starts the server at the first connection, and ends it when `closed` becomes readable."""
    with listener, closed:
        if closed in select.select([listener, closed], [], [])[0]:
            return
        command = [sys.executable, "-P", "-m", "volley", "ui", os.fspath(run.path.resolve())]
        with log_path(run, "ui").open("wb") as log:
            command += ["--inherit", str(listener.fileno())]
            env, inherited = os.environ | {TOKEN_VARIABLE: _TOKEN}, [listener.fileno()]
            server = ChildProcess(command, stdout=log, stderr=log, pass_fds=inherited, env=env)
        listener.close()  # Should the server die, a browser is then refused and not kept waiting.
        closed.recv(1)
    server.process.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.process.wait(_EXIT_SECONDS)
    server.kill()

"""Parses the flags of `volley ui`, whose server is in `volley.web`."""

import json
import os
import socket
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from volley.flags import Json, Trust
from volley.runtime.shutdown import stop_with_parent
from volley.store.live_folder import LiveFolder
from volley.store.run import RunFolder
from volley.telemetry.seed_runs import expand_seeds
from volley.web.address import DEFAULT_PORT, TOKEN_VARIABLE, listen, new_token, url_of

commands = Typer()

_BIND = f"Where to listen. Default: 127.0.0.1:{DEFAULT_PORT}, or any port if that is taken."


@commands.command()
def ui(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Live or stopped runs.")],
    bind: Annotated[str | None, Option(metavar="HOST:PORT", help=_BIND)] = None,
    wait: Annotated[bool, Option("--wait", help="Accept a run that has not started yet.")] = False,
    inherit: Annotated[int | None, Option(hidden=True)] = None,  # a listening socket's descriptor
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Serve the dashboard: watch runs, compare them, and play against them or replay them."""
    import asyncio

    from volley.web.server import serve

    for run in map(RunFolder, expand_seeds(folders)):
        if not (wait and run.is_vacant()):
            if trust:
                run.trust()
            run.config()
    given = [RunFolder(folder) for folder in folders]
    if inherit is None:
        listener, token = listen(bind), new_token()
        print(f"The dashboard is at {url_of(listener, token)} until Ctrl-C.", file=sys.stderr)
    else:
        listener, token = socket.socket(fileno=inherit), os.environ.pop(TOKEN_VARIABLE)
        stop_with_parent()
        given = [LiveFolder.open(run) for run in given]
    if as_json:
        print(json.dumps({"url": url_of(listener, token)}), flush=True)
    asyncio.run(serve(given, listener, token))

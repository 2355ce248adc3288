"""Defines and serves the dashboard's HTTP routes.

A request names a run by its index in the list, and never by a path. Whatever reads a run does so on
a thread, so that a slow disk holds up no other request.
"""

import asyncio
import signal
import socket
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter, ValidationError

from volley.errors import BadInput, Failure
from volley.store.run import RunFolder
from volley.web.access import owner_only, same_origin_only, token_only, token_to_change
from volley.web.address import is_loopback_only, own_host
from volley.web.exports import Exports
from volley.web.handler_process import HandlerProcess
from volley.web.history import history
from volley.web.pausing import pause_or_resume
from volley.web.run_list import RunList
from volley.web.run_summary import Summaries
from volley.web.views import as_json, call_handler, views_of

_SHELL = Path(__file__).with_name("static")
_FILE = r"{file:[\w-]+\.(?:js|css|svg|png)}"
_RUN = "{run:[0-9]{1,4}}"
_VERSION = "{version:[A-Za-z0-9_.-]{1,64}}"  # a number, `best`, `latest` or a tag
_MAX_REQUEST_BYTES = 1 << 20
_ARGUMENTS = TypeAdapter(dict[str, object])


def application(
    folders: Sequence[RunFolder], host: str, token: str, *, loopback: bool
) -> web.Application:
    """Returns the dashboard for some runs.

    Args:
        folders: The only runs, or folders of seeds, that it reads.
        host: The host by which browsers reach it, besides loopback's names.
        token: The secret that a request needs to change a run.
        loopback: Whether it listens only there, and so can admit this user without the token.
    """
    routes, runs, summaries = web.RouteTableDef(), RunList(folders), Summaries()
    handler_process, exports = HandlerProcess(), Exports()

    def index_of(request: web.Request) -> int:
        if (index := int(request.match_info["run"])) >= len(runs.current()):
            raise web.HTTPNotFound
        return index

    def run_of(request: web.Request) -> RunFolder:
        return runs.current()[index_of(request)]

    @routes.get("/health")
    async def health(request: web.Request) -> web.Response:
        return web.Response(text="ok")

    @routes.get("/")
    @routes.get(f"/shell/{_FILE}")
    async def shell_file(request: web.Request) -> web.FileResponse:
        return web.FileResponse(_SHELL / request.match_info.get("file", "index.html"))

    @routes.get("/runs")
    async def run_summaries(request: web.Request) -> web.Response:
        read = enumerate(await asyncio.to_thread(lambda: summaries.of(runs.refresh())))
        return _json(as_json([replace(run, export=exports.progress(at)) for at, run in read]))

    @routes.get(f"/runs/{_RUN}/history")
    async def run_history(request: web.Request) -> web.Response:
        return _json(as_json(await asyncio.to_thread(history, run_of(request))))

    @routes.get(f"/runs/{_RUN}/views/{_FILE}")
    async def view_file(request: web.Request) -> web.FileResponse:
        for folder in (await asyncio.to_thread(views_of, run_of(request))).folders():
            if (path := folder / request.match_info["file"]).is_file():
                return web.FileResponse(path)
        raise web.HTTPNotFound

    @routes.post(f"/runs/{_RUN}/ask/{{name}}")
    async def ask(request: web.Request) -> web.Response:
        run, name = run_of(request), request.match_info["name"]
        try:
            arguments = _ARGUMENTS.validate_json(await request.read())
        except ValidationError:
            raise BadInput("The request must be one JSON object.") from None
        except web.HTTPRequestEntityTooLarge:
            raise BadInput(f"That is over {_MAX_REQUEST_BYTES >> 20} MB, and too long.") from None
        views = await asyncio.to_thread(views_of, run)
        if name in views.quick:
            return _json(await asyncio.to_thread(call_handler, views.quick[name], run, arguments))
        if name in views.slow:
            return _json(await handler_process.call(run, name, arguments))
        raise web.HTTPNotFound

    @routes.post(f"/runs/{_RUN}/{{action:pause|resume}}")
    async def pause(request: web.Request) -> web.Response:
        paused = request.match_info["action"] == "pause"
        await asyncio.to_thread(pause_or_resume, run_of(request), paused=paused)
        return _json(as_json({"paused": paused}))

    @routes.post(f"/runs/{_RUN}/export/{_VERSION}/{{format}}")
    async def export(request: web.Request) -> web.Response:
        version, file_format = request.match_info["version"], request.match_info["format"]
        started = await exports.start(index_of(request), run_of(request), version, file_format)
        return _json(as_json(started))

    @routes.post(f"/runs/{_RUN}/export/discard")
    async def discard_export(request: web.Request) -> web.Response:
        await exports.discard(index_of(request))
        return _json(as_json(None))

    @routes.post(f"/runs/{_RUN}/export/file")
    async def exported_file(request: web.Request) -> web.Response:
        name, content = exports.file(index_of(request))
        disposition = f"attachment; filename*=UTF-8''{quote(name)}"
        return web.Response(body=content, headers={"Content-Disposition": disposition})

    readers = owner_only if loopback else token_only(token)
    middlewares = [same_origin_only(host), readers, token_to_change(token), _on_failure]
    app = web.Application(middlewares=middlewares, client_max_size=_MAX_REQUEST_BYTES)
    app.add_routes(routes)
    app.on_cleanup.append(lambda _: handler_process.close())
    app.on_cleanup.append(lambda _: exports.close())
    return app


def _json(body: bytes) -> web.Response:
    return web.Response(body=body, content_type="application/json")


@web.middleware
async def _on_failure(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Sends a `Failure`'s message to the page, which shows it."""
    try:
        return await handler(request)
    except Failure as failure:
        return web.Response(status=400 if isinstance(failure, BadInput) else 503, text=str(failure))


async def serve(folders: Sequence[RunFolder], listener: socket.socket, token: str) -> None:
    """Serves until Ctrl-C, SIGTERM or a closed terminal."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, SIGHUP is ignored and must stay so.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    app = application(folders, own_host(listener), token, loopback=is_loopback_only(listener))
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await stop.wait()
    finally:
        await runner.cleanup()

"""Decides who may use the dashboard.

Other web sites in the user's browser are kept out by the `Host` and `Origin` headers. Other users
are kept out by their user id on loopback, and by the token on any other address. Whatever may
change a run needs the token everywhere, since a tunnel makes all who use it look like its owner.
"""

import asyncio
import ipaddress
import os
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_OPEN_PATH = "/health"  # It says only "ok", and a container's health check has no token.
_ROOT = 0  # Root's user id is let in, since root can read every run anyway.
_LOOKUPS = 2  # The kernel's table is not a snapshot, so one reading can skip a socket.
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def same_origin_only(own_host: str) -> Middleware:
    """Refuses requests that other web sites make, and adds the security headers to the rest.

    A foreign `Host` is a site whose name was pointed at this address (DNS rebinding), and a foreign
    `Origin` is another site's script. Any port is allowed, since a tunnel or a container may
    publish the server on another.
    """

    @web.middleware
    async def checked(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if re.sub(r":[0-9]+$", "", host) not in (*_LOOPBACK_NAMES, own_host):
            raise web.HTTPForbidden(text=f"This dashboard answers only to the host {own_host}.")
        if request.headers.get("Origin") not in (None, f"http://{host}"):
            raise web.HTTPForbidden(text="This dashboard answers only to its own pages.")
        response = await handler(request)
        response.headers.update(_SECURITY_HEADERS)
        return response

    return checked


@web.middleware
async def owner_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Admits a request only if the socket that sent it belongs to this user, or to root."""
    ends = request.get_extra_info("peername"), request.get_extra_info("sockname")
    if request.path != _OPEN_PATH:
        user = await asyncio.to_thread(_user_of, *ends) if all(ends) else None
        if user not in (os.geteuid(), _ROOT):
            raise web.HTTPForbidden(
                text="This dashboard answers only to the user who started it. To let another "
                "in, run `volley ui RUN --bind 0.0.0.0:PORT`, and share the printed link."
            )
    return await handler(request)


def token_to_change(token: str) -> Middleware:
    """Admits a POST only if it presents the token. A cookie is no proof, as browsers add it."""

    @web.middleware
    async def checked(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method not in ("GET", "HEAD") and not _presents(request, token):
            raise web.HTTPForbidden(
                text="This needs the dashboard's token. Open the whole link that `volley train` or "
                "`volley ui` printed, which ends in ?token=..."
            )
        return await handler(request)

    return checked


def token_only(token: str) -> Middleware:
    """Admits a request that presents the token, or has the cookie that such a one sets."""

    @web.middleware
    async def checked(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Browsers share a host's cookies among its ports, so each dashboard has its own name.
        cookie = f"volley-token-{request.url.port}"
        presented, remembered = _presents(request, token), request.cookies.get(cookie, "")
        if not (presented or _matches(remembered, token) or request.path == _OPEN_PATH):
            raise web.HTTPForbidden(
                text="This dashboard needs its token. Open the link that `volley ui` printed. "
                "Under Compose, `docker compose logs ui` shows it."
            )
        response = await handler(request)
        if presented:
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response

    return checked


def _presents(request: web.Request, token: str) -> bool:
    """Returns whether the token is in the request's query or its `Authorization` header."""
    in_header = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return _matches(request.query.get("token", ""), token) or _matches(in_header, token)


def _matches(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def _user_of(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """Returns the user id that owns the client's end of a TCP connection within this machine."""
    for table, prefix in [("tcp", ""), ("tcp6", "::ffff:")] * _LOOKUPS:
        ends = [_proc_address(prefix + host, port) for host, port in (client, server)]
        with suppress(OSError), Path("/proc/net", table).open(encoding="ascii") as lines:
            for fields in map(str.split, lines):
                # A socket that its process has closed has inode 0, and may show as root's.
                if fields[1:3] == ends and fields[9] != "0":
                    return int(fields[7])
    return None


def _proc_address(host: str, port: int) -> str:
    """Writes an address as /proc/net/tcp does: in hex, as 32-bit words in the machine's order."""
    packed = ipaddress.ip_address(host).packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"

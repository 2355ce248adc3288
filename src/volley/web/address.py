"""Opens the dashboard's listening socket, and gives its URL."""

import ipaddress
import secrets
import socket
from contextlib import suppress

from volley.errors import BadInput
from volley.wire.addresses import host_and_port

DEFAULT_PORT = 8600
TOKEN_VARIABLE = "VOLLEY_DASHBOARD_TOKEN"
"""Hands a training's token to its server, since any user can read a command line."""
_LOOPBACK = "127.0.0.1"


def listen(address: str | None = None) -> socket.socket:
    """Listens on `HOST:PORT`. The default is loopback, at `DEFAULT_PORT` or else any free port."""
    if address is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, DEFAULT_PORT))
        return socket.create_server((_LOOPBACK, 0))
    try:
        return socket.create_server(host_and_port(address, lowest_port=0))
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise BadInput(f"--bind {address}: {reason}. Choose another, or leave it out.") from None


def is_loopback_only(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def own_host(listener: socket.socket) -> str:
    """Returns the host to browse to. A server on every interface answers only to loopback's."""
    host: str = listener.getsockname()[0]
    return _LOOPBACK if ipaddress.ip_address(host).is_unspecified else host


def new_token() -> str:
    return secrets.token_urlsafe(24)


def url_of(listener: socket.socket, token: str) -> str:
    return f"http://{own_host(listener)}:{listener.getsockname()[1]}/?token={token}"

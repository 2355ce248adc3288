"""Where sockets listen. The wire is not encrypted, so it stays on this machine."""

import ipaddress
import secrets

from volley.errors import BadInput


def endpoint_of(address: str) -> str:
    """The ZeroMQ endpoint for a `HOST:PORT` on loopback, or for an `ipc://` address."""
    if address.startswith("ipc://"):
        return address
    host, _, port = address.removeprefix("tcp://").rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 1 << 16:
        raise BadInput(f"{address} is not an address. Write HOST:PORT, such as 127.0.0.1:5555.")
    host = "127.0.0.1" if host == "localhost" else host
    try:
        on_loopback = ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        on_loopback = False
    if not on_loopback:
        raise BadInput(f"{address} is not on loopback, and a fleet must be. Use 127.0.0.1:{port}.")
    return f"tcp://{host}:{int(port)}"


def private_endpoint() -> str:
    """An abstract Unix socket: its name is always short enough, and it leaves no file behind."""
    return f"ipc://@volley-{secrets.token_hex(12)}"


def endpoint_beside(learner: str) -> str:
    """Somewhere to bind that whoever reaches the learner can reach too."""
    return private_endpoint() if learner.startswith("ipc://") else "tcp://127.0.0.1:*"

"""The fleet's one CURVE key. Every service holds it, as a server and as a client."""

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

import zmq

from volley.errors import BadInput

_Z85_LENGTH = 40


@dataclass(frozen=True)
class Key:
    public: bytes
    secret: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            secret = path.read_text(encoding="utf-8-sig").strip().encode("ascii")
            if len(secret) != _Z85_LENGTH:
                raise ValueError
            return cls(zmq.curve_public(secret), secret)
        except OSError as error:
            raise BadInput(f"--key {path}: {error.strerror}.") from None
        except (ValueError, zmq.ZMQError):
            raise BadInput(
                f"--key {path} is not a Volley key. Copy the learner's key file, unchanged."
            ) from None

    @classmethod
    def read_or_make(cls, path: Path) -> Self:
        if not path.exists():
            # Under another name first, since other services may be waiting for the file.
            partial = path.with_name(f"{path.name}.{os.getpid()}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.touch(0o600)
                partial.write_bytes(zmq.curve_keypair()[1] + b"\n")
                partial.replace(path)
            except OSError as error:
                raise BadInput(f"--key {path} cannot be made: {error.strerror}.") from None
        return cls.read(path)

    def protect(self, socket: zmq.Socket[bytes], *, server: bool) -> None:
        socket.curve_secretkey, socket.curve_publickey = self.secret, self.public
        if server:
            _admitted().add(self.public)
            socket.curve_server = True
        else:
            socket.curve_serverkey = self.public


@cache
def _admitted() -> set[bytes]:
    """The public keys that this process's servers let in. Without a check, CURVE admits any."""
    from zmq.auth.thread import ThreadAuthenticator

    keys: set[bytes] = set()

    class Door:
        def callback(self, domain: str, key: bytes) -> bool:
            return key in keys

    authenticator = ThreadAuthenticator(zmq.Context.instance())
    authenticator.start()
    authenticator.configure_curve_callback(credentials_provider=Door())
    return keys

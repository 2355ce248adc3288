"""Where a run lets in services that its own launcher did not start."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from volley.store.run import RunFolder
from volley.wire.addresses import bindable, endpoint_of, is_local
from volley.wire.keys import Key


@dataclass(frozen=True)
class Door:
    endpoint: str
    key_file: Path | None = None

    @classmethod
    def checked(cls, address: str, key_file: Path | None, *, lowest_port: int = 1) -> Self:
        """Reports a bad address or key, so call it before a run is made."""
        if key_file and key_file.exists():
            Key.read(key_file)
        return cls(bindable(endpoint_of(address, lowest_port=lowest_port)), key_file)

    def locked(self, run: RunFolder) -> Self:
        """With its key, made if need be. Only on loopback may it have none."""
        if self.key_file is None and is_local(self.endpoint):
            return self
        Key.read_or_make(key_file := self.key_file or run / "fleet.key")
        return replace(self, key_file=key_file)

    @property
    def key(self) -> Key | None:
        return Key.read(self.key_file) if self.key_file else None

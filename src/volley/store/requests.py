"""What commands ask of a run's learner, and its answers: files in the run's `requests/`."""

import secrets
import time
from contextlib import suppress

from volley.store.files import write_atomically
from volley.store.run import RunFolder

_KEPT_ANSWERS = 64  # that nobody has come for


class Requests:
    def __init__(self, run: RunFolder) -> None:
        self._folder = run / "requests"

    def leave(self, request: bytes) -> str:
        """Returns its name."""
        name = f"{time.time_ns():020}-{secrets.token_hex(4)}"
        self._folder.mkdir(exist_ok=True)
        write_atomically(self._folder / f"{name}.request", request)
        return name

    def withdraw(self, name: str) -> None:
        (self._folder / f"{name}.request").unlink(missing_ok=True)

    def oldest(self) -> tuple[str, bytes] | None:
        for path in sorted(self._folder.glob("*.request")):
            with suppress(FileNotFoundError):
                return path.stem, path.read_bytes()
        return None

    def answer(self, name: str, answer: bytes) -> None:
        write_atomically(self._folder / f"{name}.answer", answer)
        self.withdraw(name)
        for path in sorted(self._folder.glob("*.answer"))[:-_KEPT_ANSWERS]:
            path.unlink(missing_ok=True)

    def collect(self, name: str) -> bytes | None:
        """Takes the answer, if it has come."""
        if not (path := self._folder / f"{name}.answer").exists():
            return None
        answer = path.read_bytes()
        path.unlink()
        return answer

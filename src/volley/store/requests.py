"""Passes requests from commands to a run's learner, and the answers back, as files."""

import secrets
import time
from contextlib import suppress

from volley.store.files import write_atomically
from volley.store.run import RunFolder

_MAX_UNREAD_ANSWERS = 64


class RequestQueue:
    """Queues requests in the run's `requests/` folder. Each stays there until it is answered."""

    def __init__(self, run: RunFolder) -> None:
        self._folder = run / "requests"

    def submit(self, request: bytes) -> str:
        """Queues a request, and returns the name under which its answer will be stored."""
        name = f"{time.time_ns():020}-{secrets.token_hex(4)}"
        self._folder.mkdir(exist_ok=True)
        write_atomically(self._folder / f"{name}.request", request)
        return name

    def cancel(self, name: str) -> None:
        (self._folder / f"{name}.request").unlink(missing_ok=True)

    def oldest(self) -> tuple[str, bytes] | None:
        """Returns the name and the content of the oldest request, which stays in the queue."""
        return next(iter(self.waiting().items()), None)

    def waiting(self) -> dict[str, bytes]:
        """Returns each request that has no answer yet by its name, from the oldest."""
        return self._read_all("*.request")

    def unread_answers(self) -> dict[str, bytes]:
        """Returns each answer that nobody has taken by its name, from the oldest."""
        return self._read_all("*.answer")

    def _read_all(self, pattern: str) -> dict[str, bytes]:
        found = {}
        for path in sorted(self._folder.glob(pattern)):
            with suppress(FileNotFoundError):
                found[path.stem] = path.read_bytes()
        return found

    def answer(self, name: str, answer: bytes) -> None:
        """Stores a request's answer, and removes the request from the queue."""
        write_atomically(self._folder / f"{name}.answer", answer)
        self.cancel(name)
        for path in sorted(self._folder.glob("*.answer"))[:-_MAX_UNREAD_ANSWERS]:
            path.unlink(missing_ok=True)

    def take_answer(self, name: str) -> bytes | None:
        """Returns and deletes a request's answer, or returns None if it has not come yet."""
        if not (path := self._folder / f"{name}.answer").exists():
            return None
        answer = path.read_bytes()
        path.unlink()
        return answer

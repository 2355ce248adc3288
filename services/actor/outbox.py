"""Experience that the learner has not yet acknowledged."""

from collections import deque
from collections.abc import Iterator

from volley.plugin import Experience

_MOST_BYTES = 8 << 20
_RESEND_SECONDS = 2.0
_LONGEST_WAIT = 16.0
_CREDITS = 32


class Outbox:
    """Sends in order, and from the oldest again when acknowledgements stop (go-back-N)."""

    def __init__(self) -> None:
        self.oldest = 1  # the sequence number of the first one held
        self._held: deque[Experience] = deque()
        self._bytes = self._sent = 0
        self._patience, self._resend_at = _RESEND_SECONDS, 0.0

    def __len__(self) -> int:
        return len(self._held)

    @property
    def full(self) -> bool:
        return self._bytes >= _MOST_BYTES

    def add(self, experience: Experience) -> None:
        self._held.append(experience)
        self._bytes += sum(map(len, experience.parts))

    def acknowledge(self, sequence: int, now: float) -> None:
        while self._held and self.oldest <= sequence:
            self._bytes -= sum(map(len, self._held.popleft().parts))
            self.oldest += 1
            self._sent = max(0, self._sent - 1)
            self._patience = _RESEND_SECONDS
            self._resend_at = now + self._patience

    def to_send(self, now: float) -> Iterator[tuple[int, Experience]]:
        if self._sent and now >= self._resend_at:
            self._sent = 0
            self._patience = min(2 * self._patience, _LONGEST_WAIT)
        if not self._sent:
            self._resend_at = now + self._patience
        while self._sent < min(len(self._held), _CREDITS):
            self._sent += 1
            yield self.oldest + self._sent - 1, self._held[self._sent - 1]

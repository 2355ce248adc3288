"""A client's decisions about its requests: where each goes, and when it is sent again."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_SHORTEST_DEADLINE = 1.0
_LONGEST_BACKOFF = 8.0


@dataclass
class _Flight:
    first_sent: float | None = None
    endpoint: str | None = None  # where it holds a credit
    last_endpoint: str | None = None
    deadline: float = 0
    tries: int = 0


class Routing:
    def __init__(self) -> None:
        self.retries = 0
        self._credits: Mapping[str, int] = {}
        self._used: Counter[str] = Counter()
        self._flights: dict[int, _Flight] = {}
        self._round_trip = 0.0

    def __len__(self) -> int:
        return len(self._flights)

    def set_peers(self, credits: Mapping[str, int]) -> None:
        """A peer that restarts has a new endpoint, and so starts with all its credits."""
        self._credits = credits

    def add(self, request: int) -> None:
        self._flights[request] = _Flight()

    def to_send(self, now: float) -> Iterator[tuple[int, str]]:
        """Requests to send now, oldest first, each with its endpoint."""
        for flight in self._flights.values():
            if flight.endpoint and (now > flight.deadline or flight.endpoint not in self._credits):
                self._release(flight)
        for request, flight in self._flights.items():
            if flight.endpoint is None and (endpoint := self._choose(flight.last_endpoint)):
                self._used[endpoint] += 1
                flight.endpoint = flight.last_endpoint = endpoint
                flight.first_sent = now if flight.first_sent is None else flight.first_sent
                flight.deadline = now + self._patience(flight.tries)
                self.retries += flight.tries > 0
                flight.tries += 1
                yield request, endpoint

    def answered(self, request: int, now: float) -> float:
        """Forgets the request, and returns its round trip."""
        flight = self._flights.pop(request)
        self._release(flight)
        seconds = 0 if flight.first_sent is None else now - flight.first_sent
        # Quick to rise and slow to fall, since a retry only adds to a slow worker's load. It at
        # most doubles a deadline, so that one long outage does not slow the next recovery.
        sample = min(seconds, self._patience(0) / 2)
        self._round_trip += (sample - self._round_trip) * (1 if sample > self._round_trip else 0.05)
        return seconds

    def _patience(self, tries: int) -> float:
        base = max(_SHORTEST_DEADLINE, 4 * self._round_trip)
        return max(base, min(base * (1 << min(tries, 8)), _LONGEST_BACKOFF))

    def _choose(self, failed: str | None) -> str | None:
        free = [peer for peer, credits in self._credits.items() if self._used[peer] < credits]
        return min(free, key=lambda peer: (peer == failed, self._used[peer]), default=None)

    def _release(self, flight: _Flight) -> None:
        if flight.endpoint:
            self._used[flight.endpoint] -= 1
            flight.endpoint = None

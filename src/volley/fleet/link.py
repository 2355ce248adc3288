"""A service's link to the learner: it joins, beats, and keeps the last roster."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

from volley.config.schema import RunConfig
from volley.config.settings import flatten, validate
from volley.fleet.lifetime import StopRequest
from volley.fleet.process import Process
from volley.wire.channel import Channel, Received, wait
from volley.wire.messages import Beat, Counters, Hello, Role, Roster, Welcome

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
_HELLO_SECONDS = 2.0

Report = Callable[[], tuple[dict[str, Any], dict[str, Any]]]
"""A service's own fields of `Counters`, and of `Beat`."""


class Link:
    config: RunConfig
    id: int

    def __init__(self, endpoint: str, role: Role, stop: StopRequest) -> None:
        """Waits for the learner, however long that takes. Exits if asked to stop meanwhile."""
        self.channel = Channel.connect(endpoint, "", queue_early=False)
        self.roster = Roster()
        self._role, self._stop = role, stop
        self._process = Process.of(role)
        welcome = self._join()
        self.id, self.run_id = welcome.id, welcome.run_id
        self.channel.run_id = welcome.run_id
        self.config = validate(flatten(welcome.config))
        self._started = self._next_beat = time.monotonic()
        log.info("joined run %s as %s %d", self.run_id, role, self.id)

    def _join(self) -> Welcome:
        ask_at = 0.0
        while not self._stop:
            if time.monotonic() >= ask_at and self.channel.send(Hello(role=self._role)):
                ask_at = time.monotonic() + _HELLO_SECONDS
            wait([self.channel], 0.05)
            for _, message, _ in self.channel.receive():
                if isinstance(message, Welcome):
                    return message
        raise SystemExit(0)

    def receive(self) -> Iterator[Received]:
        """Takes in rosters, and yields the other messages."""
        for received in self.channel.receive():
            if isinstance(received.message, Roster):
                self.roster = received.message
                if self.roster.stop:
                    self._stop.set()
            else:
                yield received

    def beat(self, report: Report, *, now: bool = False, leaving: bool = False) -> None:
        """Sends a beat if one is due. Only the service's own loop calls this, so a stall shows."""
        clock = time.monotonic()
        if clock < self._next_beat and not now and not leaving:
            return
        self._next_beat = clock + BEAT_SECONDS
        counters, fields = report()
        counters["refused"] = counters.get("refused", 0) + self.channel.refused
        beat = Beat(
            id=self.id,
            counters=Counters(seconds=clock - self._started, **counters),
            leaving=leaving,
            **self._process.model_dump(),
            **fields,
        )
        self.channel.send(beat)

"""Who is in the fleet, by their beats."""

from dataclasses import dataclass

from volley.fleet.front import CREDITS
from volley.fleet.process import Process
from volley.fleet.traffic import Load, Traffic
from volley.wire.messages import Beat, Counters, Peer, Role

SILENCE_SECONDS = 5.0
_RATE_SECONDS = 0.01  # of busy time, before a worker's speed is believed


@dataclass
class Member:
    route: bytes
    beat: Beat
    heard: float


class Members:
    def __init__(self, traffic: Traffic, *, first_new_id: int) -> None:
        self._traffic, self._first_new_id = traffic, first_new_id
        self._by_role: dict[Role, dict[int, Member]] = {
            "actor": {},
            "dispatcher": {},
            "gpu_worker": {},
        }
        self._counted: dict[int, Counters] = {}

    def of(self, role: Role) -> dict[int, Member]:
        return self._by_role[role]

    def all(self) -> list[Member]:
        return [member for members in self._by_role.values() for member in members.values()]

    def hear(self, route: bytes, beat: Beat, now: float) -> None:
        # What a service did under an earlier learner is in the totals already.
        start = Counters() if beat.id >= self._first_new_id else beat.counters
        self._traffic.add(beat.role, self._counted.get(beat.id, start), beat.counters)
        self._counted[beat.id] = beat.counters
        self.of(beat.role)[beat.id] = Member(route, beat, now)
        if beat.leaving:
            del self.of(beat.role)[beat.id], self._counted[beat.id]

    def expire(self, now: float) -> None:
        for member in self.all():
            if now - member.heard > SILENCE_SECONDS:
                del self.of(member.beat.role)[member.beat.id]

    def peers(self, role: Role) -> list[Peer]:
        endpoints = (member.beat.endpoint for member in self.of(role).values())
        return [Peer(endpoint=endpoint, credits=CREDITS) for endpoint in endpoints if endpoint]

    def worker_rate(self) -> float:
        """Rows a second that the workers manage while they are busy."""
        counters = (member.beat.counters for member in self.of("gpu_worker").values())
        return sum(c.evaluations / max(c.busy_seconds, _RATE_SECONDS) for c in counters)

    def loads(self) -> dict[str, Load]:
        return {
            role: Load.of([member.beat.gauges for member in members.values()])
            for role, members in self._by_role.items()
            if members
        }

    def rss_mb_on(self, host: str) -> float:
        return sum(member.beat.gauges.rss_mb for member in self.all() if member.beat.host == host)

    def processes(self) -> list[Process]:
        beats = (member.beat for member in self.all())
        return [Process(role=b.role, pid=b.pid, host=b.host, born=b.born) for b in beats]

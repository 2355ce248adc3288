"""Tracks which services are alive, from the heartbeats that `runtime/heartbeat.py` sends."""

import logging
from collections import Counter
from dataclasses import dataclass
from typing import get_args

from volley import machine
from volley.inference.server import CREDITS
from volley.runtime.process import Process
from volley.telemetry.counters import FleetCounters, RoleGauges
from volley.wire.messages import Counters, Heartbeat, Peer, Role

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5.0
_MIN_BUSY_SECONDS = 0.01  # A worker's speed is believed only after this much work.
_MAX_SPEED = 1e12  # Speeds are capped so that they stay valid in a message.
_SPEED_DECAY = 0.9  # from one heartbeat to the next


@dataclass
class Member:
    """Tracks a live service, with its last heartbeat and the route on which to answer it."""

    route: bytes
    heartbeat: Heartbeat
    heard_at: float
    process: Process
    recent_rows: float = 0  # These two are decaying sums of a worker's rows and busy time.
    recent_seconds: float = 0

    def update(self, route: bytes, heartbeat: Heartbeat, now: float) -> None:
        old, new = self.heartbeat.counters, heartbeat.counters
        rows, seconds = new.evaluations - old.evaluations, new.busy_seconds - old.busy_seconds
        if rows > 0 and seconds > 0:
            self.recent_rows = _SPEED_DECAY * self.recent_rows + rows
            self.recent_seconds = _SPEED_DECAY * self.recent_seconds + seconds
        self.route, self.heartbeat, self.heard_at = route, heartbeat, now

    @property
    def speed(self) -> float:
        """Returns a worker's recent rows for each busy second, or 0 if that is not known yet."""
        seconds = self.recent_seconds
        return self.recent_rows / seconds if seconds > _MIN_BUSY_SECONDS else 0


class HeartbeatMonitor:
    """Keeps the fleet's members, and adds what their heartbeats count to the run's totals.

    Args:
        totals: The run's counters, which it updates.
        first_new_id: The first service id that this start of the learner gives out.

    Attributes:
        members: The live services, by role and id.
    """

    def __init__(self, totals: FleetCounters, *, first_new_id: int) -> None:
        self._totals, self._first_new_id = totals, first_new_id
        self.members: dict[Role, dict[int, Member]] = {role: {} for role in get_args(Role)}
        self._counted: dict[int, Counters] = {}
        self._unreachable: set[str] = set()

    def all(self) -> list[Member]:
        return [member for members in self.members.values() for member in members.values()]

    def receive(self, route: bytes, heartbeat: Heartbeat, now: float) -> None:
        """Records a heartbeat, which may be a service's first or its last."""
        role, host, members = heartbeat.role, heartbeat.host, self.members[heartbeat.role]
        # What a service did under an earlier learner is in the totals already.
        start = Counters() if heartbeat.id >= self._first_new_id else heartbeat.counters
        self._totals.add(role, self._counted.get(heartbeat.id, start), heartbeat.counters)
        self._counted[heartbeat.id] = heartbeat.counters
        if peers := [peer for peer in heartbeat.unreachable if peer not in self._unreachable]:
            self._unreachable.update(peers)
            problem = f"The {role} on {host!r:.80} cannot connect to {peers[0]!r:.200}"
            advice = "If a firewall is in the way, fleet.first_port fixes the ports."
            log.warning("%s, and does without it. %s", problem, advice)
        if member := members.get(heartbeat.id):
            member.update(route, heartbeat, now)
        else:
            process = Process(role=role, pid=heartbeat.pid, host=host, born=heartbeat.born)
            process.remote = not process.alive()  # Two machines may well have the same name.
            members[heartbeat.id] = Member(route, heartbeat, now, process)
        if heartbeat.leaving:
            del members[heartbeat.id], self._counted[heartbeat.id]

    def expire(self, now: float) -> None:
        """Drops the services whose heartbeats have stopped."""
        for member in self.all():
            if now - member.heard_at > _TIMEOUT_SECONDS:
                del self.members[member.heartbeat.role][member.heartbeat.id]
                if (lost := member.process).remote:  # The runner reports on those that it started.
                    log.warning("The %s on %.80r stopped sending heartbeats.", lost.role, lost.host)

    def peers(self, role: Role) -> list[Peer]:
        """Returns the servers that are ready. One of unknown speed counts as the slowest does."""
        serving = [m for _, m in sorted(self.members[role].items()) if m.heartbeat.endpoint]
        slowest = min((member.speed for member in serving if member.speed), default=0)
        return [
            Peer(
                endpoint=member.heartbeat.endpoint,
                ipc_endpoint=member.heartbeat.ipc_endpoint,
                credits=CREDITS,
                threads=member.heartbeat.threads,
                speed=min(member.speed or slowest, _MAX_SPEED),
            )
            for member in serving
        ]

    def worker_rate(self) -> float:
        """Returns the rows a second that all workers together manage while they are busy."""
        counters = (member.heartbeat.counters for member in self.members["gpu_worker"].values())
        return sum(c.evaluations / max(c.busy_seconds, _MIN_BUSY_SECONDS) for c in counters)

    def gauges(self) -> dict[str, RoleGauges]:
        """Returns each role's gauges. `limits.memory_mb` covers only this machine's memory."""
        gauges: dict[str, RoleGauges] = {}
        for role, members in self.members.items():
            if heartbeats := [member.heartbeat for member in members.values()]:
                gauges[role] = RoleGauges.of([heartbeat.gauges for heartbeat in heartbeats])
                gauges[role].rss_mb = sum(h.gauges.rss_mb for h in heartbeats if _is_local(h))
        return gauges

    def remote_cores(self) -> int:
        """Returns the cores that services on other machines can use."""
        remote = [member.heartbeat for member in self.all() if not _is_local(member.heartbeat)]
        threads: Counter[str] = Counter()
        for heartbeat in remote:
            threads[heartbeat.machine] += heartbeat.threads
        return sum({h.machine: min(h.cores, threads[h.machine]) for h in remote}.values())

    def local_rss_mb(self) -> float:
        """Returns the memory of the services that are in this machine and this container."""
        return sum(m.heartbeat.gauges.rss_mb for m in self.all() if not m.process.remote)


def _is_local(heartbeat: Heartbeat) -> bool:
    return heartbeat.machine == machine.boot_id()

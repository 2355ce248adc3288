"""Decides when a local fleet on a GPU needs more actors, from what its services have measured."""

import math

from volley.telemetry.status import Status

_SETTLE_SECONDS = 5.0  # By then, the rates no longer count the CPU time of a process's start.
_ACTOR_LOAD = 0.7  # An actor also waits for answers, so it cannot use a whole core.
_MEMORY_SHARE = 0.6  # More actors leave the rest of the budget to the replay buffer.


class ActorGrowth:
    """Raises the number of actors until they can keep the workers busy. It never lowers it."""

    def __init__(self, actors: int, limit: int) -> None:
        self._actors, self._limit = actors, limit
        self._steady_since = math.inf

    def added(self, status: Status, now: float) -> range:
        """Returns the indices of the actors to start now."""
        actors, before = status.roles.get("actor"), self._actors
        if not actors or actors.count < before or not status.evaluations_per_second:
            self._steady_since = math.inf
            return range(0)
        self._steady_since = min(self._steady_since, now)
        if now - self._steady_since < _SETTLE_SECONDS:
            return range(0)
        # The actors would use this many cores if the workers never had to wait for them.
        cores = actors.cores / actors.count * before / max(status.worker_busy, 0.01)
        used_mb = sum(role.rss_mb for role in status.roles.values())
        room = (_MEMORY_SHARE * status.memory_budget_mb - used_mb) * before / max(actors.rss_mb, 1)
        wanted = min(math.ceil(cores / _ACTOR_LOAD), 2 * before, before + int(room), self._limit)
        if wanted > before:
            self._actors, self._steady_since = wanted, math.inf
        return range(before, wanted)

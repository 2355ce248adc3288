"""Runs a client's background thread, which fetches weights and uploads experience."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from volley.client.cache import ClientCache
from volley.client.connection import Connection
from volley.client.record_queue import RecordQueue
from volley.client.saved_policy import SavedPolicy, make_agent
from volley.client.target import Target
from volley.errors import BadInput
from volley.plugin import ClientAgent, Deployment, Tensors
from volley.services.actor.outbox import Outbox
from volley.store.weights_file import unpack_weights
from volley.wire.messages import Ack, FetchWeights, Upload, Weights, Welcome

log = logging.getLogger(__name__)

_GRACE_SECONDS = 1.0  # A learner has this long to answer before the saved weights are used.
_FETCH_SECONDS = 2.0
_UPLOAD_SECONDS = 0.1  # Records wait this long, so that they share a message and a disk write.
_RETRY_SECONDS = 5.0
_SAVE_SECONDS = 1.0  # Without a learner, records wait this long in memory, and then on disk.


@dataclass(frozen=True)
class Serving:
    """Holds what a client acts with. It is replaced whole, so that acting takes no lock."""

    run_id: str
    settings: dict[str, Any]
    agent: ClientAgent
    deployment: Deployment
    weights: Mapping[int, Mapping[str, Tensors]]

    @classmethod
    def of(cls, saved: SavedPolicy) -> Self:
        deployment, weights = Deployment(live=saved.version), unpack_weights(saved.weights)
        agent = make_agent(saved.settings)
        return cls(saved.run_id, saved.settings, agent, deployment, {saved.version: weights})

    def without_candidate(self) -> Self:
        return replace(self, deployment=Deployment(live=self.deployment.live))


class Link(threading.Thread):
    """Serves one process of the user's program. Other threads only read it, and add to `queue`.

    Attributes:
        serving: What to act with, or None until that is known.
        ready: Is set once there is a `serving`, or else an `error`.
        error: What went wrong last, until the learner answers again.
        connected: Whether the learner answers.
        decisions: The decisions that have been handed over for uploading.
    """

    def __init__(
        self, target: Target, cache: ClientCache, queue: RecordQueue, serving: Serving | None
    ) -> None:
        super().__init__(name="volley-client", daemon=True)
        self.queue, self.serving, self.ready = queue, serving, threading.Event()
        self.error: Exception | None = None
        self.connected, self.decisions = False, 0
        self._learner, self._cache, self._outbox = target, cache, Outbox()
        self._files: dict[int, bytes] = {}  # These are the weights files of the wanted versions.
        self._fetch_at: dict[int, float] = {}
        self._fallback: SavedPolicy | None = None
        self._upload_at, self._grace_end, self._stop_at = 0.0, 0.0, math.inf
        self._cached_version = self._reported_drops = 0
        self._packing = False  # Records are on their way from the queue to the outbox.
        self._save_at, self._dropped_from_cache, self._save_failed = 0.0, 0, False
        self._in_cache = False  # Some of this link's records may still be there.

    @property
    def dropped(self) -> int:
        """Returns how many records have had to make room, in the queue or in the cache."""
        return self.queue.dropped + self._dropped_from_cache

    @property
    def unsent(self) -> bool:
        """Returns whether the learner has yet to store anything that the client was told."""
        return bool(self.queue or self._outbox or self._packing or self._in_cache)

    def stop(self, seconds: float) -> None:
        """Uploads for at most that long, saves what is left in the cache, and ends the thread."""
        self._stop_at = time.monotonic() + seconds
        self.join()

    def run(self) -> None:
        connection = Connection(self._learner)
        if not self.serving:
            self._attempt(connection, self._load_fallback)
        self._grace_end = self._save_at = time.monotonic() + _GRACE_SECONDS
        while not self._has_finished():
            self._attempt(connection, self._step)
        if connection.welcome:
            connection.greet(decisions=self.decisions, queued=0, leaving=True)
        self.connected = False
        self._save_unsent()
        self._report_drops()
        connection.close()

    def _has_finished(self) -> bool:
        # A link that has only just started, as after a fork, may be about to connect.
        hopeful = self.unsent and (self.connected or time.monotonic() < self._grace_end)
        return self._stop_at < math.inf and (not hopeful or time.monotonic() >= self._stop_at)

    def _attempt(self, connection: Connection, work: Callable[[Connection], None]) -> None:
        try:
            work(connection)
        except Exception as error:  # Whatever happens here, the user's program goes on acting.
            if (self.serving or self._fallback) and str(error) != str(self.error):
                log.error("Volley goes on with the weights that it has. %s", error)
            self.error, self.connected = error, False
            connection.hang_up(retry_seconds=_RETRY_SECONDS)
            if not self._fallback:
                self.ready.set()

    def _load_fallback(self, _: Connection) -> None:
        self._fallback = self._learner.saved_policy(self._cache)

    def _step(self, connection: Connection) -> None:
        self._receive(connection)
        roster, now = connection.roster, time.monotonic()
        directive = roster.directive if roster else b""  # It is empty while the learner loads.
        if self.connected and not directive:
            log.warning("Volley's learner is gone. The client acts alone until it is back.")
            self._outbox.resend()
        self.connected = bool(directive)
        if roster and directive and connection.welcome:
            self.error, wanted = None, Deployment.model_validate_json(directive)
            wanted = Deployment(live=wanted.live) if roster.paused else wanted
            self._deploy(connection, connection.welcome, wanted, now)
            if self.serving and not roster.backpressure:
                self._upload(connection, self.serving, now)
        elif self.serving and self.serving.deployment.candidate:  # Nobody is judging it.
            self.serving = self.serving.without_candidate()
        if not self.serving and (saved := self._fallback) and now >= self._grace_end:
            self._fallback = None
            self.serving = Serving.of(saved)
        if self.serving:
            self._fallback = None
            self.ready.set()
        greeted = connection.greet(decisions=self.decisions, queued=len(self._outbox))
        due = not self._outbox if self._in_cache else greeted and not self._outbox.full
        if due and self.connected and self.serving:
            for upload in (uploads := self._cache.take_unsent(self.serving.run_id)):
                self._outbox.add(upload)
            self._in_cache = bool(uploads)
        if self.connected or not (self.queue or self._outbox):
            self._save_at = now + _SAVE_SECONDS
        elif now >= self._save_at:
            self._save_at = now + _SAVE_SECONDS
            self._save_unsent()
        self._report_drops()

    def _report_drops(self) -> None:
        if self.dropped > 2 * self._reported_drops:
            self._reported_drops = self.dropped
            log.warning("Volley's queue is full, and has dropped %d records.", self.dropped)

    def _receive(self, connection: Connection) -> None:
        before = connection.welcome
        for _, message, frames in connection.receive():
            if isinstance(message, Ack):
                self._outbox.acknowledge(message.sequence, time.monotonic())
            elif isinstance(message, Weights) and frames:
                self._files[message.version] = bytes(frames[0])
        if (welcome := connection.welcome) and welcome is not before:
            self._fetch_at.clear()
            self._check_run(welcome)

    def _check_run(self, welcome: Welcome) -> None:
        """Refuses to change runs while acting, since no canary has tried the other's weights."""
        if self.serving and self.serving.run_id != welcome.run_id:
            raise BadInput(
                f"{self._learner.name} is now another run. To use that one, connect again."
            )
        if not self.serving:
            make_agent(welcome.config)
        if self._fallback and self._fallback.run_id != welcome.run_id:
            self._fallback = None

    def _deploy(
        self, connection: Connection, welcome: Welcome, wanted: Deployment, now: float
    ) -> None:
        """Fetches the wanted versions. The live one takes over without waiting for the other."""
        versions = wanted.versions()
        self._files = {v: data for v, data in self._files.items() if v in versions}
        self._fetch_at = {v: self._fetch_at.get(v, now) for v in versions - self._files.keys()}
        for version in [version for version, due in self._fetch_at.items() if now >= due]:
            self._fetch_at[version] = now + _FETCH_SECONDS
            connection.send(FetchWeights(version=version))
        if wanted.live not in self._files:
            self.serving = self.serving and self.serving.without_candidate()
            return
        wanted = Deployment(live=wanted.live) if self._fetch_at else wanted
        if self.serving and self.serving.deployment == wanted:
            return
        saved = SavedPolicy(welcome.run_id, welcome.config, wanted.live, self._files[wanted.live])
        weights = {version: unpack_weights(self._files[version]) for version in wanted.versions()}
        serving = self.serving or Serving.of(saved)
        if self._cached_version != wanted.live:
            self._cache_policy(saved)
        self.serving = replace(serving, deployment=wanted, weights=weights)

    def _cache_policy(self, saved: SavedPolicy) -> None:
        self._cached_version = saved.version
        try:
            self._learner.save_policy(self._cache, saved)
        except OSError as error:
            log.warning("Volley cannot save its weights for the program's next start: %s", error)

    def _upload(self, connection: Connection, serving: Serving, now: float) -> None:
        outbox = self._outbox
        if now >= self._upload_at and not self._in_cache:  # The older records go first.
            self._upload_at = now + _UPLOAD_SECONDS
            self._pack(serving)
        for sequence, upload in outbox.to_send(now):
            counts = {"games": upload.games, "rows": upload.rows, "oldest": outbox.oldest}
            connection.send(Upload(actor=connection.id, sequence=sequence, **counts), *upload.parts)

    def _pack(self, serving: Serving) -> int:
        """Moves the records that are queued now to the outbox, and returns how many had room."""
        self._packing, queued, moved = True, len(self.queue), 0
        while moved < queued and not self._outbox.full and (records := self.queue.take()):
            self._outbox.add(upload := serving.agent.pack(records))
            self.decisions, moved = self.decisions + upload.rows, moved + len(records)
        self._packing = False
        return moved

    def _save_unsent(self) -> None:
        """Moves what waits in memory to the cache, where it outlives a program that is killed."""
        outbox, left = self._outbox, len(self.queue)
        while self.serving and (outbox or (left > 0 and self.queue)):
            records = sum(upload.rows for upload in outbox)  # Only their decisions are counted.
            left -= (moved := self._pack(self.serving))
            try:
                dropped = self._cache.save_unsent(self.serving.run_id, [*outbox], records + moved)
            except OSError as error:
                if not self._save_failed:
                    log.warning("Volley cannot save its unsent experience: %s", error)
                self._save_failed = True
                return
            self._in_cache, self._save_failed = True, False
            self._dropped_from_cache += dropped
            outbox.acknowledge(outbox.oldest + len(outbox) - 1, time.monotonic())

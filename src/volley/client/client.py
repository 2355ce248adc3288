"""Defines the client that `volley.connect` returns."""

import atexit
import math
import os
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from volley.client.cache import ClientCache
from volley.client.link import Link, Serving
from volley.client.record_queue import RecordQueue
from volley.client.saved_policy import make_agent
from volley.client.target import find_target
from volley.errors import BadInput, Failure
from volley.plugin import Decision, Record
from volley.store.user_state import state_folder

_open_clients: set["Client"] = set()


@dataclass(frozen=True)
class ClientStatus:
    """Describes a client, for a health check.

    Attributes:
        connected: Whether the learner answers.
        version: The live version of the weights.
        candidate: The version that is on trial, or 0.
        unsent: Whether the learner has yet to store some decisions or rewards.
        dropped: The decisions and rewards that the full queue has dropped.
    """

    connected: bool
    version: int
    candidate: int
    unsent: bool
    dropped: int


class Client:
    """Acts locally, and has a thread pass what happens to the learner.

    Threads may share it, and it goes on working in a forked process. `volley.connect` describes the
    arguments.
    """

    def __init__(
        self, run: str, key: Path | None, cache: Path | None, queue_mb: float, timeout: float
    ) -> None:
        if not 0 < queue_mb < math.inf:
            raise BadInput(f"queue_mb={queue_mb!r}: give a number above 0.")
        self._target, self._queue_bytes = find_target(run, key), int(queue_mb * 2**20)
        parent = cache.absolute() if cache else state_folder() / "clients"
        try:
            self._cache = ClientCache(parent, self._target.name, self._queue_bytes)
        except OSError as error:
            raise BadInput(
                f"The client cannot keep its files in {parent}: {error.strerror}. Give another "
                "folder as cache."
            ) from None
        self._make_link(None)
        _open_clients.add(self)
        try:
            self._wait_for_weights(timeout)
        except BaseException:
            self.close(0)
            raise

    def act(
        self, observation: Any, *, mask: Any = None, after: Decision | str | None = None
    ) -> Decision:
        """Chooses an action, without waiting for the learner.

        Args:
            observation: A dict with each name in `spaces.observation`, or the value of a lone one.
            mask: For each choice of the action, whether it is allowed now. By default, all are.
            after: The episode's previous decision, or its id. Without it, a new episode starts.
        """
        serving, previous = self._serving(), None if after is None else _id_of(after)
        deployment, weights = serving.deployment, serving.weights
        decision, records = serving.agent.act(deployment, weights, observation, mask, previous)
        self._add(*records)
        return decision

    def reward(self, decision: Decision | str, reward: float, *, done: bool = False) -> None:
        """Reports a decision's one reward. Any client of the run may do so, in any order.

        Args:
            decision: The result of `act`, or its id.
            reward: A finite number, of which more is better.
            done: Whether the episode ended with that decision.
        """
        self._add(self._serving().agent.reward(_id_of(decision), reward, done=done))

    def truncate(self, decision: Decision | str, observation: Any) -> None:
        """Cuts an episode off after a decision, though it could have gone on from `observation`."""
        self._add(self._serving().agent.truncate(_id_of(decision), observation))

    def status(self) -> ClientStatus:
        link, deployment = self._link, self._serving().deployment
        if not self._closed:
            self._add()
        versions = deployment.live, deployment.candidate
        return ClientStatus(link.connected, *versions, link.unsent, link.dropped)

    def close(self, timeout: float = 5) -> None:
        """Uploads for at most `timeout` seconds, and saves the rest for the next client to send."""
        with self._lock:
            self._closed = True
        _open_clients.discard(self)
        if self._link.is_alive():
            self._link.stop(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _make_link(self, serving: Serving | None) -> None:
        self._link = Link(self._target, self._cache, RecordQueue(self._queue_bytes), serving)
        self._lock, self._closed = threading.Lock(), False

    def _wait_for_weights(self, timeout: float) -> None:
        self._add()
        self._link.ready.wait(min(timeout, threading.TIMEOUT_MAX))
        if not self._link.serving:
            raise self._link.error or Failure(
                f"No learner answered at {self._target.name} within {timeout:g} seconds, and the "
                f"client has no weights from an earlier start. {self._target.advice()}"
            )

    def _serving(self) -> Serving:
        assert self._link.serving
        return self._link.serving

    def _add(self, *records: Record) -> None:
        """Queues the records, and starts this process's link if it is not running yet."""
        with self._lock:
            if self._closed:
                raise BadInput("This client is closed. Call volley.connect for another.")
            self._link.queue.add(*records)
            if self._link.ident is None:
                self._link.start()

    def _after_fork(self) -> None:
        """Leaves the queue and the socket to the parent, and draws other random numbers."""
        serving = self._link.serving
        if serving:
            serving = replace(serving.without_candidate(), agent=make_agent(serving.settings))
        self._make_link(serving)


def _id_of(decision: Decision | str) -> str:
    return decision.id if isinstance(decision, Decision) else decision


def _close_all() -> None:
    for client in list(_open_clients):
        client.close()


def _restart_all() -> None:
    for client in _open_clients:
        client._after_fork()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_restart_all)

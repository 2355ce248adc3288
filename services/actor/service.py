"""Runs the actor's loop, which steps one rollout group while another's request is in flight."""

import logging
import os
import time
from collections import deque
from contextlib import closing, suppress
from typing import Any

from volley.errors import Failure
from volley.inference.client import Answer, InferenceClient
from volley.inference.in_flight_window import InFlightWindow
from volley.plugin import YIELD, InferenceTask, Job, JobTask, RolloutGroup
from volley.plugin.checks import checked_rows
from volley.plugin.config import MAX_GROUPS
from volley.plugin.registry import find_algorithm
from volley.plugin.rollouts import close_tasks
from volley.runtime.heartbeat import HeartbeatSender
from volley.runtime.learner_client import LearnerClient
from volley.runtime.seeding import stream_seed
from volley.runtime.shutdown import StopRequest
from volley.wire.addresses import is_ipc
from volley.wire.channel import wait
from volley.wire.messages import Ack, JobResult, Upload

from .outbox import Outbox

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 1.0
# Finished games wait for the next housekeeping too, so that they share a message and a disk write.
_HOUSEKEEPING_SECONDS = 0.1


class Actor:
    """Drives an algorithm's rollout groups and at most one job, all on one thread.

    Each of these tasks is in one of three states: ready to be advanced, waiting for the answer to
    its inference request, or idle because it is held back or has nothing to do.
    """

    def __init__(self, learner: LearnerClient) -> None:
        self._learner, self._config = learner, learner.config
        self._algorithm = find_algorithm(self._config.algorithm)
        self._signatures = self._config.signatures()
        self._heartbeat = HeartbeatSender(learner, self._report)
        self._inference: InferenceClient[tuple[InferenceTask, str]] = InferenceClient(learner)
        self._outbox = Outbox()
        self._window = InFlightWindow(time.monotonic())
        self._groups: list[RolloutGroup] = []
        self._ready: deque[InferenceTask] = deque()
        self._idle: list[InferenceTask] = []
        self._ensure_groups(self._config.fleet.groups)
        # On-policy, a group waits until the upload with this sequence number is acknowledged.
        self._last_upload: dict[InferenceTask, int] = {}
        self._job: tuple[int, JobTask] | None = None
        self._job_result: JobResult | None = None

    def run(self, stop: StopRequest) -> None:
        housekeeping_at, control = 0.0, self._learner.channel
        while not stop:
            if (now := time.monotonic()) >= housekeeping_at:
                housekeeping_at = now + _HOUSEKEEPING_SECONDS
                self._housekeeping(now)
            for _ in range(len(self._ready)):
                self._advance(self._ready.popleft())
            timeout = 0 if self._ready else housekeeping_at - now
            if control.socket in wait([control, *self._inference.channels], timeout):
                self._receive_from_learner(now)
                self._apply_roster()
            for (task, model), answer in self._inference.receive():
                if isinstance(answer, Answer):
                    outputs = self._signatures[model].outputs.view(answer.outputs)
                    task.deliver(outputs, answer.version)
                    self._ready.append(task)
                elif self._job and task is self._job[1]:
                    log.warning("gave up a job, since the worker refused %s", answer.reason)
                    self._finish_job(JobResult(id=self._job[0], result=b"", failed=True))
                else:
                    raise Failure(f"The worker refused {answer.reason}.")
        self._inference.close()
        if not is_ipc(self._learner.endpoint):  # A local runner stops its learner at the same time.
            self._drain_outbox(time.monotonic() + _DRAIN_SECONDS)
        self._heartbeat.send(leaving=True)

    def close(self) -> None:
        """Closes the envs of its groups and of its job."""
        close_tasks([*self._groups, *(self._job[1:] if self._job else ())])

    def _ensure_groups(self, count: int) -> None:
        for index in range(len(self._groups), count):
            seed = stream_seed(self._config.seed, self._learner.id, index)
            self._groups.append(self._algorithm.make_rollout_group(self._config, seed))
            self._idle.append(self._groups[-1])

    def _drain_outbox(self, deadline: float) -> None:
        """Uploads the finished games before the actor leaves."""
        while not self._learner.dismissed and (now := time.monotonic()) < deadline:
            self._upload(now)
            if not self._outbox:
                return
            wait([self._learner.channel], _HOUSEKEEPING_SECONDS)
            self._receive_from_learner(now)

    def _advance(self, task: InferenceTask) -> None:
        """Lets a task work until it needs inference. Backpressure holds back all but a job."""
        if self._learner.roster.paused:
            self._idle.append(task)
            return
        job = self._job if self._job and task is self._job[1] else None
        awaits_ack = self._last_upload.get(task, 0) >= self._outbox.oldest
        blocked = self._learner.roster.backpressure or self._outbox.full or awaits_ack
        request = task.request() if job or not blocked else None
        if request is YIELD:
            self._ready.append(task)
        elif request:
            owner, rows = (task, request.model), checked_rows(request, self._signatures)
            self._inference.submit(owner, request.model, request.version, len(rows), rows)
        elif job:
            self._finish_job(JobResult(id=job[0], result=job[1].result()))
        else:
            self._idle.append(task)
            if self._config.ON_POLICY:
                self._upload(time.monotonic())

    def _finish_job(self, result: JobResult) -> None:
        close_tasks(self._job[1:] if self._job else ())
        self._job_result, self._job = result, None
        self._heartbeat.send(force=True)

    def _housekeeping(self, now: float) -> None:
        self._heartbeat.send()
        self._window.measure(now, self._inference.router.network_seconds)
        self._receive_from_learner(now)
        self._apply_roster()
        self._inference.flush()
        self._upload(now)

    def _receive_from_learner(self, now: float) -> None:
        for _, message, _ in self._learner.receive():
            if isinstance(message, Ack):
                self._outbox.acknowledge(message.sequence, now)

    def _upload(self, now: float) -> None:
        """Collects the groups' experience, and sends whatever the outbox says is due."""
        outbox, actor = self._outbox, self._learner.id
        for group in self._groups:
            if experience := group.collect():
                outbox.add(experience)
                if self._config.ON_POLICY:
                    self._last_upload[group] = outbox.oldest + len(outbox) - 1
        for sequence, experience in outbox.to_send(now):
            games, rows, oldest = experience.games, experience.rows, outbox.oldest
            header = Upload(actor=actor, sequence=sequence, oldest=oldest, games=games, rows=rows)
            self._learner.channel.send(header, experience.parts)

    def _apply_roster(self) -> None:
        """Takes on the latest roster's peers, workload and job, and wakes the idle tasks."""
        roster, config = self._learner.roster, self._config
        self._inference.set_peers(roster.dispatchers or roster.workers, fallback=roster.workers)
        games, active = roster.games, min(roster.groups or MAX_GROUPS, config.fleet.groups)
        # On-policy, the games in flight set the size and the lag of an update, so they stay fixed.
        if not (config.fleet.games or config.ON_POLICY or self._learner.all_peers_local):
            games, active = self._window.scale_workload(games, active)
            self._ensure_groups(active)
        for index, group in enumerate(self._groups):
            group.set_workload((games + index) // active if index < active else 0, roster.directive)
        self._ready.extend(self._idle)
        self._idle.clear()
        # A result is repeated in every heartbeat until the roster no longer names its job.
        if self._job_result and (roster.job is None or roster.job.id != self._job_result.id):
            self._job_result = None
        if roster.job and not self._job and not self._job_result:
            self._job = roster.job.id, self._algorithm.make_job(config, Job(**vars(roster.job)))
            self._ready.append(self._job[1])

    def _report(self) -> dict[str, Any]:
        return self._inference.report() | {
            "simulations": sum(group.steps for group in self._groups),
            "latencies": self._inference.latencies,
            "job_result": self._job_result,
            "queue": len(self._outbox),
        }


def serve(learner: LearnerClient, stop: StopRequest) -> None:
    # Where actors fill the cores, one that wakes should not take a core from the threads that
    # carry messages. On a CPU run it should, since the worker waits for its next request.
    if learner.config.device != "cpu":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with closing(Actor(learner)) as actor:
        actor.run(stop)

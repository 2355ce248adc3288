"""The contracts for the work that an actor does: collecting rollouts, and one-off jobs.

An actor imports no torch. Whenever it needs a network, it sends an `InferenceRequest` to a worker.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from volley.plugin.model import Array

LATEST = 0
"""The weights version that stands for the newest one. Real versions count up from 1."""
MAX_EXPERIENCE_BYTES = 256 << 20
"""The most that the parts of one `Experience` may hold."""
MAX_REQUEST_BYTES = 64 << 20
"""The most that the rows of one `InferenceRequest` may hold."""
MAX_JOB_BYTES = (1 << 20) * 6 // 10
"""The most that a job's details may hold. They share a 1 MiB message header with the directive."""


@dataclass(frozen=True)
class InferenceRequest:
    """A batch of rows for a worker to evaluate.

    Attributes:
        model: A key of `RunConfig.signatures`.
        rows: An array `[batch, inputs.width]` of the signature's dtype, with at least
            one row. It must stay unchanged until its outputs are delivered.
        version: The weights version to use. Only a job may name another than `LATEST`.
    """

    model: str
    rows: Array
    version: int = LATEST


YIELD = InferenceRequest("", np.empty(0))
"""Long work that needs no model returns this now and then, so that heartbeats keep being sent."""


@dataclass(frozen=True)
class Experience:
    """Data for the learner. The fleet delivers it once, and does not read its `parts`.

    Attributes:
        games: How many games or episodes ended in it, which may be 0.
        rows: How many training samples or env steps it holds.
        parts: The data itself, in a layout of the algorithm's choice.
    """

    games: int
    rows: int
    parts: Sequence[bytes]


@dataclass(frozen=True, kw_only=True)
class Job:
    """A piece of work that the learner leases to one actor, such as evaluation games.

    Attributes:
        id: Identifies the job. An actor may outlive a learner, so never use an id twice in a run.
        kind: Tells `Algorithm.make_job` what to do.
        seed: Seeds the work, so that a job that is repeated gives the same result.
        versions: The weights versions that it will request. They are kept until it is done.
        details: Any further arguments, of at most `MAX_JOB_BYTES`.
    """

    id: int
    kind: str
    seed: int
    versions: list[int] = field(default_factory=list)
    details: bytes = b""


class InferenceTask(Protocol):
    """Work that alternates with inference. Each request is answered before the next is made.

    A task that holds envs may also have a method `close()`, which is called when its process stops.
    """

    def request(self) -> InferenceRequest | None:
        """Works until it needs a model. Returns None if it has nothing to do."""

    def deliver(self, outputs: Array, version: int) -> None:
        """Takes the answer to the last request.

        Args:
            outputs: A read-only array `[batch, outputs.width]`, in the order of the request's rows.
            version: The weights version that computed them.
        """


class RolloutGroup(InferenceTask, Protocol):
    """Games or envs that advance together, and share one inference request for each step.

    An actor has several groups, and steps one while the request of another is in flight.
    """

    @property
    def steps(self) -> int:
        """Returns the total of its env steps or MCTS simulations, for the run's status."""

    def set_workload(self, games: int, directive: bytes) -> None:
        """Sets what to play. It is called often, at any time, and usually with the same values.

        Args:
            games: How many games or envs to keep going. It may be 0, as it is before the first
                call. A request may be in flight, so apply a change in the next `request`.
            directive: The last result of `DirectsActors.directive`, or empty bytes.
        """

    def collect(self) -> Experience | None:
        """Returns and forgets the experience that is ready, if there is any."""


class JobTask(InferenceTask, Protocol):
    """Carries out one `Job` in an actor."""

    def result(self) -> bytes:
        """Returns the result for `IssuesJobs.job_done`, once `request` has returned None."""


def close_tasks(tasks: Iterable[InferenceTask]) -> None:
    """Closes each task that has a `close` method, even if another's raises."""
    with ExitStack() as stack:
        for task in tasks:
            if close := getattr(task, "close", None):
                stack.callback(close)

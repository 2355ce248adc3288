"""Infers which world a task is in, from its transitions alone.

Each world that has been met is a *context*, with a memory of transitions. As in MBCD (Alegre et
al., 2021), a CUSUM of the evidence against the current context detects a change, and the other
contexts' memories tell a world that is back from a new one. It takes plain arrays, and no env.
"""

from dataclasses import dataclass
from statistics import median

import numpy as np
from pydantic import BaseModel

from volley.algorithms.continual.config import DriftConfig
from volley.algorithms.continual.transitions import Transitions, log_evidence
from volley.plugin import Array

_SAMPLE = 256  # So many steps of a batch are tested and remembered.
# A memory keeps its latest steps, and also its first, in which the policy still tried everything.
_FIRST, _LATEST = 512, 1536
_MIN_LOSS = 0.25  # A change that costs less than this share of the policy's worth is only followed.
_PATIENCE = 3  # So many batches may pass until a change shows its cost, or a guess proves wrong.
_WORTH_RATE = 0.3
_FIRST_BATCHES = 3


@dataclass(frozen=True)
class Switch:
    """Tells that a task is now taken to be in another context.

    Attributes:
        context: That context's number.
        known: Whether it has been met before.
        origin: The context from before the change.
        alarm: Whether the change has just been detected. If not, this corrects an earlier guess.
        loss: The share of the policy's worth that the change has cost, from 0 to 1.
    """

    context: int
    known: bool
    origin: int
    alarm: bool
    loss: float


class ContextState(BaseModel):
    """Holds what a context tracker saves in a checkpoint, beside its memories.

    Attributes:
        current: The context that the task is taken to be in.
        worths: Each context's recent `Transitions.worth`, with the last one used at the end.
        first_worths: The worths of each context's first batches. Their median stands for that of
            an untrained policy there, so that no single outlier sets it.
        cusum: The evidence against the current context, for each outcome.
        doubts: The batches in a row that have contradicted it, at no great cost.
        trial: The batches that are left until the last guess stands.
        tried: The contexts that the last change has been found not to lead to, from its origin on.
        fresh: Whether the last guess was a new context.
        age: The batches since that guess.
        loss: The last change's `Switch.loss`.
    """

    current: int = 0
    worths: dict[int, float] = {}
    first_worths: dict[int, list[float]] = {}
    cusum: list[float] = []
    doubts: int = 0
    trial: int = 0
    tried: list[int] = []
    fresh: bool = False
    age: int = 0
    loss: float = 0


class ContextTracker:
    """Follows one task's transitions, and says when it has moved to another context.

    The steps of a failing policy may fit several contexts. So each of those is tried in turn, until
    its own policy's steps bear it out, and a new one is the last resort.

    Attributes:
        memories: Each context's encoded transitions.
        followed: Whether the last batch replaced the memory, for a change that cost little.
    """

    def __init__(self, settings: DriftConfig, state: ContextState | None = None) -> None:
        self._settings, self.state = settings, state or ContextState()
        self.memories: dict[int, Array] = {}
        self.followed = False

    @property
    def settled(self) -> bool:
        """Returns whether the current context is neither in doubt nor on trial."""
        return not (self.state.doubts or self.state.trial)

    def observe(self, steps: Transitions, rng: np.random.Generator) -> Switch | None:
        """Adds a batch. After a switch, it must be given only steps of that context's policy."""
        state, limit = self.state, self._settings.evidence
        state.age, self.followed = state.age + 1, False
        rows = _sample(len(steps), rng)
        sample = steps.select(rows)
        encoded, contradicted, start = sample.encode(), False, 0
        if (memory := self.memories.get(state.current)) is not None:
            memory = memory if state.trial else memory[-_LATEST:]
            evidence = log_evidence(memory, encoded, sample.episodes, rng)
            cusum, start = _cusum(evidence, np.array(state.cusum or 0.0))
            state.cusum, contradicted = cusum.tolist(), cusum.max() > limit
        if state.trial:
            state.trial -= 1
            if contradicted and not state.fresh:
                state.tried.append(state.current)
                return self._switch(self._candidates(steps, rng), alarm=False)
            # The batch that raised the alarm may have mixed two worlds, and so fitted neither.
            if state.fresh and (candidates := self._candidates(steps, rng)):
                return self._switch(candidates, alarm=False)
            state.cusum = state.cusum if state.trial else []
            if not state.fresh:
                return None
        elif contradicted:
            if switch := self._on_change(steps.select(slice(rows[start], None)), rng):
                return switch
            if state.doubts < _PATIENCE:
                state.doubts += 1
                return None
            state.cusum, self.followed = [], True
            del self.memories[state.current]
        state.doubts = 0
        self._remember(encoded, steps.worth())
        return None

    def _on_change(self, steps: Transitions, rng: np.random.Generator) -> Switch | None:
        """Switches if the steps since a change earn far less than before, or than is known of."""
        state, worth = self.state, steps.worth()
        state.tried, state.fresh = [state.current], False
        state.loss, candidates = self._loss(state.current, worth), self._candidates(steps, rng)
        if max(self._loss(each, worth) for each in (state.current, *candidates)) < _MIN_LOSS:
            return None
        return self._switch(candidates, alarm=True)

    def _loss(self, context: int, worth: float) -> float:
        usual, untrained = self.state.worths[context], self.state.first_worths.get(context, [0])
        gain = max(usual - median(untrained), _MIN_LOSS * abs(usual), 1e-12)
        return min(max((usual - worth) / gain, 0), 1)

    def _candidates(self, steps: Transitions, rng: np.random.Generator) -> list[int]:
        """Returns the untried contexts that the steps do not contradict, the likeliest first."""
        sample, against = steps.select(_sample(len(steps), rng)), {}
        for context in reversed(self.state.worths):
            if context != self.state.current and context not in self.state.tried:
                evidence = log_evidence(
                    self.memories[context], sample.encode(), sample.episodes, rng
                )
                against[context] = max(0, evidence.sum(0).max())
        fitting = (c for c in against if against[c] < self._settings.evidence / 2)
        return sorted(fitting, key=against.__getitem__)

    def _switch(self, candidates: list[int], *, alarm: bool) -> Switch:
        state = self.state
        if state.fresh:
            self._forget(state.current)
        state.current = candidates[0] if candidates else max(state.worths) + 1
        state.fresh, state.trial, state.cusum = not candidates, _PATIENCE, []
        state.doubts = state.age = 0
        return Switch(state.current, not state.fresh, state.tried[0], alarm, state.loss)

    def _remember(self, encoded: Array, worth: float) -> None:
        state = self.state
        memory = np.concatenate([self.memories.get(state.current, encoded[:0]), encoded])
        self.memories[state.current] = np.concatenate([memory[:_FIRST], memory[_FIRST:][-_LATEST:]])
        usual = state.worths.pop(state.current, worth)
        state.worths[state.current] = usual + _WORTH_RATE * (worth - usual)
        first = [*state.first_worths.get(state.current, ()), worth]
        state.first_worths[state.current] = first[:_FIRST_BATCHES]
        while not state.trial and len(state.worths) > max(1, self._settings.contexts):
            self._forget(next(iter(state.worths)))

    def _forget(self, context: int) -> None:
        self.state.worths.pop(context, None)
        self.state.first_worths.pop(context, None)
        self.memories.pop(context, None)


def _sample(count: int, rng: np.random.Generator) -> Array:
    return np.sort(rng.choice(count, min(count, _SAMPLE), replace=False))


def _cusum(evidence: Array, before: Array) -> tuple[Array, int]:
    """Returns each outcome's CUSUM (Page, 1954), and the step from which the largest has risen."""
    sums = before + evidence.cumsum(0)
    cusum = sums[-1] - sums.min(0).clip(max=0)
    path = sums[:, cusum.argmax()]
    lows = np.flatnonzero(path <= min(0, path.min()))
    return cusum, int(lows[-1]) if len(lows) else 0

"""Finds the fastest way to take a training step on a GPU, among those that agree with eager fp32.

Half precision is judged by its losses and its gradient, since Muon and Adam magnify rounding. A
CUDA graph is judged by all that it changes, against the eager step of the same precision.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from volley.inference.cuda_graphs import capture, seconds_per_call
from volley.inference.precision import PRECISION_NAMES

log = logging.getLogger(__name__)

Step = Callable[[], object]

_LOSS_TOLERANCE = 0.05  # Both are shares of a vector's length.
_CHANGE_TOLERANCE = 0.25
_SCALE_TRIES = 16  # In fp16, each step that overflows halves the loss scale.


class Trainable(NamedTuple):
    """Describes a training step.

    Attributes:
        run: Takes the step eagerly, in a precision.
        net: The net that gets the gradients.
        state: Returns the tensors that the step changes, in groups.
        result: Where the step writes its losses, followed by 1 if it was skipped.
    """

    run: Callable[[torch.dtype], object]
    net: nn.Module
    state: Callable[[], list[list[Tensor]]]
    result: Tensor


class _Outcome(NamedTuple):
    result: Tensor
    gradient: Tensor
    changes: list[Tensor]


def fastest_step(step: Trainable, halves: Sequence[torch.dtype]) -> tuple[str, Step]:
    """Returns the fastest step that agrees, and its name. The trials leave the state as it was."""
    timed: list[tuple[float, str, Step]] = []
    with _dropped_on_error("faster"):  # Even the trials' copy of the state may not fit in memory.
        timed += _timed_steps(step, halves)
    fallback: tuple[float, str, Step] = 0, "eager fp32", partial(step.run, torch.float32)
    _, name, fastest = min(timed or [fallback], key=lambda entry: entry[0])
    timed.clear()
    step.net.zero_grad()
    torch.cuda.empty_cache()  # The worker may share the card, and can use what the losers held.
    return name, fastest


def _timed_steps(step: Trainable, halves: Sequence[torch.dtype]) -> list[tuple[float, str, Step]]:
    """Returns the seconds, the name and the function of each step that passes its check."""
    trials = _Trials(step)
    timed: list[tuple[float, str, Step]] = []
    for dtype in (*halves, torch.float32):
        eager, precision = partial(step.run, dtype), PRECISION_NAMES[dtype]
        with _dropped_on_error(name := f"eager {precision}"):
            expected = trials.check_precision(dtype)
            timed.append((trials.seconds(eager), name, eager))
            with _dropped_on_error(name := f"graphed {precision}"):
                replay = trials.checked_graph(eager, expected).replay
                timed.append((trials.seconds(replay), name, replay))
    return timed


class _Trials:
    """Takes steps from one saved state, with the same random numbers, and goes back to it."""

    def __init__(self, step: Trainable) -> None:
        self._step, self._stream = step, torch.cuda.Stream()
        self._saved = [[tensor.detach().clone() for tensor in group] for group in step.state()]
        self._random_state = torch.cuda.get_rng_state()
        self._reference: _Outcome | None = None

    def check_precision(self, dtype: torch.dtype) -> _Outcome:
        """Returns the outcome of an eager step, or raises an error if it is not that of fp32."""
        self._reference = self._reference or self._outcome(partial(self._step.run, torch.float32))
        if dtype == torch.float32:
            return self._reference
        for _ in range(_SCALE_TRIES if dtype == torch.float16 else 1):
            if not (outcome := self._outcome(partial(self._step.run, dtype))).result[-1]:
                break
        _check("losses", outcome.result, self._reference.result, _LOSS_TOLERANCE)
        _check("gradients", outcome.gradient, self._reference.gradient, _CHANGE_TOLERANCE)
        return outcome

    def checked_graph(self, eager: Step, expected: _Outcome) -> torch.cuda.CUDAGraph:
        """Captures the step, or raises an error if its graph does not give that outcome."""
        before = self._state()
        with self._undone():
            graph = capture(eager, self._stream)
        if any(old is not new for old, new in zip(before, self._state(), strict=True)):
            raise ValueError("the net replaces a buffer, which a graph cannot follow")
        outcome = self._outcome(graph.replay)
        _check("losses", outcome.result, expected.result, _LOSS_TOLERANCE)
        for change, eager_change in zip(outcome.changes, expected.changes, strict=True):
            _check("updates", change, eager_change, _CHANGE_TOLERANCE)
        return graph

    def seconds(self, step: Step) -> float:
        with self._undone():
            return seconds_per_call(step)

    def _outcome(self, step: Step) -> _Outcome:
        with self._undone():
            step()
            gradients = [p.grad for p in self._step.net.parameters() if p.grad is not None]
            changes = [
                # An infinity that has stayed, as in an attention mask, is no change.
                torch.where((now := _flat(group)) == (old := _flat(saved)), 0, now - old)
                for group, saved in zip(self._step.state(), self._saved, strict=True)
            ]
            return _Outcome(self._step.result.clone(), _flat(gradients), changes)

    def _state(self) -> list[Tensor]:
        return [tensor for group in self._step.state() for tensor in group]

    @contextmanager
    def _undone(self) -> Iterator[None]:
        try:
            yield
        finally:
            torch.cuda.synchronize()  # A capture that failed may have left work on its stream.
            saved = (tensor for group in self._saved for tensor in group)
            for tensor, old in zip(self._state(), saved, strict=True):
                tensor.detach().copy_(old)
            torch.cuda.set_rng_state(self._random_state)


def _flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten().float() for tensor in tensors])


def _check(what: str, actual: Tensor, expected: Tensor, tolerance: float) -> None:
    if not (actual - expected).norm() <= tolerance * expected.norm():
        raise ValueError(f"its {what} do not agree with those of the plain step")


@contextmanager
def _dropped_on_error(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A user's net may do anything, and any kernel may be missing.
        log.warning("the %s training step is dropped: %s", name, str(error))

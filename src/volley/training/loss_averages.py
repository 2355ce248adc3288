"""Smooths the losses that a learner's steps return, for the progress line and the metrics."""

from collections.abc import Mapping

_STALE_SPANS = 4


class LossAverages:
    """Keeps a moving average of each loss over about `span` steps.

    A loss that no step has returned for several spans, as after a phase of training, is dropped.
    """

    def __init__(self, span: int) -> None:
        self._span, self._steps = span, 0
        self._means: dict[str, float] = {}
        self._last_step: dict[str, int] = {}

    def update(self, losses: Mapping[str, float]) -> dict[str, float]:
        """Adds a step's losses, and returns the averages."""
        self._steps += 1
        for name, value in losses.items():
            mean = self._means.get(name, value)
            self._means[name] = mean + (value - mean) / self._span
            self._last_step[name] = self._steps
        oldest = self._steps - _STALE_SPANS * self._span
        self._means = {k: v for k, v in self._means.items() if self._last_step[k] > oldest}
        return dict(self._means)

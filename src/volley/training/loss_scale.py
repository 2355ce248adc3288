"""Scales a loss so that its gradients neither vanish nor overflow in fp16."""

from typing import Any

import torch
from torch import Tensor

_SCHEDULE = {"growth_factor": 2.0, "backoff_factor": 0.5, "growth_interval": 2000}


class LossScale:
    """Follows the schedule of `torch.GradScaler`, and saves the same state.

    Unlike that, it keeps all of its state on the GPU, so a CUDA graph can hold the whole step.
    """

    def __init__(self) -> None:
        self.scale = torch.full((), 2.0**16, device="cuda")
        self._finite_steps = torch.zeros((), dtype=torch.int32, device="cuda")

    def update(self, skipped: Tensor) -> None:
        """Lowers the scale if `skipped` is 1, and raises it after many steps where that was 0."""
        growth, backoff, interval = _SCHEDULE.values()
        torch._amp_update_scale_(
            self.scale, self._finite_steps, skipped, growth, backoff, int(interval)
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "scale": self.scale.item(),
            "_growth_tracker": self._finite_steps.item(),
        } | _SCHEDULE

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.scale.fill_(state["scale"])
        self._finite_steps.fill_(state["_growth_tracker"])

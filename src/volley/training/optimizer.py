"""Provides the built-in algorithms' shared optimiser: Adam and Muon, with clipped gradients."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from volley.errors import Halt
from volley.training.muon import Muon

log = logging.getLogger(__name__)

_MAX_SKIPPED_STEPS = 100


class NetOptimizer:
    """Updates a net's hidden matrices with Muon, and its other parameters with Adam or AdamW.

    Args:
        net: The net to train.
        uses_muon: Tells, from a parameter's name and value, whether Muon updates it.
        outputs_first: Whether those have torch's layout, with their outputs on the first axis.
        make_adam: Makes the optimiser of the remaining parameters.
        weight_decay: Muon's weight decay.
        gradient_limit: The largest norm of a gradient.
        advice: What the user can do if the gradients stay non-finite.
        clip_groups: Sets of parameters whose gradients are clipped separately. By default, the
            whole net's gradient is clipped as one.
    """

    def __init__(
        self,
        net: nn.Module,
        *,
        uses_muon: Callable[[str, Tensor], bool],
        outputs_first: bool = False,
        make_adam: Callable[[list[Tensor]], torch.optim.Optimizer],
        weight_decay: float = 0,
        gradient_limit: float,
        advice: str,
        clip_groups: Sequence[Sequence[Tensor]] = (),
    ) -> None:
        self.last_rate: float | None = None
        named = list(net.named_parameters())
        self._hidden: list[Tensor] = [p for name, p in named if uses_muon(name, p)]
        self._others: list[Tensor] = [p for name, p in named if not uses_muon(name, p)]
        self._make_adam, self._weight_decay = make_adam, weight_decay
        self._outputs_first = outputs_first
        self._clip_groups = clip_groups or [list(net.parameters())]
        self._gradient_limit, self._advice, self._skipped = gradient_limit, advice, 0

    @cached_property
    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Returns the torch optimisers. They are made late, since torch's first takes seconds."""
        adam, decay = self._make_adam(self._others), self._weight_decay
        if not self._hidden:
            return [adam]
        return [
            adam,
            Muon(self._hidden, lr=0, weight_decay=decay, outputs_first=self._outputs_first),
        ]

    def step(self, rate: float) -> bool:
        """Applies the gradient at that learning rate. Returns False if it was not finite."""
        self.count_step(finite=(finite := bool(self._clip())))
        if finite:
            self.last_rate = rate
            for optimizer in self.optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
        return finite

    def step_on_device(self, rate: Tensor, loss_scale: Tensor | None = None) -> Tensor:
        """Does what `step` does on a GPU with no host wait, so that a CUDA graph can hold it.

        It needs a fused Adam, and the caller passes each result on to `count_step` in time.

        Args:
            rate: The learning rate, as a scalar on the GPU.
            loss_scale: What the loss was multiplied by, if anything.

        Returns:
            A scalar that is 1 if the gradient was not finite, and so nothing changed, or else 0.
        """
        if loss_scale is not None:
            gradients = [p.grad for p in self._hidden + self._others if p.grad is not None]
            torch._foreach_mul_(gradients, loss_scale.reciprocal())
        skipped = self._clip().logical_not().float()
        # torch refuses to capture Adam without this flag, and warns of it in an eager step.
        capturable = torch.cuda.is_current_stream_capturing()
        for optimizer in self.optimizers:
            optimizer.param_groups[0].update(lr=rate, capturable=capturable)
            # This is how `torch.GradScaler` tells a fused optimiser to skip a step.
            optimizer.found_inf = skipped  # type: ignore[attr-defined]
            try:
                optimizer.step()
            finally:
                del optimizer.found_inf  # type: ignore[attr-defined]
        return skipped

    def count_step(self, *, finite: bool) -> None:
        """Raises `Halt` if too many gradients in a row were not finite."""
        self._skipped = 0 if finite else self._skipped + 1
        if self._skipped == 2:  # In fp16, a single overflow is how the loss scale is found.
            log.warning("skipping steps whose loss or gradient is not finite")
        if self._skipped >= _MAX_SKIPPED_STEPS:
            raise Halt(
                f"The loss or its gradient was not finite {_MAX_SKIPPED_STEPS} times running. "
                f"The last checkpoint is sound: {self._advice}"
            )

    def _clip(self) -> Tensor:
        """Clips the gradient, and returns whether it is finite."""
        limit = self._gradient_limit
        norms = [nn.utils.clip_grad_norm_(part, limit, foreach=True) for part in self._clip_groups]
        # The norm of a group with no gradients is a zero on the CPU, which only `+` can mix in.
        return sum(norms[1:], norms[0]).isfinite()

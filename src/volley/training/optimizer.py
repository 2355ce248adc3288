"""Provides the built-in algorithms' shared optimiser: Adam and Muon, with clipped gradients."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from volley.errors import Halt
from volley.training.muon import Muon
from volley.training.update_rule import AdamW, UpdateRule

log = logging.getLogger(__name__)

_MAX_SKIPPED_STEPS = 100


class NetOptimizer:
    """Updates a net's hidden matrices with Muon, and its other parameters with AdamW.

    Args:
        net: The net to train.
        uses_muon: Tells, from a parameter's name and value, whether Muon updates it.
        outputs_first: Whether those have torch's layout, with their outputs on the first axis.
        adam_eps: What AdamW adds to its denominator.
        weight_decay: The decoupled weight decay of both.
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
        adam_eps: float = 1e-8,
        weight_decay: float = 0,
        gradient_limit: float,
        advice: str,
        clip_groups: Sequence[Sequence[Tensor]] = (),
    ) -> None:
        self.last_rate: float | None = None
        named = list(net.named_parameters())
        self._parameters = [p for _, p in named]
        others = [p for name, p in named if not uses_muon(name, p)]
        self.optimizers: list[UpdateRule] = [AdamW(others, weight_decay, adam_eps)]
        if hidden := [p for name, p in named if uses_muon(name, p)]:
            self.optimizers.append(Muon(hidden, weight_decay, outputs_first=outputs_first))
        self._clip_groups = clip_groups or [self._parameters]
        self._gradient_limit, self._advice, self._skipped = gradient_limit, advice, 0

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    def step(self, rate: float) -> bool:
        """Applies the gradient at that learning rate. Returns False if it was not finite."""
        self.count_step(finite=(finite := bool(self._clip())))
        if finite:
            self.last_rate = rate
            for optimizer in self.optimizers:
                optimizer.step(rate)
        return finite

    def step_on_device(self, rate: Tensor, loss_scale: Tensor | None = None) -> Tensor:
        """Does what `step` does on a GPU with no host wait, so that a CUDA graph can hold it.

        The caller passes each result on to `count_step` in time.

        Args:
            rate: The learning rate, as a scalar on the GPU.
            loss_scale: What the loss was multiplied by, if anything.

        Returns:
            A scalar that is 1 if the gradient was not finite, and so nothing changed, or else 0.
        """
        if loss_scale is not None:
            gradients = [p.grad for p in self._parameters if p.grad is not None]
            torch._foreach_mul_(gradients, loss_scale.reciprocal())
        skipped = self._clip().logical_not().float()
        for optimizer in self.optimizers:
            optimizer.step(rate, skipped)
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
        finite = []
        # `clip_grad_norm_` does the same, but its Python takes a tenth of a small net's step.
        for group in self._clip_groups:
            if gradients := [p.grad for p in group if p.grad is not None]:
                norm = torch.stack(torch._foreach_norm(gradients)).norm()
                if not norm.is_cpu or norm.item() > self._gradient_limit:
                    scale = (self._gradient_limit / (norm + 1e-6)).clamp(max=1)
                    torch._foreach_mul_(gradients, scale)
                finite.append(norm.isfinite())
        return torch.stack(finite).all()

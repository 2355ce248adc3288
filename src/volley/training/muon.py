"""Implements Muon (Jordan et al., 2024): momentum, with each matrix's update made orthogonal.

torch has its own, but that takes only 2-D parameters and works in bf16, which most CPUs emulate.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from volley import engine
from volley.training.update_rule import UpdateRule

_MOMENTUM = 0.95
_ADAMW_RMS = 0.2  # Updates are scaled to AdamW's usual size, so both share a learning rate.
_STEPS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.775, 2.0315  # of the Newton-Schulz iteration
_MAX_NATIVE_SIZE = 1 << 16  # Above this, torch's products make better use of the cache.


class Muon(UpdateRule):
    """Updates parameters of two or more axes, whose outputs are the last, or else the first."""

    def __init__(
        self, parameters: Iterable[Tensor], weight_decay: float, *, outputs_first: bool = False
    ) -> None:
        super().__init__(parameters, weight_decay)
        self._outputs_first = outputs_first

    @torch.no_grad()
    def step(self, rate: float | Tensor, skipped: Tensor | None = None) -> None:
        skip = None if skipped is None else skipped > 0
        rate = rate if skipped is None else rate * (1 - skipped)
        by_shape = defaultdict(list)
        for parameter in self._parameters:
            if parameter.grad is not None:
                by_shape[parameter.shape].append(parameter)
        kept = 1 - rate * self._weight_decay
        for shape, parameters in by_shape.items():
            directions = self._directions(parameters, skip)
            updates = orthogonalised(directions).reshape(-1, *shape)
            size = rate * _ADAMW_RMS * max(directions.shape[1:]) ** 0.5
            if self._weight_decay:
                torch._foreach_mul_(parameters, kept)
            if isinstance(size, Tensor):
                torch._foreach_sub_(parameters, (updates * size).contiguous().unbind())
            else:
                torch._foreach_sub_(parameters, updates.unbind(), alpha=size)

    def _directions(self, parameters: list[Tensor], skip: Tensor | None) -> Tensor:
        """Updates the momenta, and returns the Nesterov directions as `[batch, rows, columns]`."""
        for parameter in parameters:
            if not self.state[parameter]:
                self.state[parameter]["momentum"] = torch.zeros_like(parameter)
        momenta = [self.state[parameter]["momentum"] for parameter in parameters]
        gradients = torch.stack([p.grad for p in parameters if p.grad is not None])
        if skip is not None:  # A momentum that moves towards itself stays as it is.
            gradients = torch.where(skip, torch.stack(momenta), gradients)
        torch._foreach_lerp_(momenta, gradients.unbind(), 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients.unbind(), momenta, _MOMENTUM)
        return gradients.flatten(2) if self._outputs_first else gradients.flatten(1, -2)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Moves the singular values of `[batch, rows, columns]` near 1, by Newton-Schulz steps."""
    if matrices.shape[1] < matrices.shape[2]:
        return orthogonalised(matrices.mT).mT  # This is the same, with a smaller Gram matrix.
    small = matrices.shape[1] * matrices.shape[2] <= _MAX_NATIVE_SIZE
    if small and matrices.is_cpu and matrices.dtype == torch.float32:
        native = engine.kernels().orthogonalised
        return torch.from_numpy(native(matrices.numpy(), _STEPS, _LINEAR, _CUBIC, _QUINTIC))
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_STEPS):
        gram = x.mT @ x
        factor = torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        x = torch.baddbmm(x, x, factor, beta=_LINEAR)
    return x

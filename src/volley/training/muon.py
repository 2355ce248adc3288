"""Implements Muon (Jordan et al., 2024): momentum, with each matrix's update made orthogonal.

torch has its own, but that takes only 2-D parameters and works in bf16, which most CPUs emulate.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ADAMW_RMS = 0.2  # Updates are scaled to AdamW's usual size, so both share a learning rate.


class Muon(torch.optim.Optimizer):
    """Updates parameters of two or more axes, whose outputs are the last, or else the first.

    Like torch's fused optimisers, it takes a learning rate in a tensor, and changes nothing while
    its attribute `found_inf` is a tensor that holds 1. Neither makes the host wait for a GPU.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        *,
        lr: float,
        weight_decay: float,
        outputs_first: bool = False,
    ) -> None:
        self._outputs_first = outputs_first
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        found_inf: Tensor | None = getattr(self, "found_inf", None)
        skip = None if found_inf is None else found_inf > 0
        for group in self.param_groups:
            lr = group["lr"] if found_inf is None else group["lr"] * (1 - found_inf)
            by_shape = defaultdict(list)
            for parameter in group["params"]:
                if parameter.grad is not None:
                    by_shape[parameter.shape].append(parameter)
            kept = 1 - lr * group["weight_decay"]
            for shape, parameters in by_shape.items():
                directions = self._directions(parameters, skip)
                updates = orthogonalised(directions).reshape(-1, *shape)
                rate = lr * _ADAMW_RMS * max(directions.shape[1:]) ** 0.5
                torch._foreach_mul_(parameters, kept)
                if isinstance(rate, Tensor):
                    torch._foreach_sub_(parameters, (updates * rate).contiguous().unbind())
                else:
                    torch._foreach_sub_(parameters, updates.unbind(), alpha=rate)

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
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x.mT @ x
        x = torch.baddbmm(
            x, x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445
        )
    return x

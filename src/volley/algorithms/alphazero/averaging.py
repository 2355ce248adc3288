"""Keeps the moving average of a net's weights, which is what a run publishes."""

import torch
from torch import Tensor
from torch.nn.modules.batchnorm import _BatchNorm

from volley.algorithms.alphazero.base_net import PolicyValueNet

_MAX_STEPS_APART = 8
_MOMENTUM = 0.1  # Statistics follow about ten measurements, which must not outlast the span.


class WeightAverage:
    """Moves the weights of `average` towards those of `net`, and never makes the host wait."""

    def __init__(self, average: PolicyValueNet, net: PolicyValueNet) -> None:
        self._average, self._net = average, net
        self._parameters = list(zip(average.parameters(), net.parameters(), strict=True))
        self._norms = [layer for layer in average.modules() if isinstance(layer, _BatchNorm)]

    @torch.no_grad()
    def update(self, share: float | Tensor) -> None:
        """Moves that share of the way. A share in a tensor may be 0, which changes nothing.

        Buffers are averaged like the weights, unless they hold whole numbers or infinities.
        """
        average, net = self._average, self._net
        skipped = {id(average.bits), *(id(b) for norm in self._norms for b in norm.buffers())}
        means: list[Tensor] = []
        trained: list[Tensor] = []
        # The buffers are looked up each time, since a user's net may replace one.
        for mean, now in (*self._parameters, *zip(average.buffers(), net.buffers(), strict=True)):
            if now.requires_grad:
                means.append(mean)
                trained.append(now)
            elif id(mean) not in skipped:
                if mean.is_floating_point():  # A mask holds infinities, whose mean would be NaN.
                    now = torch.where(now.isfinite().all(), mean.lerp(now, share), now)
                mean.copy_(torch.where(share > 0, now, mean) if isinstance(share, Tensor) else now)
        if isinstance(share, Tensor):  # `_foreach_lerp_` would read it on the host.
            moves = torch._foreach_sub(trained, means)
            torch._foreach_mul_(moves, share)
            torch._foreach_add_(means, moves)
        else:
            torch._foreach_lerp_(means, trained, share)

    @torch.no_grad()
    def measure_statistics(self, rows: Tensor, *, span: float, step: int) -> None:
        """Measures batch normalisation's statistics on the training `rows`, every few steps.

        Averaged weights give other activations than any one step's do, so an average of the
        statistics would not suit them. This is as in stochastic weight averaging (Izmailov et al.,
        2018). The weights are a mean over about `span` steps.
        """
        if self._norms and step % min(_MAX_STEPS_APART, 1 + int(span * _MOMENTUM)) == 0:
            for norm in self._norms:
                norm.train()
                norm.momentum = max(_MOMENTUM, 1 / span)
            self._average.heads(rows)
            self._average.eval()

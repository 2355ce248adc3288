"""Takes one gradient step on a batch. `cuda_step.py` does the same on a GPU."""

from typing import Any

import torch
from torch import Tensor

from volley.algorithms.alphazero.averaging import WeightAverage
from volley.algorithms.alphazero.base_net import PolicyValueNet
from volley.algorithms.alphazero.config import Config
from volley.algorithms.alphazero.loss import Batch, losses
from volley.inference.batch_splitter import BatchSplitter
from volley.training.optimizer import NetOptimizer


class TrainingStep:
    """Updates a net and its average, in parts if the batch does not fit in memory."""

    def __init__(
        self, config: Config, net: PolicyValueNet, average: PolicyValueNet, optimizer: NetOptimizer
    ) -> None:
        self._config, self._net, self._optimizer = config, net, optimizer
        self._averaging, self._splitter = WeightAverage(average, net), BatchSplitter()

    def __call__(self, batch: Batch, *, rate: float, span: float, step: int) -> dict[str, float]:
        """Returns the losses by name, or nothing if the gradient was not finite.

        Args:
            batch: The samples, on the CPU.
            rate: The learning rate.
            span: About how many steps the average spans.
            step: The number of this step in the run.
        """
        names, means = self._splitter.run_split(
            len(batch.rows), lambda parts: self._backward(batch, parts)
        )
        if not self._optimizer.step(rate):
            return {}
        self._averaging.update(1 / span)
        self._measure_statistics(batch, span, step)
        return dict(zip(names, means.tolist(), strict=True))

    def scaler_state(self) -> dict[str, Any]:
        """Returns the state of the loss scale, which only fp16 has."""
        return {}

    def load_scaler_state(self, state: dict[str, Any]) -> None:
        """Takes a result of `scaler_state`, which may be from another device."""

    def _backward(
        self,
        batch: Batch,
        parts: list[slice],
        dtype: torch.dtype = torch.float32,
        scale: Tensor | None = None,
    ) -> tuple[list[str], Tensor]:
        """Computes the gradient of `scale` times the loss. Returns the losses' names and means."""
        self._optimizer.zero_grad()
        shares: list[Tensor] = []
        half = None if dtype == torch.float32 else dtype
        for part in parts:
            samples = Batch(*(tensor[part] for tensor in batch)) if len(parts) > 1 else batch
            # A CUDA graph would go on reading the cached copies of the weights.
            with torch.autocast(self._config.device, half, half is not None, cache_enabled=False):
                heads = self._net.heads(samples.rows)
            part_losses = losses(self._config, heads, samples)
            total = part_losses["total"] if scale is None else part_losses["total"] * scale
            means = torch.stack([loss.detach() for loss in part_losses.values()])
            if len(parts) > 1:
                share = len(samples.rows) / len(batch.rows)
                total, means = share * total, share * means
            total.backward()
            shares.append(means)
        return list(part_losses), sum(shares[1:], shares[0])

    def _measure_statistics(self, batch: Batch, span: float, step: int) -> None:
        rows = batch.rows[self._splitter.parts(len(batch.rows))[0]]
        self._averaging.measure_statistics(rows, span=span, step=step)

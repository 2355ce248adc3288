"""Draws an update's minibatches: single steps, or with `net.memory` chunks of an agent's steps."""

from collections.abc import Sequence

import torch
from torch import Tensor

from volley.algorithms.ppo.array_ops import NUMPY
from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.memory import chunked
from volley.algorithms.ppo.rollout_buffer import RolloutBatch


def shuffled(count: int, parts: int, generator: torch.Generator, device: str) -> Sequence[Tensor]:
    """Splits a random permutation of `range(count)` into parts of nearly equal size."""
    return torch.randperm(count, generator=generator).to(device).tensor_split(parts)


class PolicyMinibatches:
    """Shares the trainable actions of a batch among the policy's minibatches.

    Attributes:
        count: The number of minibatches in an epoch.
    """

    def __init__(self, config: PpoConfig, batch: RolloutBatch) -> None:
        policy, ppo, self._device = config.policy(), config.ppo, config.device
        self.count = max(1, round(batch.trainable.any(2).sum() / ppo.minibatch_steps))
        self._units = int(batch.trainable.sum())
        self._chunks: list[Tensor] = []
        if policy.memory_width:
            others = policy.pixels.split(batch.rollout.rows[:-1], NUMPY)[1]
            end = others.shape[-1] - policy.tag_width
            fresh = ~others[..., end - policy.memory_width : end].any(-1)
            arrays = chunked(batch.rollout.acting, batch.trainable, fresh, ppo.chunk_steps)
            self._chunks = [torch.as_tensor(array, device=self._device) for array in arrays]
            self._units = arrays[0].shape[1]
            self.count = min(self.count, self._units)

    def epoch(self, generator: torch.Generator) -> list[tuple[Tensor, Tensor | None]]:
        """Returns each minibatch's rows and, if they are chunks, the `starts` that `gru` takes."""
        parts = shuffled(self._units, self.count, generator, self._device)
        if not self._chunks:
            return [(rows, None) for rows in parts]
        rows, starts = self._chunks
        return [(rows[:, part].flatten(), starts[:, part, None]) for part in parts]

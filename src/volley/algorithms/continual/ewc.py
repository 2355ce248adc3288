"""Implements elastic weight consolidation (Kirkpatrick et al., 2017) against forgetting.

Each task has its own Fisher estimate.
"""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.inputs import net_features
from volley.algorithms.ppo.layers import TORCH
from volley.algorithms.ppo.loss import PolicyBatch, log_prob_and_entropy
from volley.algorithms.ppo.rollout_buffer import RolloutBatch
from volley.algorithms.ppo.update import PpoTrainer
from volley.plugin import Array, Tensors

_MAX_GRADIENT_ELEMENTS = 1 << 22  # Per-sample gradients are computed in chunks of this size.


class Ewc:
    """Pulls the policy's weights towards those that earlier tasks ended with, as an `AuxLoss`.

    A task is anchored when it leaves the batches, and released when it comes back.

    Attributes:
        anchors: For each task, the flattened weights and their diagonal Fisher, `[2, weight]`.
    """

    def __init__(self, config: ContinualConfig, trainer: PpoTrainer) -> None:
        self._config, self._trainer = config, trainer
        self._weights = trainer.net.policy_parameters()
        self.anchors: dict[int, Tensor] = {}
        self._recent: dict[int, Array] = {}  # It holds each active task's last rows and masks.
        self._merged: tuple[Tensor, Tensor] | None = None

    def update(
        self, batch: RolloutBatch, active: Collection[int], rng: np.random.Generator
    ) -> list[int]:
        """Anchors and returns the tasks that are no longer `active`. Call it before training."""
        departed, before = sorted(self._recent.keys() - active), set(self.anchors)
        for task in departed:
            fisher = self._fisher(self._recent.pop(task), rng)
            self.anchors[task] = torch.stack([self._flat_weights().detach(), fisher])
        rollout, limit = batch.rollout, self._config.ewc.samples
        for task in sorted(active):
            self.anchors.pop(task, None)
            indices = np.argwhere(batch.trainable[..., 0] & (rollout.task[:-1] == task))
            steps, envs = indices[:: -(-len(indices) // limit)].T
            new = np.hstack([rollout.rows[steps, envs, 0], rollout.masks[steps, envs, 0]])
            self._recent[task] = np.vstack([self._recent.get(task, new[:0]), new])[-limit:]
        if before != set(self.anchors):
            self._merge_anchors()
        return departed

    def __call__(self, _: PolicyBatch, __: Tensor) -> dict[str, Tensor]:
        if self._merged is None:
            return {}
        (centre, fisher), strength = self._merged, self._config.ewc.strength
        return {"ewc": 0.5 * strength * fisher @ (self._flat_weights() - centre).square()}

    def state_dict(self) -> Tensors:
        anchors = {f"anchor.{task}": pair.cpu().numpy() for task, pair in self.anchors.items()}
        return anchors | {f"recent.{task}": rows for task, rows in self._recent.items()}

    def load_state_dict(self, tensors: Tensors) -> None:
        for name, array in tensors.items():
            prefix, _, task = name.partition(".")
            if prefix == "anchor":
                self.anchors[int(task)] = torch.tensor(array, device=self._config.device)
            else:
                self._recent[int(task)] = array
        self._merge_anchors()

    def _flat_weights(self) -> Tensor:
        return torch.cat([weight.flatten() for weight in self._weights.values()])

    def _merge_anchors(self) -> None:
        """Sums the tasks' penalties, which make one quadratic and a constant, however many."""
        self._merged = None
        if self.anchors:
            weights, fishers = torch.stack([self.anchors[t] for t in sorted(self.anchors)], dim=1)
            total = fishers.sum(0)
            self._merged = (fishers * weights).sum(0) / total.clamp(min=1e-30), total

    def _fisher(self, recent: Array, rng: np.random.Generator) -> Tensor:
        """Returns the mean squared gradient of the log-probability of freshly sampled actions."""
        net, dist, device = self._trainer.net, self._trainer.distribution, self._config.device
        rows, masks = recent[:, : net.policy.input_width], recent[:, net.policy.input_width :] > 0
        with torch.no_grad():
            joined = net_features(net, torch.tensor(rows, device=device))
            outputs = net.outputs(joined).cpu().numpy()
        pixels, features = net.policy.pixels.split(joined, TORCH)
        actions, _ = dist.sample(outputs, np.zeros(len(rows), int), masks, rng)
        continuous = self._trainer.to_device(dist.continuous[:1])

        def log_prob(weights: dict[str, Tensor], *sample: Tensor) -> Tensor:
            row, mask, action, *image = (part[None] for part in sample)
            encoded = None
            if image:
                named = weights | dict(net.named_buffers())
                own = {name.removeprefix("encoder."): array for name, array in named.items()}
                encoded = net.policy.pixels.encode(own, image[0], row, TORCH)
            outputs = net.policy.forward(weights, row, TORCH, encoded)
            # The old log-probabilities and advantages are unused, so `action` fills their places.
            batch = PolicyBatch(row, mask, continuous, action, action, action)
            return log_prob_and_entropy(dist, outputs, batch)[0][0]

        columns = [features, self._trainer.to_device(masks), self._trainer.to_device(actions)]
        columns += [] if pixels is None else [pixels]
        axes = (None, *[0] * len(columns))
        per_sample_gradients = torch.func.vmap(torch.func.grad(log_prob), axes)
        weights = {name: weight.detach() for name, weight in self._weights.items()}
        total = torch.zeros_like(self._flat_weights())
        size = max(1, _MAX_GRADIENT_ELEMENTS // len(total))
        for chunk in zip(*(column.split(size) for column in columns), strict=True):
            gradients = per_sample_gradients(weights, *chunk).values()
            total += torch.cat([gradient.square().sum(0).flatten() for gradient in gradients])
        return total / len(rows)

"""Rehearses old samples by cloning the policy and the value that were stored with them.

These are the cloning losses of CLEAR (Rolnick et al., 2019). Old samples are off-policy, so they
never enter PPO's own loss.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from volley.algorithms.continual.config import ContinualConfig, ReplayConfig
from volley.algorithms.continual.ensemble import EnsembleCritic
from volley.algorithms.continual.inputs import net_features
from volley.algorithms.continual.replay_buffer import ReplayBatch, TaskReplayBuffer
from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.loss import PolicyBatch, masked_log_softmax
from volley.algorithms.ppo.rollout import Rollout
from volley.algorithms.ppo.rollout_buffer import RolloutBatch
from volley.algorithms.ppo.update import PpoTrainer
from volley.plugin import Array

_UNCERTAINTY_SAMPLES = 256


class Rehearsal:
    """Fills the replay buffer, and turns samples from it into losses."""

    def __init__(
        self, config: ContinualConfig, trainer: PpoTrainer, replay: TaskReplayBuffer
    ) -> None:
        self._settings, self._trainer, self._replay = config.replay, trainer, replay
        self._minibatch_steps = config.ppo.minibatch_steps

    def store(self, batch: RolloutBatch, seconds: float, rng: np.random.Generator) -> None:
        """Stores part of a batch, with the nets' outputs now that they have trained on it."""
        indices = np.argwhere(batch.trainable[..., 0])
        count = max(1, round(self._settings.keep_share * len(indices)))
        self.store_steps(batch.rollout, rng.choice(indices, count, replace=False), seconds)

    @torch.no_grad()
    def store_steps(self, rollout: Rollout, indices: Array, seconds: float) -> None:
        """Stores the steps that `indices` `[sample, 2]` name by their step and env."""
        (steps, envs), net = indices.T, self._trainer.net
        samples, rows = np.zeros(len(steps), self._replay.dtype), rollout.rows[steps, envs, 0]
        samples["task"], samples["time"] = rollout.task[steps, envs], seconds
        samples["version"] = rollout.versions[steps, envs]
        samples["row"], samples["mask"] = rows, rollout.masks[steps, envs, 0]
        features = net_features(net, self._trainer.to_device(rows))
        samples["outputs"] = net.outputs(features).cpu().numpy()
        samples["value"] = net.values.denormalise(net.critic(features))[:, 0].cpu().numpy()
        self._replay.add(samples)

    def sample(
        self, n_new: int, priorities: Mapping[int, float], rng: np.random.Generator
    ) -> ReplayBatch:
        """Samples the old steps that go with `n_new` new ones, in the shares that are set."""
        n_prioritised = round(n_new * self._settings.priority_share / self._settings.new_share)
        n_uniform = round(n_new * self._settings.uniform_share / self._settings.new_share)
        return self._replay.sample(priorities, n_prioritised, n_uniform, rng)

    def uncertainties(self) -> dict[int, float]:
        """Returns the disagreement of the critic's ensemble on each task's newest samples."""
        net, found = self._trainer.net, {}
        assert isinstance(net.critic, EnsembleCritic)
        for task, samples in sorted(self._replay.by_task.items()):
            rows = self._trainer.to_device(samples["row"][-_UNCERTAINTY_SAMPLES:].copy())
            found[task] = net.critic.uncertainty(net_features(net, rows))
        return found

    def cloning(self, old: ReplayBatch) -> "CloningLoss":
        return CloningLoss(self._settings, self._trainer, old)

    def train(
        self,
        priorities: Mapping[int, float],
        batches: int,
        progress: float,
        rng: np.random.Generator,
    ) -> None:
        """Trains on minibatches of old samples alone, which are all drawn by priority."""
        size = self._minibatch_steps
        # They are all drawn at once, so that a GPU need not report its errors after each.
        cloning = self.cloning(self._replay.sample(priorities, batches * size, 0, rng))
        self._trainer.minimise(
            lambda: torch.stack([*cloning.next_losses(size).values()]).sum(), batches, progress
        )
        self._replay.update_errors(cloning.rehearsed())


class CloningLoss:
    """Holds old samples on the device. As an `AuxLoss`, it gives each minibatch the next ones."""

    def __init__(self, settings: ReplayConfig, trainer: PpoTrainer, old: ReplayBatch) -> None:
        self._settings, self._trainer, self._old, self._start = settings, trainer, old, 0
        fields = [old.samples[name].copy() for name in ("row", "mask", "outputs", "value", "error")]
        *self._fields, self._errors, self._weights = map(trainer.to_device, (*fields, old.weights))

    def __call__(self, minibatch: PolicyBatch, _: Tensor) -> dict[str, Tensor]:
        old_per_new = (1 - self._settings.new_share) / self._settings.new_share
        return self.next_losses(max(1, round(len(minibatch.actions) * old_per_new)), old_per_new)

    def next_losses(self, count: int, scale: float = 1) -> dict[str, Tensor]:
        """Returns the weighted cloning losses of the next `count` samples."""
        net, start, self._start = self._trainer.net, self._start, self._start + count
        part = torch.arange(start, self._start, device=self._errors.device) % len(self._errors)
        rows, masks, targets, values = (field.index_select(0, part) for field in self._fields)
        features, weight = net_features(net, rows), scale * self._weights.index_select(0, part)
        kl = kl_divergence(self._trainer.distribution, targets, net.outputs(features), masks)
        self._errors.index_copy_(0, part, kl.detach().clamp(min=0).nan_to_num(0, 0))
        value_loss = net.critic.loss(features, net.values.normalise(values[:, None]))[:, 0]
        return {
            "policy_cloning": self._settings.policy_cloning * (weight * kl).mean(),
            "value_cloning": self._settings.value_cloning * (weight * value_loss).mean(),
        }

    def rehearsed(self) -> ReplayBatch:
        """Returns the samples, each with its latest KL divergence as its `error`."""
        self._old.samples["error"] = self._errors.cpu().numpy()
        return self._old


def kl_divergence(
    dist: ActionDistribution, targets: Tensor, outputs: Tensor, masks: Tensor
) -> Tensor:
    """Returns KL(targets || outputs) for each row, where both are policy outputs."""
    total = outputs.new_zeros(())
    log_probs = (masked_log_softmax(dist, x, masks) for x in (targets, outputs))
    for old, new in zip(*log_probs, strict=True):
        total = total + (old.exp() * (old - new)).sum(0)
    if dist.continuous.size:
        log_ratio = outputs[:, dist.log_stds] - targets[:, dist.log_stds]
        shift = (outputs - targets)[:, dist.means] * (-outputs[:, dist.log_stds]).exp()
        total = total + (log_ratio + 0.5 * ((-2 * log_ratio).exp() + shift.square() - 1)).sum(1)
    return total

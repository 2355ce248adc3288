"""Drives exploration with an intrinsic reward and a penalty that keeps actions possible.

A schedule sets their weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from volley.algorithms.continual.config import ContinualConfig, ExplorationConfig
from volley.algorithms.continual.inputs import flat_features
from volley.algorithms.ppo.actions import MASKED_LOGIT, ActionDistribution
from volley.algorithms.ppo.layers import Dense, initialise
from volley.algorithms.ppo.loss import PolicyBatch, masked_log_softmax
from volley.algorithms.ppo.rollout import Rollout
from volley.algorithms.ppo.update import PpoTrainer
from volley.plugin import Array, Tensors
from volley.plugin.torch_state import load_arrays, to_arrays

_SUCCESS_EPISODES = 200  # The success rate is a moving average over about this many episodes.
_EMBEDDING_WIDTH = 16
_PREDICTOR_ROWS = 512  # The predictor trains on at most this many rows of a batch.


class ExplorationSchedule(BaseModel):
    """Lowers one task's exploration as its success rate in training rises, and as updates pass.

    It follows the best rate since the last drift, so only a drift can raise the weight again.
    Success alone would not do, since exploration may be the very thing that prevents it.
    """

    success: float = 0
    best: float = 0
    drifted: bool = False
    shrunk: bool = False  # Shrinking the weights has already made every action likely.
    given: bool = False  # Training began from a policy that works, which a pull would wash out.
    updates: int = 0

    def update(self, successes: Sequence[bool]) -> None:
        if successes:
            share = 1 - (1 - 1 / _SUCCESS_EPISODES) ** len(successes)
            self.success += share * (sum(successes) / len(successes) - self.success)
            self.best = max(self.best, self.success)

    def weight(self, settings: ExplorationConfig) -> float:
        """Returns the weight of the intrinsic reward."""
        return self._faded(settings, settings.half_life)

    def dither(self, settings: ExplorationConfig) -> float:
        """Returns the weight of the penalty towards the uniform policy."""
        if self.given:
            return 0
        faded = self._faded(settings, settings.dither_half_life)
        return settings.dither * (settings.least_weight if self.shrunk else faded)

    def _faded(self, settings: ExplorationConfig, half_life: float) -> float:
        initial = max(settings.weight, settings.drift_weight * self.drifted)
        left: float = (not self.given) * (1 - self.best) * 0.5 ** (self.updates / half_life)
        return max(settings.least_weight, initial * left)


class IntrinsicReward:
    """Rewards a step by the error of a net that predicts a fixed random embedding of its outcome.

    With `rnd`, random network distillation (Burda et al., 2018), the predictor sees the next
    observation itself. With `curiosity` (Pathak et al., 2017, here on random features) it is a
    forward model, which sees only the observation before and the action.
    """

    def __init__(self, config: ContinualConfig, trainer: PpoTrainer) -> None:
        self._config, self._trainer = config, trainer
        self._curiosity, spec = config.exploration.method == "curiosity", config.spec
        policy, width = config.policy(), config.exploration.width
        features = policy.pixels.size + policy.feature_width
        inputs = features + (sum(spec.choices) + spec.continuous_size) * self._curiosity
        self._target, self._predictor = _mlp(features, width), _mlp(inputs, width)
        # These names are keys in checkpoints.
        self._nets = nn.ModuleDict({"target": self._target, "guess": self._predictor})
        initialise(self._nets)
        self._target.requires_grad_(False)
        self._nets.to(config.device)

    def reward_and_train(self, rollout: Rollout, mask: Array) -> Array:
        """Returns the reward of each step in `mask` `[step, env]`, and then trains on some."""
        net, to_device = self._trainer.net, self._trainer.to_device
        inputs = after = flat_features(net, to_device(rollout.rows[1:, :, 0][mask]))
        if self._curiosity:
            before = flat_features(net, to_device(rollout.rows[:-1, :, 0][mask]))
            actions, sizes = to_device(rollout.actions[:, :, 0][mask]), self._config.spec.choices
            one_hot = [nn.functional.one_hot(actions[:, i].long(), n) for i, n in enumerate(sizes)]
            inputs = torch.cat([before, *one_hot, actions[:, len(sizes) :]], dim=1)
        target = self._target(after)
        with torch.no_grad():
            errors: Array = (self._predictor(inputs) - target).norm(dim=1).cpu().numpy()
        subset = slice(None, None, 1 + len(inputs) // _PREDICTOR_ROWS)
        self._optimizer.zero_grad()
        nn.functional.mse_loss(self._predictor(inputs[subset]), target[subset]).backward()
        self._optimizer.step()
        return errors

    def state_dict(self) -> Tensors:
        return to_arrays(self._nets, "nets.") | to_arrays(self._optimizer, "optimizer.")

    def load_state_dict(self, tensors: Tensors) -> None:
        load_arrays(self._nets, "nets.", tensors)
        load_arrays(self._optimizer, "optimizer.", tensors)

    @cached_property
    def _optimizer(self) -> torch.optim.Optimizer:
        rate = self._config.exploration.learning_rate
        return torch.optim.Adam(self._predictor.parameters(), rate, fused=True)


@dataclass(frozen=True)
class UniformKlPenalty:
    """Penalises KL(uniform || policy) over discrete actions. Settings call this `dither`.

    A policy that has mastered a task is nearly deterministic, and there the gradients of PPO and
    of the entropy bonus both vanish. This one does not, so every action stays possible.
    """

    distribution: ActionDistribution
    weight: float

    def __call__(self, batch: PolicyBatch, outputs: Tensor) -> dict[str, Tensor]:
        total = outputs.new_zeros(())
        for log_probs in masked_log_softmax(self.distribution, outputs, batch.masks):
            allowed = log_probs.detach() > MASKED_LOGIT / 2
            options = allowed.sum(0)
            total = total - ((log_probs * allowed).sum(0) / options + options.log()).mean()
        return {"dither": self.weight * total}


def _mlp(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(Dense(inputs, width), nn.ReLU(), Dense(width, _EMBEDDING_WIDTH, gain=1))

"""Keeps RL from undoing the policy that it started from."""

import copy
import math

import numpy as np
import torch
from torch import Tensor

from volley.algorithms.ppo.loss import PolicyBatch, log_prob_and_entropy
from volley.algorithms.ppo.update import PpoTrainer
from volley.plugin import Tensors
from volley.plugin.torch_state import to_arrays

_HALF_LIFE, _UPDATES = 100, 1000  # After so many updates, a thousandth of the penalty is left.
_MAX_WAIT = 50  # The policy is frozen for at most so many updates, while its return is measured.


class PolicyAnchor:
    """Penalises the KL divergence from the policy with the best return so far, as an `AuxLoss`.

    An expert's steps all earn about the same, so their advantages are only the critic's errors.
    Normalising makes those as strong as real ones, and the policy follows them until it fails. A
    policy that improves takes the anchor along. The penalty fades, since a best may be luck.

    Short episodes end first, so the return seems to rise until there has been one for each of the
    `envs`. For that long, only the critic trains.
    """

    def __init__(self, trainer: PpoTrainer, envs: int) -> None:
        self._trainer, self._net = trainer, copy.deepcopy(trainer.net)
        self._updates, self._best_return, self._awaited = 0, -math.inf, float(envs)

    @property
    def expired(self) -> bool:
        return self._updates >= _UPDATES

    def count_episodes(self, count: float) -> None:
        self._awaited -= count

    def observe(self, mean_return: float | None) -> None:
        """Takes the recent episodes' mean return, if any has ended. Call it before each update."""
        self._updates += 1
        if self._awaited > 0 and self._updates <= _MAX_WAIT:
            self._trainer.critic_warm_up = max(1, self._trainer.critic_warm_up)
        if mean_return is not None and mean_return > self._best_return:
            self._best_return = mean_return
            self._net.load_state_dict(self._trainer.net.state_dict())

    def __call__(self, batch: PolicyBatch, outputs: Tensor) -> dict[str, Tensor]:
        with torch.no_grad():
            anchored = self._net.outputs(batch.features)
        before, now = (
            log_prob_and_entropy(self._trainer.distribution, each, batch)[0]
            for each in (anchored, outputs)
        )
        # Over the policy's own actions, half this square has the divergence's gradient.
        return {"anchor": 0.5 ** (self._updates / _HALF_LIFE) * (now - before).square().mean() / 2}

    def state_dict(self) -> Tensors:
        progress = np.array([self._updates, self._best_return, self._awaited])
        return to_arrays(self._net, "anchor.net.") | {"anchor.progress": progress}

    def load_state_dict(self, tensors: Tensors) -> None:
        self._net.load_weights(tensors, "anchor.net.")
        updates, self._best_return, self._awaited = tensors["anchor.progress"].tolist()
        self._updates = int(updates)

"""Describes the net to the workers that serve it."""

import numpy as np

from volley.algorithms.alphazero.base_net import PolicyValueNet
from volley.algorithms.alphazero.config import Config
from volley.algorithms.alphazero.examples import example_rows
from volley.algorithms.alphazero.fused_net import FusedNet
from volley.algorithms.alphazero.native import native_net
from volley.algorithms.alphazero.net import Net
from volley.algorithms.alphazero.user_net import UserNet
from volley.plugin import Array, Evaluate, Model, Tensors
from volley.plugin.torch_state import load_arrays
from volley.plugin.user_module import changed_module

_LOGIT_TOLERANCE = 0.1
_VALUE_TOLERANCE = 0.03


def make_net(config: Config) -> PolicyValueNet:
    return UserNet(config) if config.net.factory else Net(config)


def load_weights(net: PolicyValueNet, weights: Tensors) -> None:
    """Loads saved weights, or raises `BadInput` if the user's module no longer fits them."""
    try:
        load_arrays(net, "", weights)
    except RuntimeError as error:
        if not isinstance(net, UserNet):
            raise
        raise changed_module(net.name, error) from None


class PolicyValueModel(Model):
    """Maps a position's planes to a logit for each action, followed by the value."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.tolerance = np.array([_LOGIT_TOLERANCE] * config.shape.actions + [_VALUE_TOLERANCE])

    def examples(self, count: int) -> Array:
        return example_rows(self._config, count)

    def module(self, weights: Tensors) -> PolicyValueNet:
        net = make_net(self._config.with_net_of(weights))
        load_weights(net, weights)
        for kernel in (p for p in net.parameters() if p.dim() == 4 and isinstance(net, Net)):
            # The same shape, laid out channels-last, so that no call has to copy it.
            kernel.data = kernel.data.permute(3, 0, 1, 2).contiguous().permute(1, 2, 3, 0)
        return net.eval().requires_grad_(False)

    def fused(self, weights: Tensors) -> FusedNet | None:
        if self._config.net.factory:
            return None
        net = self.module(weights)
        assert isinstance(net, Net)
        return FusedNet(net)

    def native(self, weights: Tensors) -> Evaluate | None:
        return None if self._config.net.factory else native_net(self._config, weights)

    def quantised(self, weights: Tensors) -> Evaluate | None:
        return None if self._config.net.factory else native_net(self._config, weights, int16=True)

"""Loads published weights into the engine's C++ net, which needs no torch."""

from typing import Any

import numpy as np

from volley import engine
from volley.algorithms.alphazero.config import Config
from volley.plugin import Array, Evaluate, Tensors


def native_parts(config: Config, weights: Tensors) -> dict[str, Any]:
    """Returns the weights as the fields of the engine's `net::Weights`, in its order."""

    def layer(name: str) -> tuple[Array, Array]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    names = [f"blocks.{index}" for index in range(config.with_net_of(weights).net.blocks)]
    outcome, outcome_bias = layer("outcome")
    actions = None
    if "actions.bias" in weights:  # The engine's matrices have columns in sixteens.
        padding = (0, -config.shape.actions % 16)
        matrix, bias = layer("actions")
        actions = np.pad(matrix, ((0, 0), padding)), np.pad(bias, padding)
    return {
        "stem": layer("stem"),
        "blocks": [
            (layer(f"{n}.first"), layer(f"{n}.second"), weights.get(f"{n}.pooling")) for n in names
        ],
        "policy": weights.get("policy", np.empty(0)).T,
        "hidden": layer("hidden"),
        "value": np.append(outcome[:, 0], outcome_bias[0]),
        "actions": actions,
    }


def native_net(config: Config, weights: Tensors, *, int16: bool = False) -> Evaluate:
    """Returns the net as a thread-safe function from input rows to output rows.

    With `int16`, its convolutions multiply in 16-bit integers, which is faster on x86.
    """
    parts = native_parts(config, weights)
    net: Evaluate = engine.kernels().ResNet(**parts, shape=config.shape, int16=int16)
    return net

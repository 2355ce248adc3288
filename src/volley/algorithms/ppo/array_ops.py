"""Wraps the operations that numpy and torch spell differently, so that one policy runs on both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volley.plugin import Array

NORMALISED_CLIP = 10.0  # Normalised inputs are clipped to this many standard deviations.


@dataclass(frozen=True)
class ArrayOps:
    """Adapts an array library, numpy or torch, to the policy's forward pass.

    `NUMPY` is here, and `TORCH` is in `layers`, which may import torch.

    Attributes:
        xp: The module itself, for the functions that both libraries have.
        linear: Computes `rows @ weight + bias` from those three.
        relu: Applies ReLU, and may overwrite its argument.
        gather: Takes a matrix and a matrix of indices, and gathers along the first axis.
        contiguous: Returns an array in C order.
        cast: Converts an array to a type of `xp`, with no copy if it has that type.
        from_bytes: Reads each four uint8 along the last axis as a float32.
        cut: Splits a matrix in two before a column.
        sigmoid: Applies the logistic function.
        convolve: Takes images `[row, height, width, channel]`, a weight `[size * size * channel,
            output]`, a bias, the size and the stride. It returns images in the same layout.
    """

    xp: Any
    linear: Callable[[Any, Any, Any], Any]
    relu: Callable[[Any], Any]
    gather: Callable[[Any, Any], Any]
    contiguous: Callable[[Any], Any]
    cast: Callable[[Any, Any], Any]
    from_bytes: Callable[[Any], Any]
    cut: Callable[[Any, int], Any]
    sigmoid: Callable[[Any], Any]
    convolve: Callable[[Any, Any, Any, int, int], Any]


def _linear(rows: Array, weight: Array, bias: Array) -> Array:
    outputs: Array = rows @ weight
    outputs += bias
    return outputs


def _convolve(images: Array, weight: Array, bias: Array, size: int, stride: int) -> Array:
    windows = sliding_window_view(images, (size, size), (1, 2))
    patches = windows[:, ::stride, ::stride].transpose(0, 1, 2, 4, 5, 3)
    return _linear(patches.reshape(-1, len(weight)), weight, bias).reshape(*patches.shape[:3], -1)


NUMPY = ArrayOps(
    np,
    linear=_linear,
    relu=lambda x: np.maximum(x, 0, out=x),
    gather=lambda x, indices: x.take(indices * x.shape[1] + np.arange(x.shape[1])),
    contiguous=np.ascontiguousarray,
    cast=np.asarray,
    from_bytes=lambda x: x.copy().view(np.float32),
    cut=lambda x, column: (x[:, :column], x[:, column:]),
    sigmoid=lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    convolve=_convolve,
)

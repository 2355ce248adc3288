"""Defines the torch layers that the policy, the encoders and the critics are built from."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from volley.algorithms.ppo.array_ops import ArrayOps


def _convolve(images: Tensor, weight: Tensor, bias: Tensor, size: int, stride: int) -> Tensor:
    kernel = weight.reshape(size, size, -1, weight.shape[1]).permute(3, 2, 0, 1)
    outputs = nn.functional.conv2d(images.permute(0, 3, 1, 2), kernel, bias, stride)
    return outputs.permute(0, 2, 3, 1)


def _from_bytes(data: Tensor) -> Tensor:
    if not torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        return data.clone(memory_format=torch.contiguous_format).view(torch.float32)
    # ONNX cannot reinterpret bytes, so a traced net decodes the little-endian fields itself.
    low, middle, high, top = (data[:, byte::4].float() for byte in range(4))
    negative, odd = (top >= 128).float(), (high >= 128).float()
    exponent = 2 * (top - 128 * negative) + odd
    fraction = (low + 256 * middle + 65536 * (high - 128 * odd)) / 2**23
    numbers: Tensor = (fraction + (exponent > 0)) * 2 ** (exponent.clamp(min=1) - 127)
    return numbers * (1 - 2 * negative)


TORCH = ArrayOps(
    torch,
    linear=lambda rows, weight, bias: torch.addmm(bias, rows, weight),
    relu=torch.relu_,
    gather=lambda x, indices: x.gather(0, indices),
    contiguous=Tensor.contiguous,
    cast=lambda x, dtype: x.to(dtype),
    from_bytes=_from_bytes,
    cut=lambda x, column: x.split([column, x.shape[1] - column], 1),
    sigmoid=torch.sigmoid,
    convolve=_convolve,
)


class Dense(nn.Module):
    """Applies a linear layer whose weight is `[input, output]`.

    The weight is zero until `initialise` is called.
    """

    def __init__(self, inputs: int, outputs: int, *, gain: float = math.sqrt(2)) -> None:
        super().__init__()
        self.gain = gain
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, self.weight.T, self.bias)


def initialise(module: nn.Module) -> None:
    """Gives every `Dense` layer in the module random orthogonal weights, scaled by its gain."""
    for layer in module.modules():
        if isinstance(layer, Dense):
            nn.init.orthogonal_(layer.weight, layer.gain)


def make_trunk(inputs: int, width: int, layers: int) -> nn.ModuleList:
    return nn.ModuleList(Dense(*sizes) for sizes in pairwise([inputs] + [width] * layers))

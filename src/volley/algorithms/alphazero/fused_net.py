"""Computes the built-in net's output rows on a GPU, in as few kernels as torch allows.

cuDNN does each convolution together with its bias, its residual and its ReLU. The pooling's scale
is folded into the weights, and the heads that only training reads are left out.
"""

import torch
from torch import Tensor, nn

from volley.algorithms.alphazero.base_net import BoardNet
from volley.algorithms.alphazero.config import HIDDEN_UNITS
from volley.algorithms.alphazero.net import POOLING_SCALE, Block, Layer, Net, by_action, padded


class _Convolution(nn.Module):
    """Computes `relu(convolution + bias + extra)` on channels-last `[batch, in, row, column]`."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        taps = layer.weight if layer.weight.dim() == 4 else layer.weight[None, None]
        self.kernel = nn.Buffer(taps.permute(3, 0, 1, 2).contiguous().permute(0, 3, 1, 2))
        self.bias = nn.Buffer(layer.bias.detach())

    def forward(self, x: Tensor, extra: Tensor | None = None) -> Tensor:
        ones, padding = [1, 1], [self.kernel.shape[-1] // 2] * 2
        if extra is None:
            return torch.cudnn_convolution_relu(x, self.kernel, self.bias, ones, padding, ones, 1)
        return torch.cudnn_convolution_add_relu(
            x, self.kernel, extra, 1, self.bias, ones, padding, ones, 1
        )


class _Block(nn.Module):
    def __init__(self, block: Block) -> None:
        super().__init__()
        self.first, self.second = _Convolution(block.first), _Convolution(block.second)
        self.pooling = None if block.pooling is None else nn.Buffer(block.pooling * POOLING_SCALE)

    def forward(self, x: Tensor) -> Tensor:
        shift = None
        if self.pooling is not None:  # cuDNN adds only a tensor that is laid out like its output.
            by_channel = (x.mean((2, 3)) @ self.pooling)[:, :, None, None]
            shift = by_channel.expand_as(x).contiguous(memory_format=torch.channels_last)
        result: Tensor = self.second(self.first(x, shift), x)
        return result


class FusedNet(BoardNet):
    """Computes what `net` does, from a folded copy of its weights. It runs only on CUDA."""

    @torch.no_grad()
    def __init__(self, net: Net) -> None:
        super().__init__(net.shape)
        self.stem = _Convolution(net.stem)
        self.blocks = nn.Sequential(*(_Block(b) for b in net.blocks if isinstance(b, Block)))
        self.policy = None if net.policy is None else nn.Buffer(net.policy.detach())
        self.actions = net.actions

        width, planes = self.stem.kernel.shape[:2]
        scale = torch.full((len(net.hidden.weight), 1), POOLING_SCALE)
        scale[planes:-width] = 1  # These features are channels of each square, and not pooled.
        self._flat_channels = (len(scale) - planes - width) // net.shape.squares
        # One product gives the hidden layer, and in a last column the features' part of the value.
        to_value, value_bias = net.outcome.weight[:, :1], net.outcome.bias[:1]
        self.dense = nn.Buffer(torch.cat([net.hidden.weight, to_value[HIDDEN_UNITS:]], 1) * scale)
        self.dense_bias = nn.Buffer(torch.cat([net.hidden.bias, value_bias]))
        self.hidden_to_value = nn.Buffer(to_value[:HIDDEN_UNITS].contiguous())

    def forward(self, rows: Tensor) -> Tensor:
        planes = padded(self.unpack(rows), self.shape.empty_planes).contiguous()
        x = self.blocks(self.stem(planes.permute(0, 3, 1, 2)))
        planes, x = planes.flatten(1, 2), x.permute(0, 2, 3, 1).flatten(1, 2)
        flat = [x[..., : self._flat_channels].flatten(1)] if self._flat_channels else []
        features = torch.cat([planes.mean(1), *flat, x.mean(1)], dim=1)
        dense = torch.addmm(self.dense_bias, features, self.dense)
        hidden = dense[:, :-1].relu()
        value = torch.addmm(dense[:, -1:], hidden, self.hidden_to_value).tanh_()
        return torch.cat([self._logits(planes, x, hidden), value], dim=1)

    def _logits(self, planes: Tensor, x: Tensor, hidden: Tensor) -> Tensor:
        """Scores the actions from the input and the trunk, each `[batch, square, channel]`."""
        squares, actions = self.shape.squares, self.shape.actions
        if self.actions:
            logits = torch.addmm(self.actions.bias, hidden, self.actions.weight)
            if self.policy is not None:
                logits[:, : actions - actions % squares].add_((x @ self.policy).flatten(1))
            return logits
        assert self.policy is not None
        scores = ((x @ self.policy) * planes[..., : self.shape.policy_planes]).sum(-1)
        return by_action(scores, self.shape)

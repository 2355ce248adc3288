"""Defines the residual net that the learner trains.

`engine_cpp/include/volley/net/resnet.hpp` computes the same for inference.

It has no normalisation layers, which would cost a CPU as much as its convolutions: each block
starts as the identity instead. Matrices are `[in, out]`, and kernels `[3, 3, in, out]`.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from volley.algorithms.alphazero.base_net import Heads, PolicyValueNet
from volley.algorithms.alphazero.config import HIDDEN_UNITS, Config
from volley.algorithms.alphazero.experience import GameShape
from volley.algorithms.alphazero.fast_trunk import fast_trunk

_FLAT_CHANNELS = 8  # This is `kFlatChannels` of the engine.
_MIN_FAST_SQUARES = 9  # The engine's kernels work board by board, which does not suit tiny ones.
POOLING_SCALE = 4.0  # On 8x8, one square of an input plane then counts for a sixteenth.


class Layer(nn.Module):
    """Holds the weights and bias of a dense layer or a convolution, scaled by their fan-in."""

    def __init__(self, *shape: int, gain: float = 2**0.5) -> None:
        super().__init__()
        weight = torch.randn(shape)
        self.weight = nn.Parameter(weight * gain * weight[..., 0].numel() ** -0.5)
        self.bias = nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight)


class Block(nn.Module):
    """Holds the weights of a residual block, whose second layer starts at zero."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.net.channels
        taps = _taps(config)
        self.first = Layer(*taps, width, width)
        self.second = Layer(*(taps if config.net.block == "full" else ()), width, width, gain=0)
        pooling = config.net.global_pooling
        self.pooling = nn.Parameter(torch.zeros(width, width)) if pooling else None


class Net(PolicyValueNet):
    """Predicts the policy and the value. Its activations are `[batch, row, column, channel]`.

    Where the game marks its legal squares in policy planes, each square scores its own action. For
    any other game, the hidden layer also reads a few channels of every square, and scores all the
    actions, to which each square adds its scores for its share of them.
    """

    def __init__(self, config: Config) -> None:
        super().__init__(shape := config.shape)
        planes, width = shape.planes + shape.empty_planes, config.net.channels
        self._scores = shape.policy_planes or shape.actions // shape.squares
        self.stem = Layer(*_taps(config), planes, width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.net.blocks))
        self.policy = (
            nn.Parameter(torch.randn(width, self._scores) * 0.01) if self._scores else None
        )
        self.ownership = Layer(width, 1, gain=0.1) if shape.owners else None
        # Both read the pooled trunk last, so that a wider trunk only appends rows.
        features = planes + (0 if shape.policy_planes else _FLAT_CHANNELS * shape.squares) + width
        self.hidden = Layer(features, HIDDEN_UNITS, gain=0.5)
        self.outcome = Layer(HIDDEN_UNITS + features, 3, gain=0.05)
        self.actions = (
            None if shape.policy_planes else Layer(HIDDEN_UNITS, shape.actions, gain=0.05)
        )

    def muon_matrices(self) -> set[str]:
        hidden = ("stem", "blocks", "hidden")
        return {k for k, p in self.named_parameters() if p.dim() > 1 and k.startswith(hidden)}

    def heads(self, rows: Tensor) -> Heads:
        """Returns all the outputs. In training on a CPU, the engine's kernels run the trunk."""
        shape = self.shape
        if not (self.training and rows.is_cpu and shape.squares >= _MIN_FAST_SQUARES):
            return super().heads(rows)
        layers: list[Tensor | None] = [self.stem.weight, self.stem.bias]
        for block in self.blocks:
            assert isinstance(block, Block)
            first, second = block.first, block.second
            layers += [first.weight, first.bias, second.weight, second.bias, block.pooling]
        width, scorers = len(self.stem.bias), self._scorers()
        copied = [torch.eye(width, _FLAT_CHANNELS)] if self.actions else []
        scores, features = fast_trunk(shape, rows, torch.cat([*scorers, *copied], dim=1), layers)
        if not self.actions:
            return self._heads(scores, features, self._legal_squares(rows))
        flat = scores[:, -_FLAT_CHANNELS:].mT.flatten(1)
        return self._heads(scores, torch.cat([features[:, :-width], flat, features[:, -width:]], 1))

    def from_planes(self, planes: Tensor) -> Heads:
        planes = padded(planes, self.shape.empty_planes)
        x = _convolve(planes, self.stem)
        for block in self.blocks:
            assert isinstance(block, Block)
            shift = None if block.pooling is None else _pool(x) @ block.pooling
            x = _convolve(_convolve(x, block.first, shift=shift), block.second, skip=x)

        flat = [x[..., :_FLAT_CHANNELS].flatten(1)] if self.actions else []
        features = torch.cat([_pool(planes), *flat, _pool(x)], dim=1)
        squares, scorers = x.flatten(1, 2), self._scorers()
        scores = squares @ torch.cat(scorers, dim=1) if scorers else squares
        legal_squares = planes.flatten(1, 2)[..., : self._scores]
        return self._heads(scores.transpose(1, 2), features, legal_squares.transpose(1, 2))

    def _scorers(self) -> list[Tensor]:
        """Returns the matrices of each square's scores and its ownership, which share a product."""
        heads = [self.policy, self.ownership and self.ownership.weight]
        return [weight for weight in heads if isinstance(weight, Tensor)]

    def _legal_squares(self, rows: Tensor) -> Tensor:
        """Unpacks only the policy planes, as `[batch, plane, square]`."""
        shape, planes = self.shape, self.shape.policy_planes
        packed = rows.numpy().reshape(len(rows), shape.planes, -1)[:, :planes]
        bits = np.unpackbits(packed, axis=2, count=shape.squares, bitorder="little")
        return torch.from_numpy(bits.astype(np.float32))

    def _heads(self, scores: Tensor, features: Tensor, legal_squares: Tensor | float = 1) -> Heads:
        """Finishes the outputs. `scores` is `[batch, score, square]`, from `_scorers` first."""
        hidden = self.hidden(features).relu()
        value, win, score = self.outcome(torch.cat([hidden, features], dim=1)).unbind(1)
        ownership = None
        if self.ownership:
            ownership = (scores[:, self._scores] + self.ownership.bias).tanh()
        scores = scores[:, : self._scores]
        if not self.actions:
            logits = by_action((scores * legal_squares).sum(1), self.shape)
        elif self._scores:
            surplus = self.shape.actions % self.shape.squares
            logits = self.actions(hidden) + padded(scores.transpose(1, 2).flatten(1), surplus)
        else:
            logits = self.actions(hidden)
        return Heads(logits, value.tanh(), win, score, ownership)

    @torch.no_grad()
    def grow_from(self, smaller: dict[str, Tensor]) -> None:
        """Takes a narrower or shallower net's weights, and then computes what that net did."""
        for name, parameter in self.named_parameters():
            if name in smaller:
                old = smaller[name]
                parameter[..., : old.shape[-1]] = 0  # The old outputs ignore the new inputs.
                parameter[tuple(slice(size) for size in old.shape)] = old


def _convolve(
    x: Tensor, layer: Layer, *, shift: Tensor | None = None, skip: Tensor | None = None
) -> Tensor:
    """Computes `relu(layer(x) + shift + skip)`, where `shift` is `[batch, channel]`."""
    # These views are channels-last tensors, which is what cuDNN and oneDNN prefer.
    taps = layer.weight if layer.weight.dim() == 4 else layer.weight[None, None]
    kernel, padding = taps.permute(3, 2, 0, 1), layer.weight.dim() // 4
    y = functional.conv2d(x.permute(0, 3, 1, 2), kernel, layer.bias, padding=padding)
    y = y.permute(0, 2, 3, 1)
    if shift is not None:
        y = y + shift[:, None, None]
    return (y if skip is None else y + skip).relu()


def _taps(config: Config) -> tuple[int, ...]:
    """Returns the size of a kernel. An observation that is not a grid gets dense layers."""
    return (3, 3) if config.shape.squares > 1 else ()


def by_action(scores: Tensor, shape: GameShape) -> Tensor:
    """Gives each square's score, which is 0 if it is illegal, to action `square % actions`."""
    squares, actions = shape.squares, shape.actions
    scores = padded(scores, -squares % actions)
    rounds = -(-squares // actions)
    return scores.reshape(-1, rounds, actions).sum(1) if rounds > 1 else scores


def padded(x: Tensor, zeros: int) -> Tensor:
    """Appends that many zeros along the last axis."""
    return functional.pad(x, (0, zeros)) if zeros else x


def _pool(x: Tensor) -> Tensor:
    return x.mean((1, 2)) * POOLING_SCALE

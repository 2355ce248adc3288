"""Defines what the built-in net and a user's own share: their inputs and their outputs."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from volley.algorithms.alphazero.experience import GameShape


class Heads(NamedTuple):
    """Holds a net's outputs for a batch, as the side to move sees them.

    The last three are auxiliary, and a net may lack them.

    Attributes:
        logits: The policy's logits, `[batch, action]`. Those of illegal actions mean nothing.
        value: The value that the search backs up, from -1 to 1, `[batch]`.
        win: The logit of the chance to win, `[batch]`.
        score: The final margin divided by the board's width, `[batch]`.
        ownership: Each square's final owner, from -1 to 1, `[batch, square]`.
    """

    logits: Tensor
    value: Tensor
    win: Tensor | None = None
    score: Tensor | None = None
    ownership: Tensor | None = None


class BoardNet(nn.Module):
    """Reads the engine's input rows, whose bits it unpacks on its own device."""

    bits: Tensor

    def __init__(self, shape: GameShape) -> None:
        super().__init__()
        self.shape = shape
        bits = (torch.arange(256)[:, None] >> torch.arange(8)) & 1
        self.register_buffer("bits", bits.float(), persistent=False)

    def unpack(self, rows: Tensor) -> Tensor:
        """Expands input rows to floats, `[batch, row, column, plane]`."""
        shape = self.shape
        if shape.binary:
            by_byte = rows.reshape(-1, shape.planes, shape.row_bytes // shape.planes).transpose(
                1, 2
            )
            squares = functional.embedding(by_byte.long(), self.bits).transpose(2, 3).flatten(1, 2)
        else:
            squares = (
                rows.to(self.bits.dtype).reshape(-1, shape.planes, shape.squares).transpose(1, 2)
            )
        return squares[:, : shape.squares].reshape(-1, shape.rows, shape.columns, shape.planes)


class PolicyValueNet(BoardNet, ABC):
    """Maps the engine's input rows to its output rows."""

    @abstractmethod
    def from_planes(self, planes: Tensor) -> Heads:
        """Returns all the outputs for the input `[batch, row, column, plane]`."""

    @abstractmethod
    def muon_matrices(self) -> set[str]:
        """Names the parameters of the hidden layers, which Muon updates."""

    def forward(self, rows: Tensor) -> Tensor:
        """Returns the output rows: a logit for each action, then the value."""
        heads = self.heads(rows)
        return torch.cat([heads.logits, heads.value[:, None]], dim=1)

    def heads(self, rows: Tensor) -> Heads:
        return self.from_planes(self.unpack(rows))

"""Builds the training targets from samples, and computes the loss of each of the net's heads."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from volley.algorithms.alphazero.base_net import Heads
from volley.algorithms.alphazero.config import Config
from volley.algorithms.alphazero.experience import sample_dtype

_WIN_WEIGHT = 0.1
_SCORE_WEIGHT = 0.5


class Batch(NamedTuple):
    """Holds the net's inputs and targets for a training step, as the side to move sees them.

    Attributes:
        rows: The input rows, `[batch, width]`.
        legal: Whether each action is legal, `[batch, action]`.
        policy: The search's improved policy, `[batch, action]`.
        ownership: Each square's final owner, from -1 to 1, `[batch, square]`.
        value: Mostly the later search values and partly the result, from -1 to 1, `[batch]`.
        win: The result, from 0 to 1, `[batch]`.
        score: The final margin divided by the board's width, `[batch]`.
    """

    rows: Tensor
    legal: Tensor
    policy: Tensor
    ownership: Tensor
    value: Tensor
    win: Tensor
    score: Tensor


def training_batch(
    config: Config, samples: NDArray[np.uint8], symmetries: NDArray[np.uint8]
) -> Batch:
    """Decodes samples `[batch, sample_bytes]`, each under one of the game's symmetries."""
    rows, legal, policy, ownership = config.rules.engine.training_batch(samples, symmetries)
    fields = samples.view(sample_dtype(config.shape))[:, 0]
    lookahead, margin, result = (
        fields[name].astype(np.float32) for name in ("lookahead", "margin", "result")
    )
    value = lookahead + config.train.outcome_share * (result - lookahead)
    arrays = (
        rows,
        legal,
        policy,
        ownership,
        value,
        (result + 1) / 2,
        margin / config.shape.columns,
    )
    return Batch(*(torch.from_numpy(array) for array in arrays))


def losses(config: Config, heads: Heads, batch: Batch) -> dict[str, Tensor]:
    """Returns the mean losses by name, with their weighted `total`.

    The policy and value losses are AlphaZero's. The score and the ownership are auxiliary targets,
    as in KataGo (Wu, 2019).
    """
    # On a CPU, each operation costs a small net more than its arithmetic does, so they are few.
    logits = heads.logits.float().masked_fill(~batch.legal, -1e4)
    policy = functional.cross_entropy(logits, batch.policy)
    value = functional.mse_loss(heads.value.float(), batch.value)
    parts = {"policy": policy, "value": value}
    total = policy.add(value, alpha=config.train.value_weight)
    if heads.win is not None and heads.score is not None:
        win = functional.binary_cross_entropy_with_logits(heads.win.float(), batch.win)
        parts["score"] = functional.smooth_l1_loss(heads.score.float(), batch.score)
        total = total.add(win, alpha=_WIN_WEIGHT).add(parts["score"], alpha=_SCORE_WEIGHT)
    if heads.ownership is not None:
        parts["ownership"] = functional.mse_loss(heads.ownership.float(), batch.ownership)
        total = total.add(parts["ownership"], alpha=config.train.ownership_weight)
    return {"total": total, **parts}

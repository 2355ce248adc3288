"""Wraps the engine's trunk as one differentiable torch function, for training on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor

from volley import engine
from volley.algorithms.alphazero.experience import GameShape
from volley.plugin import Array

T = TypeVar("T")

_POOL = ThreadPoolExecutor(thread_name_prefix="trunk")
_MAX_INT16_CHANNELS = 128  # The more products a sum has, the fewer bits each weight can keep.


def fast_trunk(
    shape: GameShape, rows: Tensor, head: Tensor, layers: Sequence[Tensor | None]
) -> tuple[Tensor, Tensor]:
    """Runs the stem and the residual blocks, and returns only what the heads read of them.

    Args:
        shape: The game's sizes.
        rows: The input rows.
        head: A matrix `[channel, score]` that scores each square of the last board.
        layers: The stem's weight and bias. Then, for each block, those of its two layers, and its
            pooling matrix or None.

    Returns:
        The scores `[batch, score, square]`, and the pooled planes followed by the pooled last
        board, `[batch, feature]`.
    """
    outputs: tuple[Tensor, Tensor] = _Trunk.apply(shape, rows, head, *layers)  # type: ignore[no-untyped-call]
    return outputs


class _Trunk(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, shape: GameShape, rows: Tensor, head: Tensor, *layers: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        arrays = [None if layer is None else layer.detach().numpy() for layer in layers]
        kernels, (channels, n_scores) = engine.kernels(), head.shape
        ctx.trunk = trunk = kernels.TrunkTraining(
            stem=arrays[:2],
            blocks=[(b[:2], b[2:4], b[4]) for b in _chunks(arrays[2:], 5)],
            head=head.detach().numpy().T,
            shape=shape,
            int16=kernels.has_int16_products and channels <= _MAX_INT16_CHANNELS,
        )
        scores = torch.empty(len(rows), n_scores, shape.squares)
        pooled = torch.empty(len(rows), shape.planes + shape.empty_planes + channels)
        ctx.rows = inputs = rows.numpy()
        ctx.shapes = [None if array is None else array.shape for array in arrays]
        ctx.parts = _on_threads(
            lambda part: (
                part,
                trunk.forward(inputs[part], scores.numpy()[part], pooled.numpy()[part]),
            ),
            _thread_shares(len(rows)),
        )
        return scores, pooled

    @staticmethod
    def backward(ctx: Any, scores_grad: Tensor, pooled_grad: Tensor) -> tuple[Tensor | None, ...]:
        def run(saved: tuple[slice, Array]) -> list[Array]:
            part, activations = saved
            grads = scores_grad.numpy()[part], pooled_grad.numpy()[part]
            gradients: list[Array] = ctx.trunk.backward(ctx.rows[part], activations, *grads)
            return gradients

        by_layer = zip(*_on_threads(run, ctx.parts), strict=True)
        totals = (torch.from_numpy(sum(others, first)) for first, *others in by_layer)
        layers = [shape and next(totals).view(shape) for shape in ctx.shapes]
        return None, None, next(totals).view(scores_grad.shape[1], -1).T, *layers


def _chunks(items: list[T], size: int) -> Iterator[list[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _thread_shares(size: int) -> list[slice]:
    """Shares a batch among as many threads as torch may use."""
    step = -(-size // torch.get_num_threads())
    return [slice(start, start + step) for start in range(0, size, step)]


def _on_threads(run: Callable[[Any], T], parts: Sequence[object]) -> list[T]:
    futures = [_POOL.submit(run, part) for part in parts[1:]]
    return [run(parts[0]), *(future.result() for future in futures)]

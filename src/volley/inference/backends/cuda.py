"""Runs a model on a GPU, with whichever back end is fastest and agrees with eager fp32."""

import logging
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import nn

from volley.inference.backends.cuda_streams import StreamedNet, StreamPool, graph_batch_sizes
from volley.inference.backends.race import first_that_agrees, race, within_tolerance
from volley.inference.batch_splitter import BatchSplitter
from volley.inference.cuda_graphs import seconds_per_call
from volley.inference.finite import all_finite
from volley.inference.precision import PRECISION_NAMES, half_dtypes
from volley.plugin import Array, Evaluate, Model, Tensors

log = logging.getLogger(__name__)

EAGER = "cuda-eager"
"""The plain module in fp32 with no graph, which is the reference and the last resort."""

_EXAMPLE_ROWS = 64
_FP16_HANDICAP = 0.8  # fp16 can overflow, so it has to be clearly faster than the others.


class _Variant(NamedTuple):
    module: Callable[[Tensors], nn.Module | None]
    dtype: torch.dtype


class CudaBackend:
    """Loads weights onto the GPU, from one thread at a time.

    Its back ends are the model's plain and fused modules in each precision, in CUDA graphs. They
    are raced once, and each version is checked. One that fails is dropped for good.

    Args:
        model: The model to run.
        streams: How many batches can run at once, each on a CUDA stream of its own.
        batch_rows: The largest batch to capture a graph for. A larger one is split.
        half: Whether it may compute in 16 bits.
        output_dtype: The type of the output rows.
    """

    def __init__(
        self,
        model: Model,
        *,
        streams: int,
        batch_rows: int,
        half: bool = True,
        output_dtype: DTypeLike = np.float32,
    ) -> None:
        torch.set_num_threads(1)
        torch.backends.cudnn.benchmark = True
        self.name = "cuda"
        self._model, self._max_rows, self._pool = model, batch_rows, StreamPool(streams)
        self._rows = model.examples(_EXAMPLE_ROWS)
        self._like = self._rows, np.zeros((1, len(model.tolerance)), output_dtype)
        self._variants = {
            f"cuda-{PRECISION_NAMES[dtype]}{suffix}": _Variant(module, dtype)
            for dtype in [*(half_dtypes() if half else ()), torch.float32]
            for suffix, module in (("-fused", model.fused), ("", model.module))
        } | {EAGER: _Variant(model.module, torch.float32)}
        self._eager_splitter = BatchSplitter()  # Only a graph has its memory set aside.
        self._ranking: list[str] = []
        self._overflowed: set[str] = set()
        # A shape's graphs are freed with the last loaded version that has that shape.
        self._nets: WeakValueDictionary[object, StreamedNet] = WeakValueDictionary()

    def load(self, weights: Tensors) -> Evaluate:
        eager = partial(self._eager_splitter.evaluate, self._load(EAGER, weights))
        expected = eager(self._rows)
        ranking = self._ranking or self._rank_by_speed(weights, expected)
        self._ranking = [name for name in ranking if name not in self._overflowed]
        name, fast = first_that_agrees(
            self._ranking,
            lambda name: eager if name == EAGER else self._load(name, weights, expected),
            self._rows,
            expected,
            self._model.tolerance,
        )
        self.name = name
        return eager if name == EAGER else partial(self._evaluate, name, fast, eager)

    def _evaluate(self, name: str, fast: Evaluate, eager: Evaluate, rows: Array) -> Array:
        """Redoes a batch in fp32 if it overflows, and then never uses that precision again."""
        if name in self._overflowed:
            return eager(rows)
        if all_finite(outputs := fast(rows)):
            return outputs
        if all_finite(outputs := eager(rows)):  # Otherwise the rows or the weights are at fault.
            log.warning("the %s back end overflowed, and its precision is dropped", name)
            dtype, self.name = self._variants[name].dtype, EAGER
            alike = {other for other, each in self._variants.items() if each.dtype == dtype}
            self._overflowed |= alike - {EAGER}
        return outputs

    def _load(self, name: str, weights: Tensors, expected: Array | None = None) -> Evaluate:
        """Loads weights into a back end, which is built and checked if their shape is new to it."""
        if known := self._nets.get(key := (name, _shape(weights))):
            return known.load(self._module(name, weights))
        net = BatchSplitter().run_split(
            self._max_rows,
            lambda parts: self._build(name, weights, graph_batch_sizes(parts[0].stop)),
        )
        evaluate = net.load(self._module(name, weights))
        if expected is not None:
            self._check_every_size(evaluate, net, expected)
        self._nets[key] = net
        return evaluate

    def _module(self, name: str, weights: Tensors) -> nn.Module:
        module = self._variants[name].module(weights)
        assert module is not None, "only a back end that has been raced is loaded"
        return module

    def _build(self, name: str, weights: Tensors, sizes: list[int]) -> StreamedNet:
        make, dtype = partial(self._module, name, weights), self._variants[name].dtype
        return StreamedNet(
            make, dtype, self._pool, like=self._like, sizes=sizes, graphed=name != EAGER
        )

    def _check_every_size(self, evaluate: Evaluate, net: StreamedNet, expected: Array) -> None:
        """Raises an error if any graph is wrong. cuDNN chooses other kernels for each size."""
        for size in net.sizes:
            # In reverse, they differ from the rows that the graph was captured with.
            order = np.arange(size * -(-_EXAMPLE_ROWS // size))[::-1] % _EXAMPLE_ROWS
            outputs = [evaluate(self._rows[part]) for part in order.reshape(-1, size)]
            if not within_tolerance(
                np.concatenate(outputs), expected[order], self._model.tolerance
            ):
                raise ValueError(f"it does not agree with fp32 on batches of {size} rows")

    def _rank_by_speed(self, weights: Tensors, expected: Array) -> list[str]:
        size = self._nets[EAGER, _shape(weights)].sizes[-1]  # So many rows fit in memory.
        rows = self._rows[np.arange(size) % _EXAMPLE_ROWS]

        def rate(name: str) -> float | None:
            if (module := self._variants[name].module(weights)) is None:
                return None
            net = self._build(name, weights, [size])
            self._check_every_size(evaluate := net.load(module), net, expected)
            return size / seconds_per_call(partial(evaluate, rows))

        rates = race((name for name in self._variants if name != EAGER), rate, "rows per second")
        for name in rates:
            rates[name] *= _FP16_HANDICAP if self._variants[name].dtype == torch.float16 else 1
        return [*sorted(rates, key=rates.__getitem__, reverse=True), EAGER]


def _shape(weights: Tensors) -> object:
    return frozenset((name, array.shape) for name, array in weights.items())

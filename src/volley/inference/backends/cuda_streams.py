"""Runs batches through a torch module on CUDA streams, with one host wait for each batch.

Each of the worker's threads takes a free stream, which has its own buffers and graphs, so one
stream's copies overlap another's compute. Each weights version in use stays on the GPU, and is
copied there into the tensors that a stream's graphs read. So a swap captures no new graph, and
versions alternate cheaply.
"""

import itertools
import queue
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from volley.inference.cuda_graphs import capture
from volley.plugin import Array, Evaluate

_MIN_BATCH_ROWS = 32


def graph_batch_sizes(max_rows: int) -> list[int]:
    """Returns the ascending batch sizes to capture.

    Padding costs speed only while the GPU is the limit, and batches are then over half full. So the
    upper half has a size at every sixteenth, and below that each size is half of the next.
    """
    close = (max_rows * sixteenths // 16 for sixteenths in range(9, 16))
    halves = (max_rows >> shift for shift in range(1, max_rows.bit_length()))
    rounded = {size - size % _MIN_BATCH_ROWS for size in (*close, *halves)}
    return sorted(rounded - {0} | {max_rows})


class StreamPool:
    """Lends CUDA streams to threads. They are made once, since torch has only 32 to hand out."""

    def __init__(self, count: int) -> None:
        self.streams = [torch.cuda.Stream() for _ in range(count)]
        self._free: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(count):
            self._free.put(index)

    @contextmanager
    def take(self) -> Iterator[int]:
        """Waits for a free stream, and gives its index."""
        index = self._free.get()
        try:
            yield index
        finally:
            self._free.put(index)

    @contextmanager
    def take_all(self) -> Iterator[None]:
        """Keeps every batch off the GPU. Only one thread may call it at a time."""
        with ExitStack() as taken:
            for _ in self.streams:
                taken.enter_context(self.take())
            yield


class _Replica:
    """Holds one stream's copy of a module, its buffers, and its graph for each batch size."""

    def __init__(
        self,
        module: nn.Module,
        dtype: torch.dtype,
        stream: torch.cuda.Stream,
        like: Sequence[Array],
    ) -> None:
        self._module, self._dtype, self._stream = module.to("cuda", dtype), dtype, stream
        self._weights, self._weights_id = list(self._module.state_dict().values()), -1
        self._host_rows, self._host_outputs = (torch.tensor(a).pin_memory() for a in like)
        self._rows, self._outputs = self._host_rows.cuda(), self._host_outputs.cuda()
        self._done = torch.cuda.Event(blocking=True)  # Its wait sleeps, and so frees the core.
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}
        torch.cuda.current_stream().synchronize()

    @torch.no_grad()
    def _forward(self, size: int) -> None:
        rows = self._rows[:size]
        outputs = self._module(rows.to(self._dtype) if rows.is_floating_point() else rows)
        self._outputs[:size].copy_(outputs)

    def warm_up(self, size: int) -> None:
        """Lets cuDNN choose its kernels for a batch size."""
        with torch.cuda.stream(self._stream):
            self._forward(size)
        self._stream.synchronize()

    def capture(self, size: int) -> None:
        # cuBLAS has a workspace for each stream, so graphs that run at once must not share one.
        self._graphs[size] = capture(partial(self._forward, size), self._stream, self._pool)

    @torch.no_grad()
    def run(self, weights_id: int, weights: list[Tensor], rows: Array, size: int) -> Array:
        """Evaluates rows, padded to `size`. It keeps only the weights' id, so they can be freed."""
        count = len(rows)
        self._host_rows.numpy()[:count] = rows
        with torch.cuda.stream(self._stream):
            try:
                if weights_id != self._weights_id:
                    torch._foreach_copy_(self._weights, weights)
                    self._weights_id = weights_id
                self._rows[:count].copy_(self._host_rows[:count], non_blocking=True)
                self._graphs[size].replay() if self._graphs else self._forward(size)
                self._host_outputs[:count].copy_(self._outputs[:count], non_blocking=True)
            finally:  # After an error too, the next batch must not overwrite rows in transit.
                self._done.record()
                self._done.synchronize()
        outputs: Array = self._host_outputs.numpy()[:count].copy()
        return outputs


class StreamedNet:
    """Runs any weights of one shape in one precision, on whichever stream is free.

    Args:
        make_module: Returns a new module of that shape, on the CPU.
        dtype: The type to compute in.
        pool: The streams to run on.
        like: Contiguous input rows and output rows, which give the buffers' widths and types.
        sizes: The ascending sizes that batches are padded to. A larger batch is split.
        graphed: Whether to capture a CUDA graph for each size.
    """

    def __init__(
        self,
        make_module: Callable[[], nn.Module],
        dtype: torch.dtype,
        pool: StreamPool,
        *,
        like: tuple[Array, Array],
        sizes: Sequence[int],
        graphed: bool,
    ) -> None:
        self._dtype, self._pool, self.sizes = dtype, pool, sizes
        self._weights_ids = itertools.count()
        buffers = [np.resize(array, (sizes[-1], array.shape[1])) for array in like]
        self._replicas = [_Replica(make_module(), dtype, each, buffers) for each in pool.streams]
        for replica in self._replicas:
            # The largest comes first, so that the others can reuse its memory.
            for size in reversed(sizes if graphed else sizes[-1:]):
                replica.warm_up(size)
                if graphed:
                    with pool.take_all():
                        replica.capture(size)

    def load(self, module: nn.Module) -> Evaluate:
        """Moves a module's weights to the GPU, and returns a function that evaluates with them."""
        weights = list(module.to("cuda", self._dtype).state_dict().values())
        torch.cuda.current_stream().synchronize()  # They are read on other streams.
        return partial(self._run, next(self._weights_ids), weights)

    def _run(self, weights_id: int, weights: list[Tensor], rows: Array) -> Array:
        results, largest = [], self.sizes[-1]
        with self._pool.take() as index:
            for part in np.split(rows, range(largest, len(rows), largest)):
                size = next(size for size in self.sizes if size >= len(part))
                results.append(self._replicas[index].run(weights_id, weights, part, size))
        return results[0] if len(results) == 1 else np.concatenate(results)

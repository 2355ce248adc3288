"""Splits batches that do not fit in memory."""

import gc
import logging
import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from volley.errors import Halt
from volley.plugin import Array, Evaluate

log = logging.getLogger(__name__)

T = TypeVar("T")
# Only torch's CUDA allocator has a class for it. Its CPU one, cuDNN and ONNX Runtime just say so.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|allocate memory|ALLOC(ATION)?_FAILED|bad_alloc"
    # torch says these when there is no room for the workspace of any of cuDNN's kernels.
    r"|unable to find (an engine|a valid cuDNN algorithm)",
    re.IGNORECASE,
)


class BatchSplitter:
    """Halves the batch size on each out-of-memory error, and keeps that limit for later batches."""

    def __init__(self) -> None:
        self._limit = 1 << 62

    def parts(self, rows: int) -> list[slice]:
        """Returns slices that cover the rows, of the largest size that has not failed."""
        return [slice(at, min(at + self._limit, rows)) for at in range(0, rows, self._limit)]

    def run_split(self, rows: int, work: Callable[[list[slice]], T]) -> T:
        """Calls `work` with slices that cover the rows, and again with smaller ones if it must."""
        while True:
            size = min(rows, self._limit)
            try:
                return work(self.parts(rows))
            except Exception as error:
                if not isinstance(error, MemoryError) and not _OUT_OF_MEMORY.search(str(error)):
                    raise
            # Outside the handler, the error no longer holds the tensors of the failed attempt.
            gc.collect()
            if size == 1:
                raise Halt(
                    "The device is out of memory, even for one row. Close other programs that "
                    "use it, or start a run with a smaller net."
                )
            self._limit = min(self._limit, (size + 1) // 2)
            log.warning("out of memory with %d rows: going on with %d at a time", size, self._limit)

    def evaluate(self, evaluate: Evaluate, rows: Array) -> Array:
        """Evaluates the rows in as many parts as the memory requires."""
        outputs = self.run_split(len(rows), lambda parts: [evaluate(rows[part]) for part in parts])
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)

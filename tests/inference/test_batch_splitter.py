"""Batches that run out of memory."""

import numpy as np
import pytest

from volley.errors import Halt
from volley.inference.batch_splitter import BatchSplitter


def test_a_batch_is_split_until_it_fits_and_later_ones_at_once():
    sizes = []

    def evaluate(rows, most=30):
        sizes.append(len(rows))
        if len(rows) > most:
            raise MemoryError
        return -rows

    splitter, rows = BatchSplitter(), np.arange(100)
    assert (splitter.evaluate(evaluate, rows) == -rows).all()
    splitter.evaluate(evaluate, rows[:40])
    assert sizes == [100, 50, 25, 25, 25, 25, 25, 15]
    with pytest.raises(Halt, match="even for one row"):
        splitter.evaluate(lambda rows: evaluate(rows, 0), rows)
    with pytest.raises(ZeroDivisionError):
        splitter.evaluate(lambda rows: 1 / 0, rows)


@pytest.mark.parametrize(
    "message",
    [
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "Unable to find a valid cuDNN algorithm to run convolution",
        "FIND was unable to find an engine to execute this computation after trying 0 plans.",
    ],
)
def test_cudnns_ways_of_running_out_of_memory_are_recognised(message):
    def count_parts(parts):
        if len(parts) == 1:
            raise RuntimeError(message)
        return len(parts)

    assert BatchSplitter().run_split(8, count_parts) == 2

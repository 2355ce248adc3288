"""Checks a batch of outputs for NaN and infinity."""

import numpy as np

from volley.plugin import Array


def all_finite(outputs: Array) -> bool:
    if outputs.dtype == np.float16:  # numpy's own test is ten times slower for fp16.
        # As signed integers the positive infinities and NaNs are highest, and unsigned the negative.
        return bool(
            outputs.view(np.int16).max() < 0x7C00 and outputs.view(np.uint16).max() < 0xFC00
        )
    return bool(np.isfinite(outputs).all())

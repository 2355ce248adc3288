"""Checks a batch of outputs for NaN and infinity."""

import numpy as np

from volley.plugin import Array


def all_finite(outputs: Array) -> bool:
    if outputs.dtype == np.float16:  # numpy's own test is ten times slower for fp16.
        # Infinities and NaNs are the highest integers: signed if positive, and else unsigned.
        signed, unsigned = outputs.view(np.int16), outputs.view(np.uint16)
        return bool(signed.max() < 0x7C00 and unsigned.max() < 0xFC00)
    return bool(np.isfinite(outputs).all())

"""The check that keeps NaN and infinity out of the search."""

import numpy as np

from volley.inference.finite import all_finite


def test_every_fp16_number_is_judged_as_numpy_judges_it():
    numbers = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    finite = np.isfinite(numbers)
    assert all_finite(numbers[finite])
    assert not any(all_finite(np.array([-1, bad, 1], np.float16)) for bad in numbers[~finite])

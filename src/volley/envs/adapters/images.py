"""Tells from an observation's space which of its arrays are images."""

from typing import Any

import numpy as np
from gymnasium import spaces

from volley.envs.spec import ImageSpec

_MIN_SIDE = 5  # A 3x3 convolution gains nothing on a smaller grid.
_MIN_LONE_SIDE = 7  # With no axis of channels, a smaller array is more likely a table.
_MAX_BYTE = 255


def image_of(space: Any, start: int) -> ImageSpec | None:
    """Describes an array that begins at the column `start`, if it is an image.

    Its rows and columns are two neighbouring axes. The others, which may be a stack of frames and
    colours, count as channels.
    """
    if not isinstance(space, spaces.Box | spaces.MultiBinary) or not 2 <= len(space.shape) <= 4:
        return None
    shape = list(space.shape)
    low, high = (space.low, space.high) if isinstance(space, spaces.Box) else (0, 1)
    lowest, highest = float(np.min(low)), float(np.max(high))
    bounded = bool(np.isfinite([lowest, highest]).all())

    def likelihood(axis: int) -> tuple[bool, bool, int]:
        rows, columns = shape[axis : axis + 2]
        return min(rows, columns) >= _MIN_SIDE, rows == columns, rows * columns

    axis = max(range(len(shape) - 1), key=likelihood)
    side = min(shape[axis : axis + 2])
    if len(shape) == 2:
        # A stack of vectors also has two axes, but seldom one range from 0 up for all its numbers.
        uniform = bounded and np.all(low == 0) and np.all(high == highest)
        if side < _MIN_LONE_SIDE or not uniform:
            return None
    elif side < _MIN_SIDE:
        return None
    return ImageSpec(
        start=start,
        shape=shape,
        row_axis=axis,
        uint8=np.dtype(space.dtype).kind in "bui" and lowest >= 0 and highest <= _MAX_BYTE,
        limit=(max(-lowest, highest) or 1) if bounded else 1,
    )

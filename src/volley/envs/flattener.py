"""Flattens an env's observations and states into rows, and checks them against their spaces."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from volley.envs.spec import ArraySpec
from volley.plugin import Array


class InvalidEnvData(Exception):
    """Signals that an observation, mask or reward does not fit its space.

    Its message completes a sentence that begins "For agent X, the".
    """


def option_counts(part: ArraySpec) -> list[int]:
    """Returns how many values each element of a discrete array can take, or else an empty list."""
    ends = zip(part.low, part.high, strict=True)
    return [int(high - low) + 1 for low, high in ends] if part.discrete else []


def flat_size(parts: Sequence[ArraySpec]) -> int:
    """Returns the length of the flattened arrays, in which discrete elements are one-hot."""
    return sum(sum(option_counts(part)) or math.prod(part.shape) for part in parts)


class Flattener:
    """Flattens an observation or a state into a row, as `gymnasium.spaces.flatten` does.

    Args:
        name: What messages call the value, such as "observation".
        parts: The value's arrays, in the order of the row.
        offsets: What to subtract from each column, in float64.
    """

    def __init__(
        self, name: str, parts: Sequence[ArraySpec], offsets: Sequence[float] = ()
    ) -> None:
        self._name, self._parts, self._offsets = name, parts, np.array(offsets)
        # Most values are one array or one whole number, and are read without the general checks.
        lone = parts[0] if len(parts) == 1 and not parts[0].path and not offsets else None
        self._shape = tuple(lone.shape) if lone and not lone.discrete else None
        self._range = range(0)
        if lone and lone.discrete and not lone.shape:
            self._range = range(int(lone.low[0]), int(lone.high[0]) + 1)
        self._size = flat_size(parts)
        self._columns = list(accumulate((flat_size([part]) for part in parts), initial=0))
        self._counts = [option_counts(part) for part in parts]

    def read(self, value: Any, row: Array) -> None:
        """Writes the flattened value into `row`, or raises `InvalidEnvData`."""
        if type(value) is np.ndarray and value.shape == self._shape and value.dtype.kind in "fiub":
            row[: self._size] = value.ravel()
        elif type(value) is int and value in self._range:
            row[: self._size] = 0
            row[value - self._range.start] = 1
        else:
            self._read_parts(value, row)

    def _read_parts(self, value: Any, row: Array) -> None:
        for part, counts, column in zip(self._parts, self._counts, self._columns, strict=False):
            numbers = self._extract(value, part)
            if not counts:
                if self._offsets.size:
                    numbers = numbers - self._offsets[column : column + len(numbers)]
                row[column : column + len(numbers)] = numbers
                continue
            for number, low, count in zip(numbers.tolist(), part.low, counts, strict=True):
                if not (low <= number < low + count and number.is_integer()):
                    raise InvalidEnvData(
                        f"{self._label(part)} holds {number:g}, outside of its space"
                    )
                row[column : column + count] = 0
                row[column + int(number - low)] = 1
                column += count

    def check(self, row: Array) -> None:
        """Raises `InvalidEnvData` if a row holds a NaN or an infinity, and says where.

        It is separate from `read` because it is much faster to test a whole batch first.
        """
        for part, start, end in zip(self._parts, self._columns, self._columns[1:], strict=False):
            for index in np.flatnonzero(~np.isfinite(row[start:end])):
                what = "NaN" if np.isnan(row[start + index]) else "an infinity"
                raise InvalidEnvData(f"{self._label(part)} holds {what} at index {index}")

    def _extract(self, value: Any, part: ArraySpec) -> Array:
        try:
            for key in part.path:
                value = value[key]
        except (LookupError, TypeError):
            value = None
        if value is None:
            raise InvalidEnvData(f"{self._label(part)} is missing")
        try:
            numbers = np.asarray(value, float).ravel()
        except (TypeError, ValueError):
            raise InvalidEnvData(f"{self._label(part)} is not an array of numbers") from None
        if len(numbers) != math.prod(part.shape):
            shapes = f"{np.shape(value)}, and its space {tuple(part.shape)}"
            raise InvalidEnvData(f"{self._label(part)} has the shape {shapes}")
        return numbers

    def _label(self, part: ArraySpec) -> str:
        return self._name + "".join(f"[{key!r}]" for key in part.path)

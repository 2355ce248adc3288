"""Between an env's own observations and actions, and the rows of a `Frame`.

This needs only a run's `Spec`, so a trained policy can act where its env is not installed.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from volley.envs.spec import Form, Kind, Part, Spec
from volley.plugin import Array

MASK = "action_mask"
NO_BOUND = float(np.finfo(np.float32).max)  # JSON has no infinity


class Unreadable(Exception):
    """Says what is wrong with an agent's data, as the rest of "Agent X's ..."."""


def options(part: Part) -> list[int]:
    """How many each number has. None if it is not discrete."""
    ends = zip(part.low, part.high, strict=True)
    return [int(high - low) + 1 for low, high in ends] if part.discrete else []


def width(parts: Sequence[Part]) -> int:
    return sum(sum(options(part)) or math.prod(part.shape) for part in parts)


class Reader:
    """Lays a value's parts side by side, with discrete numbers one-hot."""

    def __init__(self, name: str, parts: Sequence[Part]) -> None:
        self._name, self._parts = name, parts
        self._columns = list(accumulate((width([part]) for part in parts), initial=0))
        self._options = [options(part) for part in parts]

    def read(self, value: Any, row: Array) -> None:
        for part, counts, column in zip(self._parts, self._options, self._columns, strict=False):
            numbers = self._numbers(value, part)
            if not counts:
                row[column : column + len(numbers)] = numbers
                continue
            for number, low, count in zip(numbers.tolist(), part.low, counts, strict=True):
                if not (low <= number < low + count and number.is_integer()):
                    raise Unreadable(f"{self._place(part)} holds {number:g}, outside of its space")
                row[column : column + count] = 0
                row[column + int(number - low)] = 1
                column += count

    def check(self, row: Array) -> None:
        """Apart from `read`, since a whole batch is found to be finite much faster."""
        for part, start, end in zip(self._parts, self._columns, self._columns[1:], strict=False):
            for index in np.flatnonzero(~np.isfinite(row[start:end])):
                what = "NaN" if np.isnan(row[start + index]) else "an infinity"
                raise Unreadable(f"{self._place(part)} holds {what} at index {index}")

    def _numbers(self, value: Any, part: Part) -> Array:
        try:
            for key in part.path:
                value = value[key]
        except (LookupError, TypeError):
            value = None
        if value is None:
            raise Unreadable(f"{self._place(part)} is missing")
        try:
            numbers = np.asarray(value, float).ravel()
        except (TypeError, ValueError):
            raise Unreadable(f"{self._place(part)} is not an array of numbers") from None
        if len(numbers) != math.prod(part.shape):
            shapes = f"{np.shape(value)}, and its space {tuple(part.shape)}"
            raise Unreadable(f"{self._place(part)} has the shape {shapes}")
        return numbers

    def _place(self, part: Part) -> str:
        return self._name + "".join(f"[{key!r}]" for key in part.path)


class Translator:
    """For the agents of one kind."""

    def __init__(self, spec: Spec, kind: int) -> None:
        self.form = spec.forms[kind] if spec.forms else _flat(spec.kinds[kind])
        self.observations = Reader("observation", self.form.observation)
        own, action = spec.kinds[kind], self.form.action
        starts = list(accumulate(spec.choices, initial=0))
        self._parts = list(zip(starts, own.choices, strict=False))
        self._options = [start + index for start, count in self._parts for index in range(count)]
        self.columns = [*range(len(own.choices))]  # of an action's row, those that this kind uses
        self.columns += range(len(spec.choices), len(spec.choices) + len(own.bounds))
        self._low, self._high = np.array(action.low), np.array(action.high)

    def read_mask(self, observation: Any, info: Mapping[str, Any], row: Array) -> None:
        mask = observation[MASK] if self.form.mask == "observation" else info.get(MASK)
        if mask is None or not self._options:
            row[:] = True
            return
        if not self.form.mask:
            raise Unreadable(f"info has an {MASK} now, but had none in the env's first step")
        try:
            allowed = np.concatenate(mask, axis=None) if isinstance(mask, tuple | list) else mask
            row[self._options] = np.asarray(allowed, float).reshape(len(self._options)) != 0
        except (TypeError, ValueError):
            count = len(self._options)
            raise Unreadable(f"{MASK} must be {count} numbers, one for each option") from None
        if not all(row[start : start + count].any() for start, count in self._parts):
            raise Unreadable(f"{MASK} allows no action")

    def action(self, row: Array) -> Any:
        """A member of the agent's action space."""
        part = self.form.action
        if part.discrete and not part.shape:
            return int(row[0]) + int(part.low[0])
        numbers = row[self.columns] + self._low * part.discrete
        numbers = np.minimum(np.maximum(numbers, self._low), self._high)
        whole = np.dtype(part.dtype).kind != "f"
        return (numbers.round() if whole else numbers).astype(part.dtype).reshape(part.shape)


def _flat(kind: Kind) -> Form:
    """The form that the built-in envs have in Python."""
    ends = [[0.0, count - 1.0] for count in kind.choices]
    ends += [bounds or [-NO_BOUND, NO_BOUND] for bounds in kind.bounds]
    action = Part(
        shape=[len(ends)] if kind.bounds or len(ends) > 1 else [],
        dtype="float32" if kind.bounds else "int64",
        discrete=not kind.bounds,
        low=[low for low, _ in ends],
        high=[high for _, high in ends],
    )
    return Form(agents=[], observation=[Part(shape=[kind.observation])], action=action)

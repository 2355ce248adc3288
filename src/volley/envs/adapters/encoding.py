"""Decides from an env's first observations and states what to use and how to encode it.

A run decides this once. Its later envs follow the `EnvSpec` that it saved.
"""

import copy
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, reduce
from operator import getitem
from typing import Any

import numpy as np

from volley.envs.adapters.probe import array_specs
from volley.envs.catalog import EnvConfig
from volley.envs.flattener import Flattener, InvalidEnvData, flat_size
from volley.envs.spec import ArraySpec, EnvSpec, ImageSpec

log = logging.getLogger(__name__)

MAX_STATE_SIZE = 1 << 14  # The learner holds a batch of 1,000 such states in about 200 MB.
# A column gets an offset if it lies this many times further from 0 than it is seen to vary, which
# leaves float32 three digits for its changes. If it does not vary, its size alone decides.
_MAX_OFFSET_RATIO, _MAX_CONSTANT = 1e4, 1e5


class Samples:
    """Collects what an env shows while it is probed."""

    def __init__(self) -> None:
        self._observations: defaultdict[str, list[Any]] = defaultdict(list)
        self._states: list[Any] = []
        self._state_space: Any = None
        self._state_failed = False

    def add(self, env: Any, observations: Mapping[Any, Any]) -> None:
        """Keeps the observations that the env has just returned, and its state."""
        for agent, observation in observations.items():
            self._observations[str(agent)].append(copy.deepcopy(observation))
        if env.agents and callable(getattr(env, "state", None)):
            try:
                self._states.append(copy.deepcopy(env.state()))
                self._state_space = getattr(env, "state_space", None)
            except Exception:  # Many envs inherit a `state` that cannot work for them.
                self._state_failed = True

    def complete(self, env: EnvConfig, spec: EnvSpec) -> tuple[EnvSpec, list[ArraySpec]]:
        """Returns the spec with its state and offsets, and the arrays of that state."""
        run, state, layouts = env.run_spec, self._state_arrays(env), []
        for index, layout in enumerate(spec.forms):
            if run:
                saved = run.forms[index].offsets if index < len(run.forms) else []
                offsets = saved if len(saved) == flat_size(layout.observation) else []
            else:
                seen = [each for agent in layout.agents for each in self._observations[agent]]
                offsets = _offsets(layout.observation, seen, spec.images)
            layouts.append(layout.model_copy(update={"offsets": offsets}))
        offsets = run.state_offsets if run else _offsets(state, self._states)
        size = flat_size(state)
        found = {"state": size, "state_offsets": offsets if len(offsets) == size else []}
        images = self._images(env, spec)
        return spec.model_copy(update={"forms": layouts, "images": images, **found}), state

    def _images(self, env: EnvConfig, spec: EnvSpec) -> list[ImageSpec]:
        """Returns the images. One is not kept as bytes if its values belie its space."""
        if run := env.run_spec:
            saved = {(image.start, *image.shape): image for image in run.images}
            return [saved.get((each.start, *each.shape), each) for each in spec.images if saved]
        images = []
        for image in spec.images:
            values = [
                row[image.start : image.start + image.size]
                for layout in spec.forms
                for agent in layout.agents
                for row in _rows(layout.observation, self._observations[agent])
            ]
            whole = np.array_equal(values, np.clip(np.round(values), 0, 255))
            images.append(image.model_copy(update={"uint8": image.uint8 and whole}))
        return images

    def _state_arrays(self, env: EnvConfig) -> list[ArraySpec]:
        """Returns the arrays of the env's `state()`, or none unless the critic can use it."""
        run, first = env.run_spec, self._states[0] if self._states else None
        if first is None or self._state_failed or (run and not run.state):
            return []
        try:
            if isinstance(first, Mapping | tuple) and self._state_space is not None:
                arrays = list(array_specs(self._state_space, "state"))
            else:
                arrays = [ArraySpec(shape=list(np.shape(first)))]
        except (InvalidEnvData, ValueError):
            arrays = []
        if (size := flat_size(arrays)) > MAX_STATE_SIZE and not (run and run.state == size):
            _warn_once(env.name, f"has {size:,} numbers, and the most is {MAX_STATE_SIZE:,}")
            return []
        if not size or len(_rows(arrays, self._states)) < len(self._states):
            _warn_once(env.name, "is not an array of finite numbers with a fixed shape")
            return []
        return arrays


@cache
def _warn_once(name: str, problem: str) -> None:
    log.warning("The state() of %s %s, so the critic sees only the observations.", name, problem)


def _rows(arrays: list[ArraySpec], values: list[Any]) -> list[Any]:
    """Flattens the values in float64, and leaves out those that do not fit or are not finite."""
    flattener, rows = Flattener("", arrays), []
    for value in values:
        with suppress(InvalidEnvData):
            flattener.read(value, row := np.zeros(flat_size(arrays)))
            flattener.check(row)
            rows.append(row)
    return rows


def _offsets(
    arrays: list[ArraySpec], values: list[Any], images: Sequence[ImageSpec] = ()
) -> list[float]:
    """Returns the first value of each column that float32 would blur, and else 0."""
    if not arrays or not (rows := np.array(_rows(arrays, values))).size:
        return []
    first, spread = rows[0].copy(), np.ptp(rows, axis=0)
    for image in images:  # A convolution compares pixels, so they must all be shifted alike.
        pixels = slice(image.start, image.start + image.size)
        first[pixels], spread[pixels] = first[image.start], np.ptp(rows[:, pixels])
    blurred = np.abs(first) > np.where(spread > 0, _MAX_OFFSET_RATIO * spread, _MAX_CONSTANT)
    wide = [any(_exceeds_float32(value, array) for value in values) for array in arrays]
    blurred &= np.repeat(wide, [flat_size([array]) for array in arrays])
    return np.where(blurred, first, 0).tolist() if blurred.any() else []


def _exceeds_float32(value: Any, array: ArraySpec) -> bool:
    """Returns whether that array of the value has a type that float32 cannot hold exactly."""
    with suppress(LookupError, TypeError, ValueError):
        return not np.can_cast(np.asarray(reduce(getitem, array.path, value)).dtype, np.float32)
    return False

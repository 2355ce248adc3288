"""Ranks a device's back ends by speed, and drops those that fail or disagree with fp32."""

import logging
import math
from collections.abc import Callable, Iterable

import numpy as np

from volley.errors import Failure
from volley.plugin import Array, Evaluate

log = logging.getLogger(__name__)


def race(names: Iterable[str], rate: Callable[[str], float | None], unit: str) -> dict[str, float]:
    """Returns the rate of each back end that works. `rate` gives None if the model lacks one."""
    rates = {}
    for name in names:
        try:
            if measured := rate(name):
                rates[name] = measured
        except Exception as error:  # Any of them may lack a kernel on some hardware.
            # A handler that kept the error itself would keep the back end's memory too.
            log.warning("the %s back end does not work here: %s", name, str(error))
    log.info("%s: %s", unit, {name: math.floor(measured) for name, measured in rates.items()})
    return rates


def first_that_agrees(
    ranking: list[str],
    load: Callable[[str], Evaluate | None],
    rows: Array,
    expected: Array,
    tolerance: Array,
) -> tuple[str, Evaluate]:
    """Returns the best back end that maps `rows` to about `expected`, with its name.

    Those before it are removed from `ranking`. An error of the last one is raised, since no other
    is left to run the model.
    """
    while ranking:
        name = ranking[0]
        try:
            evaluate = load(name)
            if evaluate and within_tolerance(evaluate(rows), expected, tolerance):
                return name, evaluate
            log.warning("the %s back end does not agree with fp32, and is dropped", name)
        except Exception as error:
            if len(ranking) == 1:
                raise
            log.warning("the %s back end failed, and is dropped: %s", name, str(error))
        ranking.remove(name)
    raise Failure("The model's outputs are not finite, even in fp32.")


def within_tolerance(outputs: Array, expected: Array, tolerance: Array) -> bool:
    """Returns whether the RMS error of every output column is within its tolerance."""
    errors = np.subtract(outputs, expected, dtype=np.float32)
    return bool((np.sqrt(np.square(errors).mean(axis=0)) <= tolerance).all())

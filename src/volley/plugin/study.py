"""Defines what `volley study` asks of an algorithm: what to train, and what to measure."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from volley.store.run import RunFolder

Condition = Mapping[str, float]
"""Gives values to some of a study's axes, by name. The others stay as they were in training."""
Summary = Mapping[str, float | None]
"""Has each metric's mean over episodes, and its 95% interval as `NAME_low` and `NAME_high`."""


@dataclass(frozen=True)
class StudyVariant:
    """Describes one of the things that a study compares.

    Attributes:
        name: Labels it in tables and plots.
        settings: What it is trained with, by dotted name. A baseline that is not trained has None.
        ignores: The axes that do not apply to it. It is measured once for all their values.
        reference: The variant whose run from the same seed it is compared with, if any.
    """

    name: str
    settings: Mapping[str, Any] | None
    ignores: tuple[str, ...] = ()
    reference: str = ""


@dataclass(frozen=True)
class StudySubject:
    """Names what is measured: a variant, its run unless it has none, and its reference's run."""

    variant: str
    run: RunFolder | None = None
    reference: RunFolder | None = None


@dataclass(frozen=True)
class StudyAxis:
    """Describes a quantity that is varied in evaluation. `default` is its value in training."""

    name: str
    label: str
    default: float
    values: Sequence[float]


@dataclass(frozen=True)
class StudyMetric:
    """Describes a measured quantity, whose intervals end within `bounds`.

    Markdown tables and plots show it multiplied by `scale`, and the tables to `decimals` places.
    A `detail` is in no plot, and in a table only for the condition of training.
    """

    name: str
    label: str
    decimals: int
    scale: float = 1
    bounds: tuple[float, float] = (0, float("inf"))
    detail: bool = False


@dataclass(frozen=True)
class Study:
    """Compares variants by some metrics, along one axis at a time.

    Attributes:
        variants: What is compared.
        axes: What is varied.
        metrics: What is reported.
        measure: Takes a subject, a condition and a number of episodes. It plays the same episodes
            for every subject, and returns their summary, which may leave metrics out.
        title: Says what the results are of, above the tables and the plots.
        notes: The sentences that a reader of the tables needs.
    """

    variants: Sequence[StudyVariant]
    axes: Sequence[StudyAxis]
    metrics: Sequence[StudyMetric]
    measure: Callable[[StudySubject, Condition, int], Summary]
    title: str
    notes: Sequence[str]

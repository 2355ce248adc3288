"""Measures the trained runs of `volley study`, and combines their seeds into intervals."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from volley.config.budget import steps_done, steps_unit
from volley.config.grid import Combination
from volley.plugin import Study, StudyMetric, StudySubject, StudyVariant
from volley.plugin.study import Summary
from volley.runners.sweep_plan import Trial
from volley.store.run import RunFolder
from volley.telemetry.status import last_status

_Change = tuple[tuple[str, float], ...]  # a `Condition` that can be a key


@dataclass(frozen=True)
class Estimate:
    """Holds a metric's mean over seeds, its 95% interval, and each seed's own mean."""

    mean: float | None
    low: float | None
    high: float | None
    by_seed: dict[int, float]


@dataclass(frozen=True)
class StudyRow:
    """Holds one variant's results in one condition, which has a value for every axis."""

    variant: str
    condition: dict[str, float]
    seeds: int
    metrics: dict[str, Estimate]


def study_grid(study: Study) -> dict[str, Combination]:
    """Returns the settings of each variant that is trained, by its name."""
    return {
        variant.name: Combination({key: json.dumps(x) for key, x in variant.settings.items()})
        for variant in study.variants
        if variant.settings is not None
    }


def measure_study(
    study: Study, done: Sequence[Trial], episodes: int, say: Callable[[str], None]
) -> Iterator[StudyRow]:
    """Yields the rows of the default condition, and then those that differ from it in one axis.

    A variant with no run in `done` has no rows.
    """

    @cache
    def measure(subject: StudySubject, change: _Change) -> Summary:
        return study.measure(subject, dict(change), episodes)

    def runs_of(name: str) -> dict[int, RunFolder]:
        return {trial.seed: trial.folder for trial in done if trial.combination == grid.get(name)}

    def subjects_of(variant: StudyVariant) -> Mapping[int | None, StudySubject]:
        if variant.settings is None:
            return {None: StudySubject(variant.name)}
        runs, references = runs_of(variant.name), runs_of(variant.reference)
        return {s: StudySubject(variant.name, run, references.get(s)) for s, run in runs.items()}

    grid, default = study_grid(study), {axis.name: axis.default for axis in study.axes}
    changes: list[_Change] = [()]
    changes += [((a.name, x),) for a in study.axes for x in a.values if x != a.default]
    for number, change in enumerate(changes, 1):
        named = "".join(f"{name} = {x:g}" for name, x in change) or "as trained"
        say(f"Evaluating condition {number} of {len(changes)}: {named}.")
        for variant in study.variants:
            applied = tuple(item for item in change if item[0] not in variant.ignores)
            if found := {seed: measure(one, applied) for seed, one in subjects_of(variant).items()}:
                metrics = {metric.name: estimate(metric, found) for metric in study.metrics}
                yield StudyRow(
                    variant.name, default | dict(change), len({*found} - {None}), metrics
                )


def training_note(study: Study, done: Sequence[Trial]) -> str:
    """Says for how many steps each variant's runs were trained, which need not be equal."""
    parts = []
    for name, settings in study_grid(study).items():
        runs = [
            (last_status(one.folder), one.config) for one in done if one.combination == settings
        ]
        steps = [steps_done(config, games=s.games, rows=s.rows) for s, config in runs]
        parts += [f"{name}, {' and '.join(f'{count:,}' for count in steps)}"] * bool(steps)
    unit = steps_unit(done[0].config)
    return f"The runs were trained for these numbers of {unit}: {'; '.join(parts)}."


def estimate(metric: StudyMetric, summaries: Mapping[int | None, Summary]) -> Estimate:
    """Combines the summaries of some training seeds. A baseline's one summary has the key None.

    Results vary with the training seed and with the episodes drawn. So Student's margin over the
    seeds and the margin over the episodes are added in quadrature. The second is not divided among
    the seeds, since they all play the same episodes.
    """
    from scipy.special import stdtrit

    names = metric.name, f"{metric.name}_low", f"{metric.name}_high"
    table = np.array([[*map(summary.get, names)] for summary in summaries.values()], float)
    means, (mean, low, high) = table[:, 0], table.mean(axis=0)
    if (count := len(means)) > 1:
        margin = stdtrit(count - 1, 0.975) * means.std(ddof=1) / math.sqrt(count)
        low, high = mean - math.hypot(margin, mean - low), mean + math.hypot(margin, high - mean)
    mean, low, high = (
        None if math.isnan(x) else float(x) for x in np.clip([mean, low, high], *metric.bounds)
    )
    by_seed = zip(summaries, means.tolist(), strict=True)
    return Estimate(
        mean, low, high, {s: x for s, x in by_seed if s is not None and math.isfinite(x)}
    )

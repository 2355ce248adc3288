"""Writes the results of `volley study` as Markdown tables, as CSV, and as a figure."""

import csv
import io
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from volley.plugin import Study, StudyAxis, StudyMetric
from volley.runners.study import Estimate, StudyRow

# The colours are Okabe and Ito's, and the markers tell the variants apart in grey too.
_STYLES = (("#555555", "x"), ("#E69F00", "s"), ("#0072B2", "o"), ("#009E73", "^"), ("#CC79A7", "D"))


def study_files(study: Study, rows: Sequence[StudyRow], episodes: int) -> dict[str, bytes]:
    """Returns the content of each file, by its suffix."""
    tables = [headline_table(study, rows, episodes)]
    tables += [
        f"## By {axis.label}\n\n{_table(study, rows, axis, _plotted(study))}" for axis in study.axes
    ]
    files = {"md": "\n".join(tables).encode(), "csv": _as_csv(study, rows, episodes).encode()}
    figure = _figure(study, rows)
    for suffix in "png", "pdf":
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # Publishers refuse Type 3 fonts.
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=130)
        files[suffix] = file.getvalue()
    return files


def headline_table(study: Study, rows: Sequence[StudyRow], episodes: int) -> str:
    """Returns the results in the condition of training, as Markdown."""
    condition = ", ".join(f"{axis.name} = {axis.default:g}" for axis in study.axes)
    parts = (
        f"{study.title}\nMeans and 95% intervals, in {episodes:,} episodes for each seed, "
        f"with {condition}.\n",
        _table(study, rows, None, _plotted(study)),
        _table(study, rows, None, [metric for metric in study.metrics if metric.detail]),
        "".join(f"- {note}\n" for note in study.notes),
    )
    return "\n".join(parts)


def _plotted(study: Study) -> list[StudyMetric]:
    return [metric for metric in study.metrics if not metric.detail]


def _along(study: Study, rows: Sequence[StudyRow], axis: StudyAxis | None) -> list[StudyRow]:
    """Returns the rows in which no other axis is changed, in the order of this one."""
    others = [other for other in study.axes if other != axis]
    found = [row for row in rows if all(row.condition[a.name] == a.default for a in others)]
    return sorted(found, key=lambda row: row.condition[axis.name]) if axis else found


def _table(
    study: Study, rows: Sequence[StudyRow], axis: StudyAxis | None, metrics: Sequence[StudyMetric]
) -> str:
    axes = [axis] if axis else []
    lines = [[*(a.label for a in axes), "variant", "seeds", *(m.label for m in metrics)]]
    for row in _along(study, rows, axis):
        labels = [*(f"{row.condition[a.name]:g}" for a in axes), row.variant, str(row.seeds or "")]
        lines.append(labels + [_cell(m, row.metrics[m.name]) for m in metrics])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def _cell(metric: StudyMetric, found: Estimate) -> str:
    mean, low, high = (
        "" if x is None else f"{x * metric.scale:,.{metric.decimals}f}"
        for x in (found.mean, found.low, found.high)
    )
    return f"{mean} ({low} to {high})" if low else mean


def _as_csv(study: Study, rows: Sequence[StudyRow], episodes: int) -> str:
    """Returns a line for each variant, condition and metric, with a column for each seed."""
    seeds = sorted({s for row in rows for found in row.metrics.values() for s in found.by_seed})
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    keys = ["variant", *(axis.name for axis in study.axes), "metric"]
    writer.writerow([*keys, "mean", "low", "high", "episodes", *(f"seed_{s}" for s in seeds)])
    for row in rows:
        for name, found in row.metrics.items():
            numbers = found.mean, found.low, found.high, episodes, *map(found.by_seed.get, seeds)
            cells = ("" if x is None else f"{x:.8g}" for x in numbers)
            writer.writerow(
                [row.variant, *(f"{x:g}" for x in row.condition.values()), name, *cells]
            )
    return text.getvalue()


def _figure(study: Study, rows: Sequence[StudyRow]) -> Figure:
    """Returns a figure with a row for each metric and a column for each axis."""
    shape = len(_plotted(study)), len(study.axes)
    figure = Figure(figsize=(0.5 + 3.3 * shape[1], 0.8 + 2.3 * shape[0]), layout="constrained")
    panels = figure.subplots(*shape, sharex="col", sharey="row", squeeze=False)
    for line, metric in zip(panels, _plotted(study), strict=True):
        for panel, axis in zip(line, study.axes, strict=True):
            _draw(panel, study, _along(study, rows, axis), axis, metric)
            panel.set(xlabel=axis.label, ylabel=metric.label)
            panel.label_outer()
    handles, labels = panels[0, 0].get_legend_handles_labels()
    key = "Means, with 95% intervals. The dotted line marks the condition of training."
    title = f"{study.title}\n{key}"
    figure.legend(
        handles, labels, title=title, loc="outside upper center", ncols=len(labels), frameon=False
    )
    return figure


def _draw(
    panel: Axes, study: Study, rows: Sequence[StudyRow], axis: StudyAxis, metric: StudyMetric
) -> None:
    for index, variant in enumerate(study.variants):
        if not (own := [row for row in rows if row.variant == variant.name]):
            continue
        x, found = [row.condition[axis.name] for row in own], [r.metrics[metric.name] for r in own]
        mean, low, high = np.array([(e.mean, e.low, e.high) for e in found], float).T * metric.scale
        colour, marker = _STYLES[index % len(_STYLES)]
        # Where the axis does not apply, markers would suggest separate measurements.
        style = "--" if axis.name in variant.ignores else f"{marker}-"
        panel.plot(x, mean, style, color=colour, markersize=4, label=variant.name)
        panel.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    panel.axvline(axis.default, color="black", linestyle=":", linewidth=0.8)
    panel.grid(alpha=0.3)

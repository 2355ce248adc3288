"""Draws curves with matplotlib, with a panel for each metric."""

import io
import math
from collections.abc import Callable, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from volley.plot.curves import Axis, Curve
from volley.plot.fonts import fonts_for

_AXIS_LABELS = {"env_steps": "env steps", "minutes": "training time (minutes)"}
_FEW_POINTS = 30  # A curve with fewer gets markers, without which a lone point would not show.
_USUAL_COLOURS = 10
_SAME_END = 0.98  # Seeds of one step budget end within this share of each other.


def draw(curves: Sequence[Curve], axis: Axis, suffix: str, warn: Callable[[str], None]) -> bytes:
    """Returns the figure as a `png` or a `pdf`. `warn` is given any warning about fonts."""
    metrics = list(dict.fromkeys(curve.metric for curve in curves))
    seeds = {c.name: max(len(o.seeds) for o in curves if o.name == c.name) for c in curves}
    colours = dict(zip(seeds, _colours(len(seeds)), strict=True))
    columns = math.ceil(math.sqrt(len(metrics)))
    rows = math.ceil(len(metrics) / columns)
    with (
        fonts_for([*metrics, *seeds], warn) as drawable,
        matplotlib.rc_context({"pdf.fonttype": 42}),
    ):
        size = 3 + 4.5 * columns, 1 + 3.2 * rows + 0.22 * len(seeds)
        figure = Figure(figsize=size, layout="constrained")
        for number, metric in enumerate(metrics, 1):
            panel = figure.add_subplot(rows, columns, number)
            panel.set(xlabel=_AXIS_LABELS.get(axis, axis), ylabel=drawable(metric))
            for curve in curves:
                if curve.metric == metric:
                    _draw_curve(panel, curve, colours[curve.name])
            for ruler in (panel.xaxis, panel.yaxis):
                ruler.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
            panel.locator_params(axis="x", nbins=6)
            panel.grid(alpha=0.3)
        handles = [Line2D([], [], color=colour) for colour in colours.values()]
        labels = [name + f" (mean and range of {n} runs)" * (n > 1) for name, n in seeds.items()]
        figure.legend(handles, map(drawable, labels), loc="outside upper center", frameon=False)
        file = io.BytesIO()
        figure.savefig(file, format=suffix, dpi=130, bbox_inches="tight")
    return file.getvalue()


def _colours(count: int) -> list[str]:
    """Returns so many different colours. The usual ones would repeat in a large sweep."""
    if count <= _USUAL_COLOURS:
        return [f"C{index}" for index in range(count)]
    return [to_hex(matplotlib.colormaps["turbo"](index / (count - 1))) for index in range(count)]


def _draw_curve(panel: Axes, curve: Curve, colour: str) -> None:
    panel.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.18, linewidth=0)
    if len(curve.seeds) > 1:
        # Where some seeds are missing the mean jumps, which must not look like learning.
        first_end = min(seed.x[-1] for seed in curve.seeds)
        shown = (curve.x <= first_end) | (first_end < _SAME_END * curve.x[-1])
        panel.plot(curve.x[shown], curve.mean[shown], color=colour, linestyle="--", linewidth=0.9)
    complete = np.where(curve.runs == len(curve.seeds), curve.mean, np.nan)
    panel.plot(curve.x, complete, color=colour, marker="." if len(curve.x) < _FEW_POINTS else "")
    if len(curve.seeds) == len(curve.rated_versions) == 1:
        panel.annotate(
            f"version {curve.last_rated_versions[0]}: {curve.mean[-1]:.0f}",
            (curve.x[-1], curve.mean[-1]),
            xytext=(0, 5),
            textcoords="offset points",
            color=colour,
            horizontalalignment="right",
        )

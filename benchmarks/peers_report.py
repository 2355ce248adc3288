"""Turns the curves that `peers.py` saved into two Markdown tables and a picture."""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Literal

from matplotlib.figure import Figure
from peers_tasks import TASKS

Clock = Literal["wall from launch", "wall after start-up", "CPU after start-up"]
CLOCKS: tuple[Clock, ...] = ("wall from launch", "wall after start-up", "CPU after start-up")
LEGEND = """\
Each cell is the median of the seeds, with their range. A time is when the curve, interpolated
between snapshots, first reaches the score. Beside Volley's is its share of the fastest baseline's.
The score of tictactoe is the share of games not lost, and every other is a greedy return."""


@dataclass(frozen=True)
class Curve:
    """Holds one run's snapshots, of which the first is untrained. Seconds count from the launch."""

    task: str
    side: str
    seed: int
    wall: list[float]
    cpu: list[float]
    scores: list[float]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n")

    def seconds(self, clock: Clock) -> list[float]:
        times = self.cpu if clock == "CPU after start-up" else self.wall
        return times if clock == "wall from launch" else [time - times[0] for time in times]

    def seconds_to(self, goal: float, clock: Clock) -> float:
        """Returns when the curve first reaches `goal`, or infinity if it never does."""
        times, scores = self.seconds(clock), self.scores
        if (i := next((i for i, score in enumerate(scores) if score >= goal), None)) is None:
            return math.inf
        overshoot = (scores[i] - goal) / (scores[i] - scores[i - 1]) if i else 0
        return times[i] - overshoot * (times[i] - times[i - 1])


Sides = dict[str, list[Curve]]


def cell(values: list[float], digits: int = 1) -> str:
    middle, low, high = (
        "never" if value == math.inf else f"{value:.{digits}f}"
        for value in (median(values), min(values), max(values))
    )
    return middle if low == high else f"{middle} ({low} to {high})"


def final_rows(name: str, sides: Sides) -> Iterator[list[str]]:
    for side, curves in sides.items():
        finals = [curve.scores[-1] for curve in curves]
        seconds = [cell([curve.wall[i] for curve in curves]) for i in (0, -1)]
        digits = 3 if max(map(abs, finals)) < 10 else 1
        yield [name, side, str(len(curves)), *seconds, cell(finals, digits)]


def goal_rows(name: str, sides: Sides) -> Iterator[list[str]]:
    """Times the sides to the task's goal, and to the best baseline's median final score."""
    task = TASKS[name]
    baselines = [side for side in sides if side in task.baselines]
    goals = {} if task.goal is None else {f"{task.goal:g}": task.goal}
    if baselines:
        final = max(median(curve.scores[-1] for curve in sides[side]) for side in baselines)
        goals[f"{final:.4g}, the baseline's last"] = final
    for label, goal in goals.items():
        rows = {side: [name, label, side] for side in sides}
        for clock in CLOCKS:
            times = {side: [c.seconds_to(goal, clock) for c in sides[side]] for side in sides}
            fastest = min((median(times[side]) for side in baselines), default=math.inf)
            for side, row in rows.items():
                ours = median(times[side])
                compared = side not in baselines and ours < math.inf and 0 < fastest < math.inf
                row.append(cell(times[side]) + (f", **{ours / fastest:.2f}**" if compared else ""))
        yield from rows.values()


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def draw(results: dict[str, Sides], path: Path) -> None:
    figure = Figure((11, 3 * len(results)), layout="constrained")
    grid = figure.subplots(len(results), 2, sharey="row", squeeze=False)
    for (name, sides), pair in zip(results.items(), grid, strict=True):
        for axes, clock in zip(pair, (CLOCKS[0], CLOCKS[2]), strict=True):
            for colour, (side, curves) in enumerate(sides.items()):
                for curve in curves:
                    label = side if curve is curves[0] else None
                    axes.plot(curve.seconds(clock), curve.scores, f"C{colour}", lw=1, label=label)
            if (goal := TASKS[name].goal) is not None:
                axes.axhline(goal, color="grey", linestyle=":")
            axes.set(title=name, xlabel=f"seconds, {clock}", xlim=(0, None))
        pair[0].set_ylabel("score")
        pair[0].legend()
    figure.savefig(path, dpi=120)


def report(folder: Path, names: list[str]) -> None:
    results: dict[str, Sides] = {}
    for name in names:
        for side in (*TASKS[name].volleys, *TASKS[name].baselines):
            if files := sorted(folder.glob(f"{name}_{side}_*.json")):
                curves = [Curve(**json.loads(file.read_text())) for file in files]
                results.setdefault(name, {})[side] = curves
    if not results:
        sys.exit(f"{folder} has no results for these tasks. Use `run` first.")
    header = ["task", "side", "seeds", "start-up (s)", "wall from launch (s)", "last score"]
    print_table(header, [row for item in results.items() for row in final_rows(*item)])
    header = ["task", "score to reach", "side", *(f"{clock} (s)" for clock in CLOCKS)]
    print_table(header, [row for item in results.items() for row in goal_rows(*item)])
    print(LEGEND)
    draw(results, folder / "curves.png")

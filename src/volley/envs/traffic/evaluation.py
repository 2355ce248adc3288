"""What `volley eval` adds for vehicles: the baseline, and the results on worse channels."""

import io
from collections.abc import Sequence
from dataclasses import asdict

from matplotlib.figure import Figure

from volley.envs.catalog import Env
from volley.envs.episodes import Driver, Episodes, play
from volley.envs.traffic.baseline import MOST_COLLISIONS, fastest_safe, straight_on
from volley.plugin import Evaluation

_MEASURES = {
    "collision_rate": "episodes with a collision (share)",
    "arrival_rate": "vehicles that arrive (share)",
    "travel_time": "travel time (s)",
    "jerk": "jerk (m/s³)",
}
_SWEEPS = {
    "loss": ("packet loss (share)", (0, 0.2, 0.4, 0.6, 0.8, 1)),
    "delay_ms": ("delay (ms)", (0, 100, 200, 300, 400, 500)),
}
_SUMO_SIDE_EPISODES = 40  # for all but the policy and the baseline, since SUMO is slow

Figures = dict[str, float | None]


def compare(env: Env, driver: Driver, seeds: Sequence[int], played: Episodes) -> Evaluation:
    manner, ruled = fastest_safe(env, seeds)
    some = seeds[:_SUMO_SIDE_EPISODES] if env.name == "sumo" else seeds
    drivers = {
        "baseline": _figures(ruled),
        "constant_speed": _figures(play(env, straight_on, some)),
    }
    sweeps = {
        name: [
            {name: value} | _figures(play(env.with_arguments({name: value}), driver, some))
            for value in values
        ]
        for name, (_, values) in _SWEEPS.items()
    }
    gained = ruled.measures["travel_time"] - played.measures["travel_time"]
    saved = Episodes({"time_saved": gained}).figures()
    figures = {f"{who}_{name}": x for who, own in drivers.items() for name, x in own.items()}
    more = {"baseline": asdict(manner), "sweeps": sweeps, "sweep_episodes": len(some)}
    text = _table({"policy": _figures(played)} | drivers) + _verdict(saved, drivers["baseline"])
    picture = _plot(sweeps, drivers["baseline"], f"{env.name}, {len(some):,} episodes a point")
    return Evaluation(figures | saved | more, text, {"channel.png": picture})


def _figures(played: Episodes) -> Figures:
    return Episodes({name: played.measures[name] for name in (*_MEASURES, "red_lights")}).figures()


def _table(drivers: dict[str, Figures]) -> str:
    lines = ["", " " * 14 + "".join(f"{name:>16}" for name in _MEASURES)]
    for who, own in drivers.items():
        cells = (f"{'-' if own[name] is None else f'{own[name]:.3f}':>16}" for name in _MEASURES)
        lines.append(f"{who.replace('_', ' '):14}" + "".join(cells))
    return "\n".join(lines)


def _verdict(saved: Figures, baseline: Figures) -> str:
    mean, low, high = saved.values()
    interval = "" if low is None else f" (95% interval {low:.2f} to {high:.2f})"
    text = f"\nAgainst the baseline, the policy saves {mean:.2f} seconds a vehicle{interval}."
    if (baseline["collision_rate"] or 0) > MOST_COLLISIONS:
        text += f"\nNo setting of the baseline kept its collision_rate at {MOST_COLLISIONS}."
    return text


def _plot(sweeps: dict[str, list[Figures]], baseline: Figures, title: str) -> bytes:
    figure = Figure(figsize=(13, 6), layout="constrained")
    rows = figure.subplots(len(sweeps), len(_MEASURES), sharey="col")
    for row, (name, points) in zip(rows, sweeps.items(), strict=True):
        for axes, (measure, label) in zip(row, _MEASURES.items(), strict=True):
            x, y = ([point[key] for point in points] for key in (name, measure))
            axes.plot(x, y, "o-", label="policy, with its 95% interval")
            low, high = ([point[measure + end] for point in points] for end in ("_low", "_high"))
            if None not in low:
                axes.fill_between(x, low, high, alpha=0.2)
            if baseline[measure] is not None:
                axes.axhline(baseline[measure], color="C1", ls="--", label="baseline, no radio")
            axes.set(xlabel=_SWEEPS[name][0], ylabel=label)
            axes.grid(alpha=0.3)
    figure.suptitle(title)
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=90)
    return file.getvalue()

"""Adds to `volley eval` for vehicles: a baseline, the kinds of crash, and sweeps over the radio."""

import io
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from matplotlib.figure import Figure

from volley.envs.catalog import EnvConfig
from volley.envs.episodes import BatchPolicy, Episodes, run_episodes
from volley.envs.traffic.baseline import MAX_COLLISION_RATE, constant_speed, fastest_safe_driver
from volley.envs.traffic.settings import CRASH_METRICS, settings_of
from volley.envs.vector import Arguments
from volley.plugin import Array, Evaluation

_METRICS = {
    "collision_rate": "episodes with a collision (share)",
    "arrival_rate": "vehicles that arrive (share)",
    "travel_time": "travel time (s)",
    "jerk": "jerk (m/s³)",
}
_SWEEPS = {
    "loss": ("packet loss (share)", (0, 0.2, 0.4, 0.6, 0.8, 1)),
    "delay_ms": ("delay (ms)", (0, 100, 200, 300, 400, 500)),
}
_SUMO_SWEEP_EPISODES = 40  # for all but the policy and the baseline, since SUMO is slow

Summary = dict[str, float | None]


def compare(
    env: EnvConfig, policy: BatchPolicy, seeds: Sequence[int], results: Episodes
) -> Evaluation:
    """Runs the baseline on the seeds that gave the policy's `results`, and sweeps the channel."""
    if "shield_rate" not in results.metrics:  # A run of an earlier release keeps its fewer metrics.
        env = env.with_arguments({"risk_features": False}).for_run(None)
        results = run_episodes(env, policy, seeds)
    driver, ruled = fastest_safe_driver(env, seeds)
    some = seeds[:_SUMO_SWEEP_EPISODES] if env.name == "sumo" else seeds
    bare, shielded = env.with_arguments({"shield": False}), settings_of(env).shield
    played = {"unshielded": run_episodes(bare, policy, seeds)} if shielded else {}
    played |= {"baseline": ruled}
    played |= {"shielded_baseline": run_episodes(env, driver, seeds)} if shielded else {}
    played |= {"constant_speed": run_episodes(bare, constant_speed, some)}
    rivals = {who: _summarise(episodes) for who, episodes in played.items()}
    own, baseline = _summarise(results), rivals["baseline"]

    def point(change: Arguments) -> Summary:
        return {**change, **_summarise(run_episodes(env.with_arguments(change), policy, some))}

    sweeps = {name: [point({name: x}) for x in values] for name, (_, values) in _SWEEPS.items()}
    saved = Episodes(time_saved(results, ruled)).summary()
    metrics = {f"{who}_{name}": x for who, summary in rivals.items() for name, x in summary.items()}
    details = {"baseline": asdict(driver), "sweeps": sweeps, "sweep_episodes": len(some)}
    drivers = {"policy": own} | rivals
    text = _table(drivers) + _crash_table(drivers) + _verdict(saved, baseline)
    if shielded:
        text += f"\nThe shield changed {own['shield_rate'] or 0:.1%} of the policy's actions."
    plot = _plot(sweeps, baseline, f"{env.name}, {len(some):,} episodes a point")
    return Evaluation(own | metrics | saved | details, text, {"channel.png": plot})


def time_saved(own: Episodes, other: Episodes) -> dict[str, Array]:
    """Returns how many seconds less than the other a driver takes, episode by episode.

    A vehicle that does not arrive counts with the time limit. So `arrived_time_saved` has only the
    episodes in which all vehicles of both drivers arrive, and is NaN in the others.
    """
    saved = other.metrics["travel_time"] - own.metrics["travel_time"]
    arrived = np.minimum(own.metrics["arrival_rate"], other.metrics["arrival_rate"]) == 1
    return {"time_saved": saved, "arrived_time_saved": np.where(arrived, saved, np.nan)}


def _summarise(results: Episodes) -> Summary:
    names = *_METRICS, "red_lights", "throughput", "shield_rate", *CRASH_METRICS.values()
    return Episodes({name: results.metrics[name] for name in names}).summary()


def _table(summaries: dict[str, Summary]) -> str:
    lines = ["", " " * 17 + "".join(f"{name:>16}" for name in _METRICS)]
    for label, summary in summaries.items():
        cells = ("-" if summary[name] is None else f"{summary[name]:.3f}" for name in _METRICS)
        lines.append(f"{label.replace('_', ' '):17}" + "".join(cell.rjust(16) for cell in cells))
    return "\n".join(lines)


def _crash_table(summaries: dict[str, Summary]) -> str:
    """Returns the share of each driver's episodes with each kind of crash that has occurred."""
    rows = {kind: [one[name] for one in summaries.values()] for kind, name in CRASH_METRICS.items()}
    labels = "".join(label.replace("_", " ").rjust(18) for label in summaries)
    lines = [
        f"{kind.replace('_', ' '):15}" + "".join(f"{share:18.3f}" for share in shares)
        for kind, shares in rows.items()
        if any(shares)
    ]
    return "\n".join(["\n", f"{'kind of crash':15}{labels}", *lines, ""]) if lines else ""


def _verdict(saved: Summary, baseline: Summary) -> str:
    """Says how much time the policy saves, and warns if no baseline was safe."""

    def seconds(name: str) -> str:
        mean, low, high = (saved[name + end] for end in ("", "_low", "_high"))
        interval = "" if low is None else f" (95% interval {low:.2f} to {high:.2f})"
        return f"{mean:.2f} seconds a vehicle{interval}"

    text = f"\nAgainst the baseline, the policy saves {seconds('time_saved')}."
    if saved["arrived_time_saved"] is not None:
        text += f"\nWhere all vehicles of both arrive, it saves {seconds('arrived_time_saved')}."
    if (baseline["collision_rate"] or 0) > MAX_COLLISION_RATE:
        text += f"\nNo setting of the baseline kept its collision_rate at {MAX_COLLISION_RATE}."
    return text


def _plot(sweeps: dict[str, list[Summary]], baseline: Summary, title: str) -> bytes:
    """Returns a PNG with a row for each sweep and a column for each metric."""
    figure = Figure(figsize=(13, 6), layout="constrained")
    rows = figure.subplots(len(sweeps), len(_METRICS), sharey="col")
    for row, (name, points) in zip(rows, sweeps.items(), strict=True):
        for axes, (metric, label) in zip(row, _METRICS.items(), strict=True):
            x, y = ([point[key] for point in points] for key in (name, metric))
            axes.plot(x, y, "o-", label="policy, with its 95% interval")
            low, high = ([point[metric + end] for point in points] for end in ("_low", "_high"))
            if None not in low:
                axes.fill_between(x, low, high, alpha=0.2)
            if baseline[metric] is not None:
                axes.axhline(baseline[metric], color="C1", ls="--", label="baseline, no radio")
            axes.set(xlabel=_SWEEPS[name][0], ylabel=label)
            axes.grid(alpha=0.3)
    figure.suptitle(title)
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=90)
    return file.getvalue()

"""Runs `volley bench`, draws its conclusions, and writes its files."""

import json
import shlex
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import tomli_w

from volley import machine
from volley.bench.measurement import Point
from volley.bench.plot import draw
from volley.bench.sweep import MANY_ACTORS, NOISE, Measurements, sweep
from volley.config.device_probe import find_device
from volley.config.recipe import Recipe
from volley.config.resolve import resolve_new
from volley.config.settings import unflatten
from volley.errors import BadInput
from volley.plugin import Evaluation, RunConfig
from volley.store.output import check_output, write_outputs
from volley.telemetry.bottleneck import find_bottleneck

_NO_BASELINE = "not measured: this preset has no baseline, or needs the openspiel extra for it"

_HEADER = (
    "device actors disp. groups games batch flush |   evals/s games/s   mean  p50 ms  p99 ms busy"
    " | cores/MB by role"
)


def run_benchmark(
    recipe: Recipe, minutes: float, out: Path, *, force: bool, log: Callable[[str], None]
) -> Evaluation:
    """Measures the fleet, writes its best settings, a plot and a report, and returns the results.

    Args:
        recipe: The preset and settings to start from.
        minutes: About how long to take.
        out: The folder for the three files.
        force: Whether to replace files that Volley did not write.
        log: Shows the user one line, such as a row of the table of points.
    """
    cores = machine.cores()
    config = resolve_new(recipe, minutes=None, find_device=find_device, cores=cores).config
    if config.device == "stub" or not config.signatures():
        raise BadInput("volley bench needs a net on a real device. It measures the stub too.")
    if config.workers or config.fleet.learner_device:
        raise BadInput(
            "volley bench measures one device: cpu or cuda. CUDA_VISIBLE_DEVICES chooses the card."
        )
    settings, plot, results = (out / f"{recipe.name}-tuned.{x}" for x in ("toml", "png", "json"))
    for path in (settings, plot, results):
        check_output(path, force=force)

    log(_HEADER)
    measured = sweep(recipe, config, minutes, lambda point: log(_row(point)))
    ratios = _ratios(measured)
    limit = describe_bottleneck(measured.confirmed, int(measured.machine["cores"]), config)
    topologies = _compare_topologies(measured)
    report = {
        **ratios,
        "limit": limit,
        "topologies": topologies,
        "dispatchers_pay_from": dispatchers_pay_from(measured.stub_points),
        "settings_file": str(settings),
        "plot": str(plot),
        **asdict(measured),
    }
    files = {
        settings: _settings_file(recipe, measured.best).encode(),
        results: json.dumps(report, indent=2).encode() + b"\n",
        plot: draw(measured, log),
    }
    write_outputs(files, force=force)
    lines = [limit, topologies]
    if config.IN_ENVS:
        rate = measured.confirmed.simulations_per_second
        lines.append(f"With training on, it takes {rate:,.0f} env steps a second.")
        del ratios["peer_ratio"]
    del ratios["fraction_of_search"]  # No net is fast enough for it to matter.
    for name, r in ratios.items():
        lines.append(f"{name:22} {_NO_BASELINE if r is None else f'{r:.2f}'}")
        if name == "peer_ratio" and (turns := measured.peer_ratios):
            lines[-1] += f" (from {turns[0]:.2f} to {turns[-1]:.2f} in {len(turns)} turns)"
    lines.append(f"The plot is {plot}, and every measurement is in {results}.")
    lines.append(f"To train with the best settings: volley train {shlex.quote(str(settings))}")
    return Evaluation(report, "\n".join(lines))


def _row(p: Point) -> str:
    latencies = "".join(" " * 8 if ms is None else f"{ms:8.1f}" for ms in (p.p50_ms, p.p99_ms))
    roles = " ".join(f"{role} {cpu:.2f}/{p.rss_mb[role]:.0f}" for role, cpu in p.cpu.items())
    return (
        f"{p.device:6} {p.actors:6} {p.dispatchers:5} {p.groups:6}"
        f" {p.games or 'auto':>5} {p.batch_rows:5}"
        f" {p.flush_ms:5.1f} | {p.evaluations_per_second:9,.0f} {p.games_per_second:7.1f}"
        f" {p.mean_batch:6.0f}{latencies} {p.worker_busy:4.0%} | {roles}"
        + (" (training on)" if p.training else "")
    )


def _ratios(m: Measurements) -> dict[str, float | None]:
    """Returns the fleet's speed as a share of each baseline's."""
    stub_best = m.stub_best.evaluations_per_second
    crowded = max(p.evaluations_per_second for p in m.stub_points if p.actors == MANY_ACTORS)
    return {
        "fraction_of_bare": m.best.evaluations_per_second / m.bare,
        "peer_ratio": m.peer_ratios[len(m.peer_ratios) // 2] if m.peer_ratios else None,
        "fraction_of_search": stub_best / m.search.evaluations_per_second,
        "fraction_at_32_actors": crowded / max(crowded, stub_best),
    }


def describe_bottleneck(point: Point, cores: int, config: RunConfig) -> str:
    """Returns one sentence on what holds back a fleet that is training."""
    threads = {"actor": point.actors, "learner": config.fleet.learner_threads}
    return find_bottleneck(
        device=point.device,
        worker_busy=point.worker_busy,
        cpu=point.cpu,
        cores=cores,
        env_threads=threads if config.IN_ENVS else None,
    ).explanation


def dispatchers_pay_from(points: list[Point]) -> int | None:
    """Returns the fewest actors from which dispatchers are clearly faster at every count tried."""
    rates: dict[int, dict[bool, float]] = defaultdict(dict)
    for point in points:
        rates[point.actors][point.dispatchers > 0] = point.evaluations_per_second
    fewest = None
    for actors in sorted(rates, reverse=True):
        if rates[actors][True] <= rates[actors][False] * (1 + NOISE):
            break
        fewest = actors
    return fewest


def _compare_topologies(m: Measurements) -> str:
    """Returns sentences that compare one process, actors alone, and actors with dispatchers."""

    def fastest(actors: bool, dispatchers: bool) -> float:
        alike = (p for p in m.points if (p.actors > 0, p.dispatchers > 0) == (actors, dispatchers))
        return max((point.evaluations_per_second for point in alike), default=0)

    fewest = dispatchers_pay_from(m.stub_points)
    verdict = f"from {fewest} actors" if fewest else f"at no number of actors up to {MANY_ACTORS}"
    return (
        f"One process makes {fastest(False, False):,.0f} evaluations a second, N-to-1 makes "
        f"{fastest(True, False):,.0f}, and N-to-M-to-1 makes {fastest(True, True):,.0f}. "
        f"On the stub, dispatchers pay for themselves {verdict}."
    )


def _settings_file(recipe: Recipe, best: Point) -> str:
    """Returns the recipe that was measured, with the best fleet, as TOML for `volley train`."""
    extends = {"extends": recipe.preset.source} if recipe.preset.source else {}
    given = recipe.file.on(best.device) | recipe.flags.settings
    table = tomli_w.dumps(unflatten(extends | given | best.settings()))
    return f"# The best settings that `volley bench` found on this machine.\n{table}"

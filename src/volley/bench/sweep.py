"""Chooses which settings of the fleet `volley bench` measures, and in what order."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from volley import machine
from volley.bench.baselines import BareNet, SearchRate, measure_search, simulations_per_game
from volley.bench.measurement import (
    Point,
    Rate,
    measure,
    measure_in_turns,
    median_turn,
    with_settings,
)
from volley.config.recipe import Recipe
from volley.config.settings import Settings
from volley.config.sizing import most_gpu_actors
from volley.inference.backends.stub import StubModel
from volley.plugin import RunConfig
from volley.plugin.config import MAX_GROUPS
from volley.plugin.registry import find_algorithm

MANY_ACTORS = 32
NOISE = 0.05  # Rates that differ by less than this share are taken to be equal.

_BATCHES = {"cpu": (64, 256, 1024), "cuda": (1024, 4096, 16_384)}
_WINDOWS = 130  # A benchmark lasts about this many measuring windows, with its fleets' starts.


@dataclass(frozen=True)
class Measurements:
    """Collects everything that one benchmark measured. The fields are keys of `--json`."""

    preset: str
    machine: dict[str, str | int]
    backend: str
    bare_by_batch: dict[int, float]  # the net's evaluations a second without a fleet
    bare: float  # at the best of those, measured again beside `best`
    search: SearchRate
    peer: float | None  # `Algorithm.baseline_rate`, which is set against one CPU-second of ours
    peer_ratios: list[float]  # `best`'s rate over the peer's in each of their turns, ascending
    batch_sweep: list[Point]
    points: list[Point]  # on the real device, with training off; they include `batch_sweep`
    stub_points: list[Point]
    stub_best: Point  # the fastest with fewer than `MANY_ACTORS`, measured again beside `search`
    best: Point
    confirmed: Point  # `best` with training on


def best_point(points: list[Point]) -> Point:
    """Returns the point with the fewest processes and games, among those that tie for fastest.

    Fewer games in flight play with fresher weights, and fewer processes take less memory.
    """
    top = max(point.evaluations_per_second for point in points)
    close = [p for p in points if p.evaluations_per_second >= top * (1 - NOISE / 2)]
    return min(close, key=lambda p: (p.actors + p.dispatchers, p.games, -p.evaluations_per_second))


def sweep(
    recipe: Recipe, config: RunConfig, minutes: float, on_point: Callable[[Point], None]
) -> Measurements:
    """Searches for the fastest fleet, and measures it against its baselines.

    Args:
        recipe: The preset and settings to start from.
        config: What `recipe` resolves to on this machine.
        minutes: About how long to take.
        on_point: Is given each point as soon as it has been measured.
    """
    window, cores = 60 * minutes / _WINDOWS, machine.cores()
    batches = _BATCHES[config.device]
    widest = config.fleet.model_copy(update={"batch_rows": batches[-1]})
    net = BareNet(config.model_copy(update={"fleet": widest}))
    bare = {batch: net.rate(batch, window / 4) for batch in batches}
    stub = StubModel(next(iter(config.signatures().values())))
    game_cost: dict[str, float] = {
        config.device: simulations_per_game(config, net.evaluate),
        "stub": simulations_per_game(config, stub),
    }
    chosen: Settings = {"device": config.device, "fleet.training": False}
    chosen["fleet.actors"] = config.fleet.actors  # Otherwise a fleet on a GPU would add more.
    if config.device == "cpu":
        chosen["fleet.backend"] = net.backend  # Otherwise each point would time the backends anew.
    # On-policy, the games in flight set the size of an update, and so how well it learns.
    kept: Settings = {"fleet.games": config.fleet.games} if config.ON_POLICY else {}

    def record(result: Point) -> Point:
        games = result.simulations_per_second / game_cost[result.device]
        on_point(result := replace(result, games_per_second=games))
        return result

    def point(settings: Settings, windows: float = 1, warm_up: float = 0) -> Point:
        trial = with_settings(recipe, chosen | settings | kept)
        return record(measure(trial, windows * window, warm_up=warm_up))

    def turns(settings: Settings, baseline: Callable[[], Rate]) -> list[tuple[Point, Rate]]:
        trial = with_settings(recipe, chosen | settings | kept)
        return measure_in_turns(trial, window / 2, baseline, warm_up=window)

    def bare_and_peer() -> tuple[float, float | None]:
        peer = find_algorithm(config.algorithm).baseline_rate(config, net.weights, window / 3)
        return net.rate(max(bare, key=bare.__getitem__), window / 3), peer

    # A request is never split, and a batch cannot outgrow the rows in flight. So for the limit to
    # be what decides a batch's size, the games rise with it and are spread over many requests.
    groups, threads = min(MAX_GROUPS, 3 * config.fleet.groups), config.fleet.worker_threads
    batch_sweep = [
        point({"fleet.groups": groups, "fleet.batch_rows": n, "fleet.games": n * threads // 2})
        for n in batches
    ]
    fewer = best_point(batch_sweep).settings() | {"fleet.groups": config.fleet.groups}
    points = [*batch_sweep, point(fewer)]
    base = best_point(points)
    for change in (
        {"fleet.games": base.games // 2},
        {"fleet.games": base.games * 2},
        {"fleet.actors": base.actors * 2},
        {"fleet.dispatchers": 1, "fleet.flush_ms": 0.5},
        {"fleet.dispatchers": 1, "fleet.flush_ms": 4.0},
    ):
        points.append(point(base.settings() | change))
    if config.device == "cuda" and (most := most_gpu_actors(cores, 1)) > 2 * base.actors:
        points.append(point(base.settings() | {"fleet.actors": most}))
    settings = best_point(points).settings()
    points.append(point({"fleet.actors": 0, "fleet.dispatchers": 0, "fleet.games": base.games}))
    # The winner of many short trials was partly lucky, so both sides of a ratio are taken afresh.
    best_turns = turns(settings, bare_and_peer)
    best, (best_bare, _) = median_turn(best_turns, lambda rates: rates[0])
    best = record(best)
    peers = sorted((p.simulations_per_cpu_second() / r, r) for p, (_, r) in best_turns if r)
    # Training starts with the first finished games.
    first_games = min(best.games / best.games_per_second, 15 * window)
    confirmed = point(settings | {"fleet.training": True}, 6, warm_up=first_games)

    # Many actors take a while to start their games and touch their memory.
    on_stub = {"device": "stub", "fleet.games": 0, "fleet.batch_rows": 1024}
    stub_points = [
        point(on_stub | {"fleet.actors": n, "fleet.dispatchers": d}, warm_up=window * n / 16)
        for n in sorted({1, min(cores + 1, MANY_ACTORS - 1), 8, MANY_ACTORS})
        for d in (1 + n // 24, 0)
    ]
    top = on_stub | max(stub_points[:-2], key=lambda p: p.evaluations_per_second).settings()
    stub_turns = turns(top, lambda: measure_search(config, window / 3, cores))
    stub_best, search = median_turn(stub_turns, lambda rate: rate.evaluations_per_second)
    return Measurements(
        preset=recipe.name,
        machine=machine.describe(),
        backend=net.backend,
        bare_by_batch=bare,
        bare=best_bare,
        search=search,
        peer=peers[len(peers) // 2][1] if peers else None,
        peer_ratios=[ratio for ratio, _ in peers],
        batch_sweep=batch_sweep,
        points=points,
        stub_points=stub_points,
        stub_best=record(stub_best),
        best=best,
        confirmed=confirmed,
    )

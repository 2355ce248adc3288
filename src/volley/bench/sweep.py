"""Which points `volley bench` measures, in what order."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from statistics import fmean
from typing import TypeVar

from volley import machine, plugin
from volley.bench.alone import BareNet, SearchRate, search_alone, simulations_per_game
from volley.bench.points import Point, measure, with_settings
from volley.config.recipe import Recipe
from volley.config.schema import MOST_GROUPS, RunConfig
from volley.config.settings import Settings
from volley.nets.stub import StubModel

T = TypeVar("T")

MANY_ACTORS = 32
NOISE = 0.05  # rates closer than this are not told apart

_BATCHES = {"cpu": (64, 256, 1024), "cuda": (256, 1024, 4096)}
_WINDOWS = 110  # of measuring and of starting fleets, that make up a default benchmark


@dataclass(frozen=True)
class Measurements:
    preset: str
    machine: dict[str, str | int]
    backend: str
    bare_by_batch: dict[int, float]
    bare: float  # at the best of those, measured again beside `best`
    search: SearchRate
    peer: float | None  # simulations for each CPU-second
    batch_sweep: list[Point]
    points: list[Point]  # on the real device, with training off; they include `batch_sweep`
    stub_points: list[Point]
    stub_best: Point  # the fastest with fewer than `MANY_ACTORS`, measured again beside `search`
    best: Point
    confirmed: Point  # `best` with training on


def leanest_of_the_fastest(points: list[Point]) -> Point:
    """Fewer games in flight play with fresher weights, and fewer processes take less memory."""
    top = max(point.evaluations_per_second for point in points)
    close = [p for p in points if p.evaluations_per_second >= top * (1 - NOISE / 2)]
    return min(close, key=lambda p: (p.actors + p.dispatchers, p.games, -p.evaluations_per_second))


def _between(yardstick: Callable[[], T], point: Callable[[], Point]) -> tuple[Point, tuple[T, T]]:
    """A machine's speed drifts, so a yardstick is measured both before and after its point."""
    before, measured = yardstick(), point()
    return measured, (before, yardstick())


def sweep(
    recipe: Recipe, config: RunConfig, minutes: float, measured: Callable[[Point], None]
) -> Measurements:
    """`config` is what `recipe` comes to on this machine."""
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
    if config.device == "cpu":
        chosen["fleet.backend"] = net.backend  # so that no point runs the race again

    def point(settings: Settings, windows: float = 1, warm_up: float = 0) -> Point:
        result = measure(
            with_settings(recipe, chosen | settings), windows * window, warm_up=warm_up
        )
        games = result.simulations_per_second / game_cost[result.device]
        measured(result := replace(result, games_per_second=games))
        return result

    # A request is never split, and a batch cannot outgrow the rows in flight. So for the limit to
    # be what decides a batch's size, the games rise with it and are spread over many requests.
    many = {"fleet.groups": min(MOST_GROUPS, 3 * config.fleet.groups)}
    batch_sweep = [
        point(
            many
            | {"fleet.batch_rows": batch, "fleet.games": batch * config.fleet.worker_threads // 2}
        )
        for batch in batches
    ]
    fewer = leanest_of_the_fastest(batch_sweep).settings() | {"fleet.groups": config.fleet.groups}
    points = [*batch_sweep, point(fewer)]
    base = leanest_of_the_fastest(points)
    for change in (
        {"fleet.games": base.games // 2},
        {"fleet.actors": base.actors * 2},
        {"fleet.dispatchers": 1, "fleet.flush_ms": 0.5},
        {"fleet.dispatchers": 1, "fleet.flush_ms": 4.0},
    ):
        points.append(point(base.settings() | change))
    settings = leanest_of_the_fastest(points).settings()
    points.append(point({"fleet.actors": 0, "fleet.dispatchers": 0, "fleet.games": base.games}))
    # The winner of many short trials was partly lucky, so both sides of a ratio are taken afresh.
    best, best_bare = _between(
        lambda: net.rate(max(bare, key=bare.__getitem__), window), lambda: point(settings, 2)
    )
    # Training starts with the first finished games.
    first_games = min(best.games / best.games_per_second, 15 * window)
    confirmed = point(settings | {"fleet.training": True}, 6, warm_up=first_games)

    def on_stub(actors: int, dispatchers: int, windows: float = 1) -> Point:
        fleet = {"actors": actors, "dispatchers": dispatchers, "games": 0, "batch_rows": 1024}
        settings = {"device": "stub"} | {f"fleet.{name}": value for name, value in fleet.items()}
        # Games that start together all have wide openings to search, and new memory to touch.
        return point(settings, windows, warm_up=window * max(windows - 1, actors / 16))

    stub_points = [
        on_stub(actors, dispatchers)
        for actors in sorted({1, min(cores + 1, MANY_ACTORS - 1), 8, MANY_ACTORS})
        for dispatchers in (1 + actors // 24, 0)
    ]
    top = max(stub_points[:-2], key=lambda point: point.evaluations_per_second)
    stub_best, searches = _between(
        lambda: search_alone(config, window, cores), lambda: on_stub(top.actors, top.dispatchers, 3)
    )
    peer = plugin.part(config.algorithm, "report").peer_rate(config, net.weights, 1.5 * window)
    return Measurements(
        preset=recipe.name,
        machine=machine.describe(),
        backend=net.backend,
        bare_by_batch=bare,
        bare=fmean(best_bare),
        search=SearchRate(*map(fmean, zip(*map(astuple, searches), strict=True))),
        peer=peer,
        batch_sweep=batch_sweep,
        points=points,
        stub_points=stub_points,
        stub_best=stub_best,
        best=best,
        confirmed=confirmed,
    )

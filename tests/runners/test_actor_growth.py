"""How many actors a fleet on a GPU grows to."""

import pytest

from harness import until
from volley.bench.measurement import scratch_run
from volley.config.recipe import read_recipe
from volley.runners.actor_growth import ActorGrowth
from volley.runners.local import LocalRunner
from volley.telemetry.counters import RoleGauges
from volley.telemetry.status import Status, last_status


def final_actors(cores_to_fill_card, memory_mb=64_000):
    growth, actors = ActorGrowth(6, limit=30), 6
    for second in range(60):
        cores = min(actors, cores_to_fill_card)
        status = Status(
            evaluations_per_second=1000,
            worker_busy=cores / cores_to_fill_card,
            memory_budget_mb=memory_mb,
            roles={"actor": RoleGauges(count=actors, cores=cores, rss_mb=100 * actors)},
        )
        actors += len(growth.added(status, second))
    return actors


@pytest.mark.parametrize(("cores_to_fill_card", "actors"), [(2, 6), (10, 15), (500, 30)])
def test_actors_are_added_until_the_card_is_full(cores_to_fill_card, actors):
    assert final_actors(cores_to_fill_card) == actors


def test_actors_are_added_only_within_the_memory_budget():
    assert final_actors(500, memory_mb=1500) == 9


@pytest.mark.slow
def test_an_actor_that_the_runner_adds_joins_the_fleet(monkeypatch):
    monkeypatch.setattr("volley.runners.actor_growth._ACTOR_LOAD", 1e-6)
    recipe = read_recipe("amazons6", {"device": "stub", "fleet.actors": 1, "fleet.games": 16})
    with scratch_run(recipe) as run, LocalRunner(run) as fleet:
        fleet._growth = ActorGrowth(1, limit=2)
        until(
            lambda: (
                fleet.poll() and last_status(run.folder).roles.get("actor", RoleGauges()).count == 2
            )
        )

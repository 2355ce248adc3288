"""`volley bench`: its choice of settings, its conclusions and its files."""

import json
import re
from dataclasses import fields, replace

import pytest

from harness import config_of, volley_json
from volley.bench.baselines import SearchRate, simulations_per_game
from volley.bench.measurement import Point, measure
from volley.bench.report import describe_bottleneck, dispatchers_pay_from
from volley.bench.sweep import Measurements, best_point
from volley.config.recipe import read_recipe
from volley.inference.backends.stub import StubModel

POINT = Point("cpu", True, 1, 0, 2, 64, 256, 2, 1000, 1000, 100, 1, 2, 0.5, {}, {})


def point(rate, **changes):
    return replace(POINT, evaluations_per_second=rate, **changes)


def test_dispatchers_pay_only_from_where_they_stay_clearly_ahead():
    def verdict(*with_dispatchers):
        rates = zip((2, 8, 32), with_dispatchers, strict=True)
        points = [point(rate, actors=actors, dispatchers=1) for actors, rate in rates]
        return dispatchers_pay_from(points + [point(100, actors=n) for n in (2, 8, 32)])

    assert [verdict(80, 120, 130), verdict(120, 90, 130), verdict(80, 90, 102)] == [8, 32, None]


def test_the_best_setting_is_the_leanest_of_those_that_tie():
    points = [point(100, games=1024), point(99, games=128), point(80, games=16)]
    assert best_point(points).games == 128


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cpu": {"actor": 0.1, "gpu_worker": 1.1, "learner": 0.8}}, "The net"),
        ({"cpu": {"actor": 1.6, "gpu_worker": 0.2, "learner": 0.1}}, "The search"),
        ({"cpu": {"actor": 0.1, "gpu_worker": 0.5, "learner": 0.3}}, "Waiting"),
        ({"cpu": {"actor": 1, "gpu_worker": 1}, "device": "cuda", "worker_busy": 0.99}, "The GPU"),
    ],
)
def test_the_bottleneck_is_named(changes, cause):
    assert describe_bottleneck(replace(POINT, **changes), 2, config_of()).startswith(cause)


@pytest.mark.parametrize(
    ("cpu", "cores", "sentence"),
    [
        ({"actor": 1.0, "learner": 0.2}, 8, "The env is the limit, with 1.2 of 8 .* more --actors"),
        ({"actor": 0.2, "learner": 1.0}, 8, "Training is the limit"),
        ({"actor": 0.8, "learner": 0.2}, 1, "The env is the limit: actors take 80%"),
    ],
)
def test_the_bottleneck_of_a_run_in_envs_is_named(cpu, cores, sentence):
    assert re.match(
        sentence, describe_bottleneck(replace(POINT, cpu=cpu), cores, config_of(preset="spread"))
    )


def test_an_episode_of_simple_spread_costs_its_25_steps():
    config = config_of(preset="spread")
    assert simulations_per_game(config, StubModel(config.signatures()["policy"])) == 25


@pytest.mark.filterwarnings("error:Glyph")
def test_a_bench_replaces_its_own_results_but_not_edited_settings(command, monkeypatch, tmp_path):
    one = point(1000, cpu={"actor": 1, "gpu_worker": 1})
    stubs = [replace(one, actors=32, dispatchers=n) for n in (0, 1)]
    search = SearchRate(*(1000 for _ in fields(SearchRate)))
    ratios = {"bare": 900, "search": search, "peer": 50, "peer_ratios": [8, 10, 30]}
    points = {"batch_sweep": [one], "points": [one], "stub_points": stubs}
    best = dict.fromkeys(("stub_best", "best", "confirmed"), one)
    found = Measurements("实验", {"cores": 2}, "", {64: 900}, **ratios, **points, **best)
    monkeypatch.setattr("volley.bench.report.sweep", lambda *arguments: found)
    line = "bench", "amazons6", "--device", "cpu", "--out", tmp_path / "new"
    code, printed, _ = command(*line)
    assert code == 0 and "10.00 (from 8.00 to 30.00 in 3 turns)" in printed
    assert "fraction_of_search" not in printed
    assert json.loads((tmp_path / "new/amazons6-tuned.json").read_text())["bare"] == 900
    assert (tmp_path / "new/amazons6-tuned.png").read_bytes().startswith(b"\x89PNG")
    assert command(*line)[0] == 0
    (tmp_path / "new/amazons6-tuned.toml").write_text("seed = 1")
    assert [command(*line)[0], command(*line, "--force")[0]] == [2, 0]


def test_a_point_is_measured_on_real_processes():
    recipe = read_recipe("amazons6", {"device": "stub", "fleet.actors": 2, "fleet.dispatchers": 1})
    measured = measure(recipe, 1)
    assert (
        measured.cpu.keys()
        == measured.rss_mb.keys()
        == {"actor", "dispatcher", "gpu_worker", "learner"}
    )
    assert measured.evaluations_per_second > 0 and measured.mean_batch > 1
    assert 0 < measured.p50_ms <= measured.p99_ms


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_bench_reports_its_ratios_and_writes_settings_that_train(tmp_path, train):
    report = volley_json(
        "bench", "amazons6", "--device", "cpu", "--minutes", 0.5, "--out", tmp_path
    )
    for ratio in ("fraction_of_bare", "peer_ratio", "fraction_of_search", "fraction_at_32_actors"):
        assert report[ratio] > 0
    assert len(report["peer_ratios"]) == 5
    assert report["confirmed"]["training"] and not report["best"]["training"]
    assert (tmp_path / "amazons6-tuned.png").read_bytes().startswith(b"\x89PNG")
    fleet = train(source=report["settings_file"])
    fleet.status_when(lambda status: status.games > 0)
    assert fleet.run.config().fleet.batch_rows == report["best"]["batch_rows"]

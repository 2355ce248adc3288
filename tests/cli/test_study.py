"""`volley study`: its checks, its report, and a real study that trains only what is missing."""

import csv
import json
import os
import re
import signal
from pathlib import Path

import pytest
from PIL import Image

from volley.algorithms.mappo.learner import MappoLearner
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.config.recipe import read_recipe
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import run_episodes
from volley.envs.traffic.baseline import fastest_safe_driver
from volley.store.weights import WeightStore
from volley.store.weights_file import pack_weights
from volley.telemetry.status import Status
from volley.training.open_run import open_run

SMALL = {"device": "cpu", "fleet.actors": 0, "net.width": 8, "env.arguments.seconds": 9}
FLAGS = ["junction", "--episodes=3", "--run=all", *(f"--set={k}={v}" for k, v in SMALL.items())]
VARIANTS = {
    "no radio": {"loss": 1, "message_bytes": 0},
    "state messages": {"message_bytes": 0},
    "learned messages": {"message_bytes": 2},
}


@pytest.fixture(autouse=True)
def own_process(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("volley.machine.limit_cores", lambda _: None)


def finished_run(variant, seed):
    """Makes a run with random weights, which seems to have had all its time."""
    own = {f"env.arguments.{name}": value for name, value in VARIANTS[variant].items()}
    folder = Path("all", ",".join(f"{key}={value}" for key, value in own.items()), f"seed-{seed}")
    run = open_run(read_recipe("junction", SMALL | own | {"seed": seed}), folder)
    os.close(run.lock)
    weights = MappoLearner(run.config).weights()
    weights["policy"]["heads.weight"] *= 50
    WeightStore(run.folder).put(1, pack_weights(weights))
    (run.folder / "status.json").write_text(Status(seconds=1e6).model_dump_json())
    return run.folder


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["spread"], "spread has no study.*volley sweep"),
        (["merge", "--set=env.arguments.loss=1"], "no variant would have a radio"),
        (["merge", "--set=schedules.env.loss=[[0, 0.5]]"], "schedules.env.loss would override"),
        (["merge", "--episodes=1"], "--episodes"),
    ],
)
def test_a_study_that_makes_no_sense_starts_nothing(command, tmp_path, flags, message):
    code, _, stderr = command("study", *flags, "--device=cpu")
    assert code == 2 and re.search(message, stderr), stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_each_figure_is_that_of_its_run_in_its_condition(volley):
    runs = {(name, seed): finished_run(name, seed) for name in VARIANTS for seed in (1, 2)}
    report = volley("study", *FLAGS, "--seeds=1,2", "--json")
    with Path("all/study.csv").open() as file:
        lines = {tuple(line.values())[:5]: line for line in csv.DictReader(file)}

    def jerk(variant, seed, **changed):
        preset = {"shield": True, "leader_braking": 6}
        arguments = preset | {"seconds": 9} | changed | VARIANTS[variant]
        env, policy = EnvConfig(name="junction", arguments=arguments), runs[variant, seed]
        return run_episodes(env, TrainedPolicy.load(policy, 1), range(3)).summary()["jerk"]

    for variant in VARIANTS:
        for condition in (0.75, 100, 0.1), (1, 100, 0.1), (0.75, 500, 0.1), (0.75, 100, 0.6):
            line = lines[variant, *map(str, condition), "jerk"]
            changed = dict(zip(("connected", "delay_ms", "loss"), condition, strict=True))
            expected = [jerk(variant, seed, **changed) for seed in (1, 2)]
            found = [float(line[key]) for key in ("seed_1", "seed_2", "mean")]
            assert found == pytest.approx([*expected, sum(expected) / 2], rel=1e-5)
    env = EnvConfig(name="junction", arguments={"seconds": 9, "connected": 0.25})
    baseline = fastest_safe_driver(env, range(3))[1].summary()["travel_time"]
    line = lines["baseline", "0.25", "100", "0.1", "travel_time"]
    assert (float(line["mean"]), line["seed_1"]) == (pytest.approx(baseline), "")
    deaf, hearing = (lines[v, "0.75", "100", "0.1", "travel_time"] for v in list(VARIANTS)[:2])
    saved = lines["state messages", "0.75", "100", "0.1", "radio_time_saved"]["seed_2"]
    assert float(saved) == pytest.approx(float(deaf["seed_2"]) - float(hearing["seed_2"]), abs=1e-5)
    bare = EnvConfig(name="junction", arguments={"seconds": 9})
    crashes = run_episodes(bare, TrainedPolicy.load(runs["state messages", 1], 1), range(3))
    line = lines["state messages", "0.75", "100", "0.1", "unshielded_collision_rate"]
    assert float(line["seed_1"]) == pytest.approx(crashes.summary()["collision_rate"])
    assert float(lines["baseline with shield", "1", "100", "0.1", "shield_rate"]["mean"]) > 0
    assert re.search("with the shield(?s:.*)seconds = 9", Path("all/study.md").read_text())
    first = report["rows"][1]
    cell = "{mean:,.2f} ({low:,.2f} to {high:,.2f})".format(**first["metrics"]["jerk"])
    assert re.search(rf"\| no radio +\| 2 .*{re.escape(cell)}", Path("all/study.md").read_text())
    assert Image.open("all/study.png").format == "PNG"
    assert Path("all/study.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_a_study_trains_what_is_missing_and_keeps_an_edited_table(command):
    kept = [finished_run(name, 1) for name in ("no radio", "state messages")]
    flags = *FLAGS, "--seeds=1", "--steps=2000", "--json"
    for run in kept:
        (run / "status.json").write_text(Status(rows=10**6).model_dump_json())
    code, printed, stderr = command("study", *flags)
    assert code == 0 and "1 of 3 runs are still to be trained" in stderr, stderr
    assert [row["variant"] for row in json.loads(printed)["rows"][:4]] == ["baseline", *VARIANTS]
    Path("all/study.md").write_text("my notes")
    code, _, stderr = command("study", *flags)
    assert code == 2 and "--force" in stderr and Path("all/study.md").read_text() == "my notes"

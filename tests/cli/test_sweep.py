"""`volley sweep`: its checks, its report, and real runs that fail, stop and resume."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness import running, until
from side_effect_envs import model_folder
from volley.config.recipe import read_recipe
from volley.store.metric_lines import encode_line
from volley.store.run import RunFolder
from volley.telemetry.launch import read_launch
from volley.telemetry.status import Status, last_status
from volley.training.open_run import open_run

STUB = ["amazons6", "--device=stub", "--actors=0", "--seeds=1,2"]


@pytest.fixture(autouse=True)
def own_process(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("volley.machine.limit_cores", lambda _: None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--vary=fleet.games=4,-1"], "With fleet.games=-1: .* is not allowed"),
        (["--vary=fleet.gams=4"], "Did you mean fleet.games"),
        (["--vary=fleet.games"], "write it as KEY=a,b"),
        (["--vary=fleet.flush_ms=0.1,1e-1"], "same value twice"),
        (["--vary=seed=1,2"], "with --seeds"),
        (["--vary=fleet.games=4,8", "--set=fleet.games=2"], "another flag sets fleet.games"),
    ],
)
def test_one_bad_combination_starts_nothing(command, tmp_path, flags, message):
    code, _, stderr = command("sweep", *STUB, *flags)
    assert code == 2 and re.search(message, stderr), stderr
    assert not any(tmp_path.iterdir())


def test_runs_that_are_done_are_reported_with_intervals_and_only_for_their_settings(
    command, tmp_path
):
    for seed, value in (1, 10), (2, 12):
        settings = {"device": "stub", "fleet.actors": 0, "fleet.games": 4, "seed": seed}
        run = open_run(
            read_recipe("amazons6", settings), tmp_path / f"all/fleet.games=4/seed-{seed}"
        )
        os.close(run.lock)
        (run.folder / "status.json").write_text(Status(games=50).model_dump_json())
        lines = {"games": 25, "score": 0}, {"games": 50, "score": value}
        (run.folder / "metrics.jsonl").write_bytes(b"".join(map(encode_line, lines)))
    flags = *STUB, "--vary=fleet.games=4", "--steps=50", "--run=all", "--metric=score"
    code, table, stderr = command("sweep", *flags)
    # The standard error is 1, and Student's t with one degree of freedom is 12.706.
    assert code == 0 and re.search(r"4 +11 +-1\.706 to 23\.71 +2", table), stderr + table
    assert "score,fleet.games=4,50,2,11," in (tmp_path / "all/sweep.csv").read_text()
    code, _, stderr = command("sweep", *flags, "--set=search.simulations=9")
    assert code == 2 and "was trained with search.simulations" in stderr


@pytest.mark.slow
def test_a_failed_run_is_reported_and_the_others_go_on(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    env = "env.name=side_effect_envs:Wanderer", f"env.arguments.model={model_folder(tmp_path, 7)}"
    flags = "--vary=env.arguments.fail_after=9,0", "--seeds=1", "--steps=2000", "--parallel=1"
    flags += "--actors=0", "--device=cpu", *(f"--set={each}" for each in env)
    code, printed, _ = command("sweep", "custom", *flags, "--json")
    failed, done = json.loads(printed)["rows"]
    assert (code, failed["mean"], failed["runs"][0]["state"]) == (1, None, "failed")
    assert "the simulator broke" in failed["runs"][0]["error"]
    assert (done["settings"], done["mean"]) == ({"env.arguments.fail_after": 0}, 7)


@pytest.mark.slow
def test_ctrl_c_saves_and_ends_every_run_and_the_sweep_resumes(launch, volley, tmp_path):
    flags = *STUB, "--vary=fleet.games=4,8", "--run=all"
    sweep = launch("sweep", *flags, "--steps=1000000")
    first = RunFolder(tmp_path / "all/fleet.games=4/seed-1")
    owner = until(lambda: last_status(first).games and read_launch(first)).owner
    sweep.process.send_signal(signal.SIGINT)
    assert sweep.exit_code() == 130, sweep.log.read_text()
    assert not running(owner.pid) and not last_status(first).services
    saved = last_status(first).games
    rows = volley("sweep", *flags, "--steps", saved + 1, "--json")["rows"]
    assert [row["seeds"] for row in rows] == [2, 2]
    assert saved < last_status(first).games <= saved + 4

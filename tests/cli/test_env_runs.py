"""The commands that every run has, on runs in envs."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness import COMMAND, PATIENCE, until
from user_envs import untrained_run
from volley.store.run import RunFolder
from volley.telemetry.status import read_status

ROOT = Path(__file__).parents[2]
SMALL = ["--device", "cpu", "--set", "ppo.batch_steps=64", "--set", "fleet.games=2"]
COUNTER = ["custom", *SMALL, "--set", "env.name=user_envs:Counter"]


@pytest.fixture(autouse=True)
def own_signals(monkeypatch):
    """`volley train` in this process must leave pytest's handlers alone."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)


def test_seeds_train_in_turn_resume_and_make_one_curve_of_return(command, tmp_path, monkeypatch):
    monkeypatch.setattr("volley.runners.session._VIEW_SECONDS", 0.05)

    def train(seeds):
        flags = "--run", tmp_path / "all", "--actors", 0, "--steps", 200, "--json"
        code, stdout, stderr = command("train", *COUNTER, "--seeds", seeds, *flags)
        assert code == 0, stderr
        return json.loads(stdout)["runs"]

    [first] = train("4")
    assert first["rows"] >= 200
    again, second = train("4,7")
    assert again == first
    assert RunFolder(tmp_path / "all/seed-7").config().seed == 7
    assert second["statistics"]["return"] == pytest.approx(3)

    assert command("plot", tmp_path / "all", "--out", tmp_path / "plot.png")[0] == 0
    rows = list(csv.DictReader((tmp_path / "plot.csv").read_text().splitlines()))
    assert {(row["metric"], row["curve"]) for row in rows} == {("return", f"{tmp_path}/all/seed-*")}
    assert float(rows[-1]["env_steps"]) == max(
        r["statistics"]["env_steps"] for r in (first, second)
    )

    shown = command("status", tmp_path / "all")[1]
    for row in f"episodes +{second['games']:,}", f"env steps +{second['rows']:,}", r"return +3\b":
        assert re.search(f"^{row}", shown, re.M), shown


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seeds", "1-3"], "such as 1,2,3"),
        (["--seeds", "1,2", "--seed", 3], "either --seed or --seeds"),
        ([], "env.name must be given"),
    ],
)
def test_bad_seeds_or_no_env_make_no_folder(command, tmp_path, flags, message):
    code, _, stderr = command("train", "custom", "--run", tmp_path / "all", *flags)
    assert (code, message in stderr) == (2, True), stderr
    assert not (tmp_path / "all").exists()


def test_an_env_that_raises_in_one_process_leaves_the_run_saved(command, tmp_path):
    faulty = "--set", "env.arguments.fault=raise"
    code, stdout, stderr = command("train", *COUNTER, *faulty, "--run", tmp_path, "--actors", 0)
    assert (code, stdout) == (2, "")
    assert "raised KeyError: 'lost'" in stderr.splitlines()[-1]
    assert any((tmp_path / "checkpoints").iterdir())
    assert not read_status(RunFolder(tmp_path)).live


def test_commands_for_board_games_refuse_a_run_in_an_env(command, tmp_path):
    run = untrained_run(tmp_path / "run", "simple_spread")
    (record := tmp_path / "game.txt").write_text("d1-d7/g7")
    for arguments in (
        ["match", f"{run}:10", "greedy"],
        ["bot", f"{run}:10"],
        ["games", run],
        ["analyze", record, "--player", f"{run}:10"],
    ):
        assert command(*arguments) == (2, "", f"{run} did not learn a board game.\n")
    code, _, stderr = command("export", run, "--format", "botzone", "--out", tmp_path / "bot.cpp")
    assert (code, "only as onnx" in stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "message"),
    [("observation", "for 'agent', the observation holds NaN"), ("breakpoint", "Add --actors 0")],
)
def test_a_fault_in_an_actors_env_ends_the_fleet_with_one_message(launch, tmp_path, fault, message):
    faulty = "--set", f"env.arguments.fault={fault}"
    fleet = launch("train", *COUNTER, *faulty, "--run", tmp_path / "run")
    assert fleet.exit_code() == 2
    assert message in fleet.log.read_text().splitlines()[-1]
    assert "Traceback" not in fleet.log.read_text()


@pytest.mark.slow
def test_a_breakpoint_has_the_terminal_to_itself_in_one_process(tmp_path):
    flags = ["--set", "env.arguments.fault=breakpoint", "--run", tmp_path, "--actors", "0"]
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "TERM": "xterm"}
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shown = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            shown.extend(os.read(ours, 1 << 16))
        return text in shown

    process = subprocess.Popen([*COMMAND, "train", *COUNTER, *flags], env=env, **terminal)
    try:
        until(lambda: shows(b"(Pdb) "))
        os.write(ours, b"p 1000 + self.steps\n")
        until(lambda: shows(b"1002"))
        assert b"\x1b[?25l" not in shown  # which hides the cursor
        os.write(ours, b"q\n")
        until(lambda: shows(b"stopped from its debugger"))
        assert process.wait(PATIENCE) == 1
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)

"""`volley train` from outside: starting, watching, stopping and resuming."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import free_address, running, until, volley, volley_json
from volley.store.checkpoints import load_checkpoint
from volley.store.metrics import read_metrics


def playing(status):
    return status.games > 0 and status.evaluations > 0


@pytest.mark.parametrize("dispatchers", [0, 2])
def test_a_fleet_is_separate_processes_and_plays_games(train, dispatchers):
    fleet = train("--actors", 2, "--dispatchers", dispatchers)
    fleet.status_when(lambda status: playing(status) and status.worker_version > 2)
    status = volley_json("status", fleet.run)
    roles = Counter(service["role"] for service in status["services"])
    assert roles == Counter(learner=1, gpu_worker=1, actor=2, dispatcher=dispatchers)
    assert status["games"] > 0 and status["train_steps"] == 0 and status["weights_version"] > 2
    for service in status["services"]:
        assert "libtorch" not in Path(f"/proc/{service['pid']}/maps").read_text()
    assert "mean batch" in volley("status", fleet.run).stdout

    second = volley("train", "amazons6", "--run", fleet.run)
    assert second.returncode == 2 and "in use" in second.stderr


@pytest.mark.parametrize(
    "how", ["Ctrl-C", pytest.param("SIGTERM", marks=pytest.mark.slow), "volley stop"]
)
def test_stopping_saves_ends_every_process_and_the_same_command_resumes(train, how):
    fleet = train("--dispatchers", 1)
    fleet.status_when(playing)
    pids = fleet.pids()
    if how == "volley stop":
        assert volley("stop", fleet.run).returncode == 0
    else:
        fleet.process.send_signal(signal.SIGINT if how == "Ctrl-C" else signal.SIGTERM)
    assert fleet.exit_code() == 0
    assert not any(map(running, pids))
    assert "To resume: volley train amazons6" in fleet.log.read_text()
    stopped = volley_json("status", fleet.run)
    assert stopped["services"] == [] and not stopped["live"]
    assert load_checkpoint(fleet.run / "checkpoints")[1].seconds == stopped["seconds"] > 0
    assert list(read_metrics(fleet.run / "metrics.jsonl"))[-1]["games"] == stopped["games"]

    resumed = train("--dispatchers", 1, "--set", "search.simulations=5")
    assert resumed.status_when(lambda status: True).games >= stopped["games"]
    status = resumed.status_when(lambda status: status.games > stopped["games"])
    assert status.weights_version > stopped["weights_version"]
    assert status.seconds > stopped["seconds"]
    assert "search.simulations changes from" in (fleet.run / "logs/run.log").read_text()


def test_a_second_ctrl_c_leaves_at_once_with_the_checkpoint_whole(train):
    fleet = train("--set", "store.checkpoint_seconds=0.05")
    fleet.status_when(playing)
    pids = fleet.pids()
    # The learner's next save blocks for ever, opening a pipe that nobody reads.
    (learner,) = fleet.pids("learner")
    os.kill(learner, signal.SIGSTOP)
    newest = max(int(path.name[:8]) for path in (fleet.run / "checkpoints").iterdir())
    os.mkfifo(fleet.run / "checkpoints" / f"{newest + 5:08}.safetensors.partial")
    os.kill(learner, signal.SIGCONT)
    until((fleet.run / "checkpoints" / f"{newest + 4:08}.safetensors").exists)
    (actor,) = fleet.pids("actor")
    fleet.process.send_signal(signal.SIGINT)
    until(lambda: not running(actor))
    fleet.process.send_signal(signal.SIGINT)
    assert fleet.exit_code() == 130
    assert not any(map(running, pids))
    assert load_checkpoint(fleet.run / "checkpoints")[1].seconds > 0


def test_no_service_outlives_a_killed_runner(train):
    fleet = train("--dispatchers", 1)
    fleet.status_when(playing)
    pids = fleet.pids()
    fleet.process.kill()
    until(lambda: not any(map(running, pids)))
    assert load_checkpoint(fleet.run / "checkpoints")


def test_minutes_end_a_run_which_then_prints_its_status_and_plain_lines(tmp_path):
    flags = "--device", "stub", "--minutes", 0.15, "--set=fleet.games=2", "--json"
    done = volley("train", "amazons10", *flags, "--set=search.simulations=2", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["run"] == "runs/amazons10"
    assert "games (stub)" in done.stderr and "\x1b" not in done.stderr


@pytest.mark.parametrize("how", [["train"], ["train", "--actors=0"], ["learner", "--bind"]])
def test_a_start_that_does_no_work_exits_with_1(tmp_path, how):
    flags = *how[1:], *([free_address()] if "--bind" in how else []), "--minutes", 0.001
    done = volley(how[0], "amazons6", "--device", "stub", *flags, cwd=tmp_path)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "runs/amazons6 did no work" in done.stderr.splitlines()[-1]


@pytest.mark.slow
def test_a_run_that_has_had_its_rounds_has_nothing_left_to_do_and_exits_with_0(tmp_path):
    for actors in 0, 0, 1:
        done = volley("train", "psro-rps", "--set=loop.rounds=1", "--actors", actors, cwd=tmp_path)
        assert done.returncode == 0 and "has had its 1 rounds" in done.stderr


@pytest.fixture
def echo(tmp_path):
    (tmp_path / "echo.toml").write_text('algorithm = "plugins.echo:Echo"')
    return tmp_path / "echo.toml"


def test_another_algorithm_gets_directives_and_jobs_from_the_same_services(train, echo):
    fleet = train("--device", "cpu", source=echo)
    status = fleet.status_when(lambda status: status.statistics == {"stage": 3, "squares": 14})
    assert sorted(service.role for service in status.services) == ["actor", "learner"]


def test_a_run_that_is_stopped_while_its_actor_keeps_crashing_exits_with_that_error(train, echo):
    fleet = train("--device", "cpu", "--set", "crash=true", source=echo)
    until(lambda: "actor-0 ended with code 1" in fleet.log.read_text())
    fleet.process.terminate()
    assert fleet.exit_code() == 1
    assert "this actor was asked to crash" in fleet.log.read_text().partition("did no work")[2]


def test_a_service_that_dies_at_every_start_ends_the_run_with_its_error(train, echo):
    fleet = train("--device", "cpu", "--set", "crash=true", source=echo)
    assert fleet.exit_code() == 1
    assert "this actor was asked to crash" in fleet.log.read_text()

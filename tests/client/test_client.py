"""A program's client, against a real learner that stops, crashes and is rolled back."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import volley
from harness import free_address, until, volley_json
from online_runs import EXAMPLES, RED, Loop
from volley.config.recipe import read_recipe
from volley.training.open_run import open_run
from volley.training.trainer import Trainer
from volley.wire.keys import Key

ORDER = {"zone": "docks", "kilograms": 2}
FORKING_PROGRAM = f"""
import os, sys, volley

client = volley.connect(sys.argv[1])
before = client.act({ORDER})
if not (child := os.fork()):
    client.reward(before, 1)
client.reward(decision := client.act({ORDER}), 1)
os.write(1, "".join(client.act({ORDER}).action for _ in range(30)).encode() + b" ")
client.close(60)
if child:
    assert os.waitpid(child, 0)[1] == 0 and "torch" not in sys.modules
"""
WAITING_PROGRAM = f"""
import sys, volley

client = volley.connect(sys.argv[1], cache=sys.argv[2])
for _ in range(20):
    client.reward(client.act({ORDER}), 7)
sys.stdin.read()
"""


def teach(client, courier):
    for _ in range(100):
        decision = client.act(ORDER)
        client.reward(decision, decision.action == courier)
    until(lambda: not client.status().unsent)
    return client.status().version


def test_with_the_learner_stopped_a_client_acts_from_the_folder_and_its_queue_is_bounded(tmp_path):
    Loop(tmp_path / "run").trainer.finish()
    with volley.connect(tmp_path / "run", queue_mb=0.01) as client:
        assert {client.act(RED).action for _ in range(200)} == {"brake", "coast", "go"}
        status = client.status()
    assert (status.connected, status.version, status.unsent) == (False, 1, True)
    assert 100 < status.dropped < 200
    with pytest.raises(volley.BadInput, match="closed"):
        client.act(RED)


def test_a_client_that_cannot_start_says_why(tmp_path):
    with pytest.raises(volley.Failure, match="holds no run"):
        volley.connect(tmp_path / "nothing", timeout=0.1)
    with pytest.raises(volley.BadInput, match="mappo, which plays by itself"):
        volley.connect(EXAMPLES.parent / "tests/store/format1/mappo")


@pytest.mark.slow
def test_threads_and_forks_share_a_run_that_survives_a_crash_and_a_rollback(launch, tmp_path):
    run = tmp_path / "run"
    waits = "--set", "online.reward_seconds=600"
    training = launch("train", EXAMPLES / "dispatch.toml", "--run", run, *waits)
    with volley.connect(run) as client:
        program = [sys.executable, "-c", FORKING_PROGRAM, run]
        assert len(set(subprocess.check_output(program).split())) == 2
        status = training.status_when(lambda s: s.statistics.get("pending_decisions") == 60)
        assert status.rows == 63 and status.statistics["return"] == 1
        assert {process.role for process in status.services} == {"learner", "actor"}

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda _: teach(client, "Cho"), range(4)))
        training.status_when(lambda status: status.rows == 463)

        early = client.act(ORDER)
        until(lambda: not client.status().unsent)
        os.kill(training.pids("learner")[0], signal.SIGKILL)
        until(lambda: not client.status().connected)
        client.reward(early, 1)
        until(lambda: client.status().connected and not client.status().unsent)
        volley_json("tag", f"{run}@1", "first")
        until(lambda: teach(client, "Cho") > 1)
        training.status_when(lambda status: status.statistics["pending_decisions"] == 60)

        volley_json("pause", run)
        assert volley_json("rollback", f"{run}@first")["live_version"] == 1
        until(lambda: client.status().version == 1)
        assert {client.act(ORDER).version for _ in range(50)} == {1}


@pytest.mark.slow
def test_a_program_restarts_while_its_learner_is_down_and_loses_nothing(launch, tmp_path):
    run, address, key = tmp_path / "run", free_address(), tmp_path / "fleet.key"
    arguments = "train", EXAMPLES / "dispatch.toml", "--run", run, "--bind", address, "--key", key
    Key.read_or_make(key)
    Key.read_or_make(other_key := tmp_path / "other.key")
    training = launch(*arguments)
    with volley.connect(address, key=key) as client:
        with pytest.raises(volley.BadInput, match="another key"):
            volley.connect(address, key=other_key, cache=tmp_path / "other")
        training.process.terminate()
        assert training.exit_code() == 0
        until(lambda: not client.status().connected)
        earlier = client.act(ORDER).id

    assert volley_json("rollback", f"{run}@1")["live_version"] == 1
    with volley.connect(address, key=key) as client:
        assert client.act(ORDER).version == 1 and not client.status().connected
        client.reward(earlier, 7)
        training = launch(*arguments)
        assert training.status_when(lambda status: status.statistics.get("return") == 7).rows == 2


@pytest.mark.slow
def test_a_program_that_is_killed_while_its_learner_is_down_loses_nothing_older(launch, tmp_path):
    run, cache = tmp_path / "run", tmp_path / "cache"
    opened = open_run(read_recipe(str(EXAMPLES / "dispatch.toml"), {}), run)
    os.close(opened.lock)
    Trainer(opened.folder, opened.config).finish()
    program = [sys.executable, "-c", WAITING_PROGRAM, run, cache]
    with subprocess.Popen(program, stdin=subprocess.PIPE) as process:
        try:
            until(lambda: any(cache.glob("*/*.unsent")))
        finally:
            process.kill()

    with volley.connect(run, cache=cache) as client:
        (saved,) = cache.glob("*/*.unsent")
        size = saved.stat().st_size
        client.reward(client.act(ORDER), 7)
        until(lambda: saved.stat().st_size > size)
        assert client.status().unsent
        training = launch("train", EXAMPLES / "dispatch.toml", "--run", run)
        until(lambda: not client.status().unsent)
        client.reward(client.act(ORDER), 7)
    status = training.status_when(lambda s: s.rows == 22 and "return" in s.statistics)
    assert status.statistics["return"] == 7 and not any(cache.glob("*/*.unsent"))


@pytest.mark.slow
def test_the_example_starts_from_its_log_and_delivers_on_time(launch, tmp_path):
    example, log = [sys.executable, EXAMPLES / "dispatch_service.py"], tmp_path / "log.csv"
    subprocess.run([*example, "--write-log", log], check=True)
    launch("train", EXAMPLES / "dispatch.toml", "--run", tmp_path / "run", "--from", log)
    printed = subprocess.check_output([*example, tmp_path / "run", "--seconds", "3"], text=True)
    assert int(printed.partition("%")[0]) > 65  # A random courier is on time in 46%.

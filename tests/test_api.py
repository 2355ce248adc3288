"""`volley.train` and `volley.load_player`, and the examples of `docs/python.md`."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import volley
from harness import PATIENCE, running, until
from sample_games import move_texts, sgf, untrained_run
from volley.api import _toml
from volley.config.recipe import parse_assignments
from volley.store.checkpoints import load_checkpoint
from volley.store.run import RunFolder
from volley.telemetry.launch import read_launch
from volley.telemetry.status import read_status

DOCS = Path(__file__).parent.parent / "docs"
STUB = {"device": "stub", "fleet": {"actors": 1, "games": 16}}


def status_when(run, condition):
    return until(lambda: read_launch(run) and condition(s := read_status(run)) and s)


@pytest.fixture
def script(tmp_path):
    """Starts a script that has no main guard, as a shell would: in a group of its own."""
    started = []

    def start(text):
        (tmp_path / "script.py").write_text(text)
        with (tmp_path / "output.txt").open("w") as output:
            options = {"cwd": tmp_path, "stdout": output, "stderr": output, "process_group": 0}
            started.append(subprocess.Popen([sys.executable, "script.py"], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_importing_volley_loads_no_library():
    program = "import sys, volley; print(*{'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""


def test_the_manuals_examples_run(script, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.S)
    process = script("\n".join([*examples, "import sys; assert 'torch' not in sys.modules"]))
    # As `volley stop` would, rather than wait out the example's minutes.
    run = RunFolder(tmp_path / "runs/first")
    status_when(run, lambda status: status.games > 0)
    os.kill(read_launch(run).owner.pid, signal.SIGTERM)
    code, output = process.wait(PATIENCE), (tmp_path / "output.txt").read_text()
    assert code == 0, output
    assert f"{read_status(run).games} games" in output
    assert re.search(r"^White wins after \d+ moves|^Black wins after \d+ moves", output, re.M)


def test_training_from_a_thread_returns_the_status_and_leaves_nothing_behind(tmp_path, capsys):
    run, overrides = RunFolder(tmp_path / "-a run"), STUB | {"seed": np.int64(7)}
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    before = psutil.Process().children(recursive=True)
    with ThreadPoolExecutor() as pool:
        training = pool.submit(volley.train, "amazons6", run=run.path, overrides=overrides)
        live = status_when(run, lambda status: status.games > 0)
        os.kill(read_launch(run).owner.pid, signal.SIGTERM)
        status = training.result()
    assert status["games"] >= live.games and not status["live"]
    assert (run.config().seed, run.config().fleet.games) == (7, 16)
    assert "To resume: volley train" in capsys.readouterr().err
    assert not any(running(service.pid) for service in live.services)
    assert set(psutil.Process().children(recursive=True)) <= set(before)
    assert handlers == [signal.getsignal(number) for number in signal.valid_signals()]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_caller_that_is_interrupted_or_killed_leaves_a_saved_run(script, tmp_path, number):
    process = script(f"import volley; volley.train('amazons6', run='run', overrides={STUB})")
    run = RunFolder(tmp_path / "run")
    pids = [service.pid for service in status_when(run, lambda status: status.games).services]
    pids.append(read_launch(run).owner.pid)
    os.killpg(process.pid, number)
    assert process.wait(PATIENCE) == -number
    if number == signal.SIGKILL:
        until(lambda: not any(map(running, pids)))
    assert not any(map(running, pids))
    assert load_checkpoint(run / "checkpoints")[1].seconds > 0


def test_bad_input_to_train_raises_the_commands_message(tmp_path):
    with pytest.raises(volley.BadInput, match=r"Did you mean search\.simulations\?$"):
        volley.train("amazons6", run=tmp_path / "run", overrides={"search.simulatons": 4})
    assert not (tmp_path / "run").exists()


def test_in_a_notebook_progress_is_plain_and_a_halt_raises_its_cause(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter's kernel does
    monkeypatch.setenv("TERM", "xterm-color")
    no_room = {"limits.free_disk_mb": 10**9}
    with pytest.raises(volley.Failure, match=r"^The run is saved and stopped, because .*$"):
        volley.train("amazons6", run=tmp_path / "run", overrides=STUB | no_room)
    stderr = capsys.readouterr().err
    assert "The dashboard is at" in stderr and "\x1b" not in stderr


def test_a_player_takes_moves_a_record_or_a_position(tmp_path):
    player = volley.load_player(untrained_run(tmp_path / "run").path, budget=8)
    start = ".B..B./B....B/....../....../W....W/.W..W. W"
    assert player.evaluate() == player.evaluate("") == player.evaluate(start)
    assert player.evaluate(move_texts(6)[:3]) == player.evaluate(" ".join(move_texts(6)[:3]))
    assert player.evaluate([player.move()]).side == "black"
    assert player.move(sgf(6)) is None and player.evaluate(sgf(6)).win_chance == 0
    for game, cause in [(["oops"], "not a move"), (["a5-a4/a3"], "Move 1"), (sgf(8), "not 8")]:
        with pytest.raises(volley.BadInput, match=cause):
            player.move(game)


def test_a_player_that_cannot_be_loaded_says_why(tmp_path):
    run = untrained_run(tmp_path / "run")
    cases = [(tmp_path, 8, "not a Volley run"), (f"{run}@2", 8, "no version 2"), (run, 0, "budget")]
    for name, budget, cause in cases:
        with pytest.raises(volley.BadInput, match=cause):
            volley.load_player(str(name), budget)


def test_an_override_may_be_a_list_of_tables():
    tasks = [{"arguments": {"g": np.float32(0.5), "a.b": [True, 'say "é"']}}, {}]
    assert parse_assignments([f"tasks={_toml(tasks)}"]) == {"tasks": tasks}

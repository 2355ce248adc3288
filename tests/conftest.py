import json
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from harness import Launched
from volley.cli.main import main

# A shell's background job starts with Ctrl-C ignored, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def user_state(tmp_path_factory):
    """Keeps what Volley remembers for a user out of the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_real_gpu():
    """Makes the tests the same on a machine with a card, which `make test-gpu` checks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


@pytest.fixture
def launch(tmp_path):
    """Starts `volley ARGUMENTS...`, and ends it after the test. Its run is `tmp_path / "run"`."""
    started = []

    def start(*arguments, folder=tmp_path / "run"):
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        started.append(Launched(arguments, folder, tmp_path / f"output-{len(started)}.txt", env))
        return started[-1]

    yield start
    for launched in started:
        launched.process.terminate()
    for launched in started:
        launched.exit_code()


@pytest.fixture
def train(launch, tmp_path):
    """Starts a small fleet, on the stub unless the arguments name another device."""

    def start(*arguments, source="amazons6", folder=tmp_path / "run"):
        small = ["--device", "stub", "--actors", 1, "--set", "fleet.games=16"]
        quick = ["--set", "store.publish_seconds=0.2"]
        return launch("train", source, "--run", folder, *small, *quick, *arguments, folder=folder)

    return start


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `volley ARGUMENTS...` in this process, and returns the exit code, stdout and stderr."""
    monkeypatch.setattr("os.environ", os.environ.copy())
    monkeypatch.setattr("gc.freeze", lambda: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["volley", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def volley(command):
    """Runs a `command` that must succeed, and returns its stdout, parsed if it is JSON."""

    def run(*arguments):
        code, printed, errors = command(*arguments)
        assert code == 0, errors
        return json.loads(printed) if "--json" in arguments else printed

    return run

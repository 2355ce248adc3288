"""These policies skip the static check. They reach only for what the test itself has made."""

import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest

from harness import until
from psro_runs import CODE_CALLER, kuhn
from volley.algorithms.psro.matches import ERROR, play
from volley.algorithms.psro.policy_loader import PolicyLoader
from volley.algorithms.psro.sandbox import isolation


def against_caller(kind, *lines):
    """Plays four hands in which the policy first runs `lines`. Returns the outcome and error."""
    source = "import os, sys\ndef act(obs):\n" + "".join(f"    {line}\n" for line in lines)
    source += "    return 'call'\n"
    config, rng = kuhn(sandbox__kind=kind, sandbox__seconds=0.3), np.random.default_rng(0)
    with PolicyLoader(config, rng) as loader:
        players = loader.player(0, source), loader.player(0, CODE_CALLER)
        outcome = play(loader.game, 0, *players, np.arange(4), rng)
    return outcome, loader.error_of(source)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("while True: pass", "CPU time"),
        ("hoard = bytes(300 << 20)", "MemoryError"),
        ("os.fork()", "PermissionError"),
        ("open({file!r}).read()", "PermissionError"),
        ("open({file!r}, 'w')", "PermissionError"),
        (
            "libc = sys.modules['ctypes'].CDLL(None); "
            "assert libc.connect(libc.socket(2, 1, 0), {address!r}, 16) == 0",
            "AssertionError",
        ),
        ("while True: os.write(1, bytes(4096))", "wrote too much"),
        ("os.write(1, b'[]\\n')", "other than its answers"),
        ("os._exit(0)", "crashed"),
    ],
    ids=["spin", "hoard", "fork", "read", "write", "connect", "flood", "lie", "exit"],
)
def test_a_policy_that_misbehaves_is_stopped_and_loses(kind, tmp_path, line, error):
    (file := tmp_path / "secret").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1].to_bytes(2)
        address = b"\2\0" + port + socket.inet_aton("127.0.0.1") + bytes(8)
        outcome, found = against_caller(kind, line.format(file=str(file), address=address))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert error in found
    assert outcome.payoffs.tolist() == [[-2, 2]] * 4
    assert outcome.faults.tolist() == [[ERROR, 0]] * 4
    assert file.read_text() == "mine"


def test_the_isolation_holds_without_the_runners_own_limits(kind, tmp_path, monkeypatch):
    *start, runner, memory = isolation._runner_args(kuhn().sandbox)
    bare = runner.replace("confine(int(sys.argv[1]))", "pass")
    monkeypatch.setattr(isolation, "_runner_args", lambda settings: [*start, bare, memory])
    (file := tmp_path / "secret").write_text("mine")
    assert "FileNotFoundError" in against_caller(kind, f"open({str(file)!r})")[1]
    assert "Read-only" in against_caller(kind, "open('/made-by-a-test', 'w')")[1]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import _socket; _socket.socket().connect({listener.getsockname()})"
        assert "ConnectionRefusedError" in against_caller(kind, connect)[1]


def test_a_policy_that_stops_its_own_timer_is_ended_by_the_host(kind, monkeypatch):
    monkeypatch.setattr("volley.algorithms.psro.sandbox.player._GRACE_SECONDS", -2.0)
    _, error = against_caller(kind, "sys.modules['signal'].setitimer(2, 0)", "while True: pass")
    assert "did not answer in time" in error


def test_the_kernel_ends_a_policy_that_has_had_all_its_cpu_time(kind, monkeypatch):
    *start, runner, memory = isolation._runner_args(kuhn().sandbox)
    brief = runner.replace("LIFE_SECONDS = 600", "LIFE_SECONDS = 1")
    monkeypatch.setattr(isolation, "_runner_args", lambda settings: [*start, brief, memory])
    _, error = against_caller(kind, "sys.modules['signal'].setitimer(2, 0)", "while True: pass")
    assert "CPU time" in error


def test_a_policy_has_no_environment_and_may_print(kind, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    outcome, error = against_caller(
        kind,
        "print('hello')",
        "assert not os.environ",
        "assert 'sk-test' not in str(sys.modules['posix'].environ)",
    )
    assert (error, outcome.faults.any()) == ("", False)


def runners(memory_mb):
    """The processes of sandboxes with that limit, which no other test uses."""
    every = psutil.process_iter(["cmdline"])
    return [each for each in every if (each.info["cmdline"] or [""])[-1] == str(memory_mb << 20)]


def test_a_spinning_policy_does_not_outlive_a_killed_actor(kind):
    script = f"""
from volley.algorithms.psro.config import SandboxConfig
from volley.algorithms.psro.sandbox.pool import start
process = start(SandboxConfig(kind={kind!r}, memory_mb=251))
source = "import os\\nos.write(1, b'spinning\\\\n')\\nwhile True: pass"
request = dict(source=source, seed=0, step_fields=None, spare=300, seconds=0, trace=False)
request["rows"] = [(0, dict(), None)]
print(process.ask(request, seconds=60, max_bytes=99).decode(), flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as actor:
        assert actor.stdout.readline() == b"spinning\n"
        assert runners(251)
        actor.kill()
    until(lambda: not runners(251))

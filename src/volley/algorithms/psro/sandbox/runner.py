"""Runs inside a sandbox, where it reads a line of JSON at a time and answers with one.

It is passed to the interpreter as text, so it can import only the standard library. The host trusts
nothing that it says.
"""

import ctypes
import json
import os
import random
import resource
import signal
import struct
import sys
from collections import namedtuple
from typing import Any

# Once it is confined, no module can be read. These are the allowed ones and those that they load.
_MODULES = ("collections", "copy", "functools", "heapq", "itertools", "math", "statistics")

# For each CPU architecture, this gives its id in seccomp and the only system calls that are left:
# read, write, mmap, mprotect, munmap, brk, mremap, madvise, rt_sigaction, rt_sigprocmask,
# rt_sigreturn, setitimer, futex, clock_gettime, getrandom, exit and exit_group.
_SYSCALLS = {
    "x86_64": (0xC000003E, "0 1 9 10 11 12 25 28 13 14 15 38 202 228 318 60 231"),
    "aarch64": (0xC00000B7, "63 64 222 226 215 214 216 233 134 135 139 103 98 113 278 93 94"),
}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOT_PERMITTED = 0x7FFF0000, 0x00050001
_NO_NEW_PRIVILEGES, _SECCOMP, _FILTER = 38, 22, 2
_FILE = "<policy>"
LIFE_SECONDS = 600  # A limit on CPU time. Unlike the timer, a policy cannot lift it.


class Observation(dict[str, Any]):
    """A policy's `obs`, whose fields are both keys and attributes."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.__dict__.update(fields)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"obs has no field {name!r}")


class _NullWriter:
    def write(self, text: str) -> None: ...

    def flush(self) -> None: ...


def confine(memory_bytes: int) -> None:
    """Limits this process's resources, and denies it new files, sockets and processes for good.

    That takes a seccomp filter, since the limit on processes does not bind root.
    """
    for module in _MODULES:
        __import__(module)
    os.environ.clear()
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    resource.setrlimit(resource.RLIMIT_CPU, (LIFE_SECONDS, LIFE_SECONDS))
    for limit in (resource.RLIMIT_NPROC, resource.RLIMIT_FSIZE, resource.RLIMIT_CORE):
        resource.setrlimit(limit, (0, 0))
    machine, calls = _SYSCALLS[os.uname().machine]
    numbers = [int(call) for call in calls.split()]
    steps = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 0, len(numbers) + 1, machine), (_LOAD, 0, 0, 0)]
    steps += [(_JUMP_IF_EQUAL, len(numbers) - at, 0, call) for at, call in enumerate(numbers)]
    steps += [(_RETURN, 0, 0, _NOT_PERMITTED), (_RETURN, 0, 0, _ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    address = ctypes.addressof(program)
    if prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0) or prctl(_SECCOMP, _FILTER, address, 0, 0):
        raise SystemExit("This kernel refuses a seccomp filter.")


def decide(code: Any, scope: dict[str, Any], observation: Observation, trace: bool) -> list[Any]:
    """Returns the policy's choice and the line that returned it, or None and its error.

    `scope` holds the program's global variables, and is empty at the start of a match.
    """
    line = 0

    def on_event(frame: Any, event: str, _: object) -> None:
        nonlocal line
        if event == "return" and frame.f_code.co_name == "act":
            line = frame.f_lineno

    try:
        if not scope:
            scope["__name__"] = "policy"
            exec(code, scope)
        sys.setprofile(on_event if trace else None)
        choice = scope["act"](observation)
        sys.setprofile(None)
        if isinstance(choice, dict) and len(choice) <= 32:
            return [{str(key)[:80]: float(share) for key, share in choice.items()}, line]
        return [choice[:80] if isinstance(choice, str) else repr(choice)[:80], line]
    except BaseException as error:
        sys.setprofile(None)
        step = error.__traceback__
        while step:
            line = step.tb_lineno if step.tb_frame.f_code.co_filename == _FILE else line
            step = step.tb_next
        return [None, f"{f'line {line}: ' * bool(line)}{type(error).__name__}: {error}"[:300]]


def with_history(
    fields: dict[str, Any], history: list[Any], step_type: Any, action: str | None
) -> dict[str, Any]:
    """Adds the step of the last action to a match's history, and that history to the fields."""
    if action is not None:
        values = [action, *(fields[name] for name in step_type._fields[1:])]
        history.append(step_type(*(sys.intern(v) if isinstance(v, str) else v for v in values)))
    return fields | {"history": history}


def serve() -> None:
    """Answers requests until the standard input closes."""
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    confine(int(sys.argv[1]))
    sys.stdout = sys.stderr = _NullWriter()
    answer: object = "ready"
    scopes: dict[int, dict[str, Any]] = {}
    histories: dict[int, list[Any]] = {}
    while True:
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()
        if not (line := requests.readline()):
            return
        request = json.loads(line)
        spare = request["spare"]
        if "source" in request:  # A new batch of matches begins.
            code, scopes = compile(request["source"], _FILE, "exec"), {}
            names, histories = request["step_fields"], {}
            step_type = names is not None and namedtuple("Step", ["action", *names])
            random.seed(request["seed"])
        else:
            spare = min(spare, signal.setitimer(signal.ITIMER_PROF, 0)[0])
        # When this timer expires, its signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, spare + request["seconds"])
        answer = decisions = []
        for match, fields, action in request["rows"]:
            if step_type:
                fields = with_history(fields, histories.setdefault(match, []), step_type, action)
            scope = {} if match is None else scopes.setdefault(match, {})
            decisions.append(decide(code, scope, Observation(fields), request["trace"]))


if __name__ == "__main__":
    serve()

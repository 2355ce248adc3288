"""Starts `volley train --json` as a child process, for `volley.train` and `volley sweep`."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from volley.runners.child_process import ChildProcess

# Jupyter sets the first. With either, the child would redraw a table on what is not a terminal.
_TERMINAL_OVERRIDES = ("FORCE_COLOR", "TTY_COMPATIBLE")


def start_training(
    source: str, flags: Mapping[str, object], assignments: Iterable[str], **streams: Any
) -> ChildProcess:
    """Starts the child, which saves and stops if this process dies.

    Args:
        source: A preset's name, or a TOML file's path.
        flags: Each flag's value, by its name without the dashes. One that is None is left out.
        assignments: The values of `--set`.
        streams: Its `stdout` and `stderr`, as `subprocess.Popen` takes them.
    """
    command = [sys.executable, "-P", "-m", "volley.cli.child_main", "train", "--json"]
    command += [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    command += [f"--set={assignment}" for assignment in assignments]
    env = {name: value for name, value in os.environ.items() if name not in _TERMINAL_OVERRIDES}
    env["PYTHONIOENCODING"] = "utf-8"
    return ChildProcess([*command, "--", source], env=env, **streams)

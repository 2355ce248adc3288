"""Defines the functions that `import volley` offers. `docs/python.md` describes them.

Every service imports this too, so it loads the rest of Volley only when it is called.
"""

import json
import os
import subprocess
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from volley.errors import BadInput, Failure

if TYPE_CHECKING:
    from volley.client.client import Client

_ERROR_LINES = 5  # The error for a crash quotes this many of the last lines.


def train(
    preset: str | os.PathLike[str],
    *,
    run: str | os.PathLike[str] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Runs `volley train` in a child process, and returns what its `--json` prints.

    An interruption saves the run and ends its processes before it is passed on.

    Args:
        preset: A preset's name, or a TOML file's path.
        run: The run's folder, which is resumed if it exists. The default is `runs/PRESET`.
        minutes: The wall time of this call. Without it, the run goes on until it is stopped.
        steps: The env steps, or the games, at which the run ends, counted over all its starts.
        overrides: Settings, either dotted as in `{"net.blocks": 4}` or nested.

    Raises:
        BadInput: Where the command would exit with 2.
        Failure: If the run failed.
    """
    from volley.config.settings import flatten
    from volley.runners.training_child import start_training

    if isinstance(steps, float) and steps.is_integer():  # Python users write 1e6.
        steps = int(steps)
    flags = {"run": None if run is None else os.fspath(run), "minutes": minutes, "steps": steps}
    assignments = [f"{key}={_toml(value)}" for key, value in flatten(overrides or {}).items()]
    child = start_training(
        os.fspath(preset), flags, assignments, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    with child.process as process:
        try:
            last_lines = _relay_progress(process)
        except BaseException:
            process.terminate()
            try:
                _relay_progress(process)
            finally:
                process.kill()  # Only after a second interruption is there anything to kill.
                child.wait()
            raise
        printed, _ = process.communicate()
    end = child.wait()
    if end.code == BadInput.exit_code:
        raise BadInput(end.fatal_error or last_lines[-1])
    if end.code:
        crash = "\n".join([f"Training ended with code {end.code}.", *last_lines])
        raise Failure(end.fatal_error or crash)
    status: dict[str, Any] = json.loads(printed)
    return status


def load_player(
    run: str | os.PathLike[str],
    budget: int | str = 400,
    *,
    threads: int | None = None,
    device: str = "auto",
    seed: int | None = None,
) -> Any:
    """Returns a run's game player, which has `move(game)` and `evaluate(game)`.

    Args:
        run: `RUN`, `RUN@VERSION`, `RUN@TAG` or `RUN@best`.
        budget: The MCTS simulations for each sub-move, or a time for each move such as `"1s"`. A
            count runs on one thread, and always gives the same move.
        threads: With a time, the CPU threads to use. The default is one for each core, up to 16.
        device: With a time, where the net runs.
        seed: With a time, seeds the random draws that vary its play.
    """
    from volley.store.weights import find_weights

    folder, version = find_weights(os.fspath(run))
    algorithm = folder.algorithm()
    return algorithm.load_player(folder, version, budget, threads=threads, device=device, seed=seed)


def load_policy(run: str | os.PathLike[str], *, seed: int | None = None) -> Any:
    """Returns a run's policy, whose `act({agent: observation})` returns `{agent: action}`.

    Args:
        run: `RUN`, `RUN@VERSION`, `RUN@TAG` or `RUN@best`.
        seed: Seeds `act(..., greedy=False)`. By default, the policy acts greedily.
    """
    from volley.store.weights import find_weights

    folder, version = find_weights(os.fspath(run))
    return folder.algorithm().load_policy(folder, version, seed)


def connect(
    run: str | os.PathLike[str],
    *,
    key: str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | None = None,
    queue_mb: float = 64,
    timeout: float = 60,
) -> "Client":
    """Returns a client of an online run, which has `act(observation)` and `reward(decision, r)`.

    Args:
        run: The run's folder, or the `HOST:PORT` that its `--bind` names.
        key: The path of the learner's key file, if it named one.
        cache: A folder for the live weights and any unsent experience, which outlast the program.
            The default is in the user's state folder.
        queue_mb: The most memory, and the most disk, for experience that awaits the learner.
        timeout: The seconds to wait for the learner, if there are no weights to start with.

    Raises:
        BadInput: If the run takes no clients, or has another key or another release of Volley.
        Failure: If there are no weights within that time.
    """
    from volley.client.client import Client

    key_file, folder = (None if path is None else Path(path) for path in (key, cache))
    return Client(os.fspath(run), key_file, folder, queue_mb, timeout)


def _toml(value: object) -> str:
    """Formats a value for `--set`. TOML writes numbers and strings as JSON does."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(str(k))} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    # A numpy value has `tolist`, and anything else, such as a path, becomes a string.
    return json.dumps(
        value, ensure_ascii=False, default=lambda other: getattr(other, "tolist", other.__str__)()
    )


def _relay_progress(child: subprocess.Popen[bytes]) -> list[str]:
    """Shows the child's progress until it ends, and returns its last lines."""
    assert child.stderr
    lines: deque[str] = deque(maxlen=_ERROR_LINES)
    # A notebook shows what is written to `sys.stderr`, and not what a child writes there itself.
    for line in child.stderr:
        lines.append(line.decode(errors="replace").rstrip("\n"))
        with suppress(OSError):
            print(lines[-1], file=sys.stderr, flush=True)
    child.wait()
    return list(lines)

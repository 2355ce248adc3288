"""Answers a stopped run's requests, by running its learner without training.

`training/learner_requests.py` starts this module as a process, which may outlast its parent.
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from volley.errors import BadInput, Failure
from volley.runners.serial import SerialRunner
from volley.runtime.pause import set_paused
from volley.runtime.stdout import reserve_stdout
from volley.store.requests import RequestQueue
from volley.store.run import RunFolder


def _answer_requests(run: RunFolder) -> None:
    try:
        run.lock()  # It is held until this process ends.
    except BadInput:  # Another learner has started, and will answer.
        return
    set_paused(run, False)  # A run that was killed may have been paused.
    config = run.trusted_config()
    fleet = config.fleet.model_copy(update={"training": False})
    runner = SerialRunner(run, config.model_copy(update={"fleet": fleet, "step_budget": 0}))
    while RequestQueue(run).oldest():
        runner.step()
    runner.stop()


if __name__ == "__main__":
    reserve_stdout()
    try:
        with redirect_stdout(sys.stderr):  # Standard output carries only the error.
            _answer_requests(RunFolder(Path(sys.argv[1])))
    except Failure as failure:
        print(failure)
        sys.exit(failure.exit_code)

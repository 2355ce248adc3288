import subprocess
import sys

import pytest

EXIT_DURING_A_JOB = """
import time

from harness import config_of, until
from psro_runs import always
from volley.algorithms.psro import actor, jobs
from volley.algorithms.psro.games.rps import RockPaperScissors
from volley.plugin import Job

play_tables, started = RockPaperScissors.play_tables, []


def slow_engine(*arguments):
    started.append(True)
    time.sleep(1.5)  # It stands for a long call into C++ on a busy machine.
    print("returned", flush=True)
    return play_tables(*arguments)


RockPaperScissors.play_tables = slow_engine
spec = jobs.PayoffJob(side=0, own=[always('"rock"')], others=[always('"rock"')], pairs=[(0, 0)])
job = Job(id=1, kind="meet", seed=0, details=jobs.pack(spec))
for _ in range(2):
    actor.ThreadedJob(config_of({}, "psro-rps"), job).request()
until(lambda: started)
"""


@pytest.mark.slow
def test_an_exit_waits_for_the_engine_and_starts_no_other_job(pytestconfig):
    """A thread that left the engine while Python was finalising would abort the process."""
    script, tests = [sys.executable, "-c", EXIT_DURING_A_JOB], pytestconfig.rootpath / "tests"
    done = subprocess.run(script, cwd=tests, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "returned\n"), done.stderr

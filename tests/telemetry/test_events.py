"""A run's faults can be read back from its folder."""

import pytest

from volley.errors import Finished
from volley.store.logs import log_event
from volley.store.run import RunFolder
from volley.telemetry.events import read_events, record_rollback, recording_failure


@pytest.fixture
def run(tmp_path):
    (tmp_path / "run.json").touch()
    return RunFolder(tmp_path)


def test_the_error_that_ends_a_run_is_recorded_but_not_a_finish(run):
    for error in Finished("All done."), ZeroDivisionError("no\nagents"):
        with pytest.raises(type(error)), recording_failure(run):
            raise error
    [event] = read_events(run)
    assert (event.kind, event.text) == ("failure", "The run failed: ZeroDivisionError: no agents")


def test_a_crash_counts_once_whether_or_not_a_runner_saw_it(run):
    log_event(run, "New run in runs/a")
    log_event(run, "learner-0 ended with code -9: Killed")
    record_rollback(run, 20)
    log_event(run, "Resuming runs/a")
    record_rollback(run, 30)
    assert [e.kind for e in read_events(run)] == ["start", "fault", "warning", "start", "fault"]

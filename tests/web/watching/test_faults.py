"""What the Training tab says when a service, the run or the dashboard's own server fails."""

import os
import re
import shutil
import signal

import pytest
from playwright.sync_api import expect

from dashboard_runs import run_of_another_algorithm, served
from harness import until
from volley.store.metrics import read_history
from watched_runs import pretend_live

pytestmark = pytest.mark.slow

WHEN = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"


@pytest.mark.parametrize("page", [1280], indirect=True)
def test_a_killed_learner_and_then_a_killed_run_are_reported(page, train):
    fleet = train()
    until(lambda: len(read_history(fleet.run)) >= 2)
    with served(fleet.run) as client:
        page.goto(client.url)
        expect(faults := page.locator("[data-answer=faults]")).to_contain_text("None.")
        os.kill(*fleet.pids("learner"), signal.SIGKILL)
        expect(faults).to_contain_text(re.compile(f"1 fault. {WHEN} learner-0 .*Killed"))
        expect(page.locator(".run-log")).to_contain_text("goes back to its checkpoint")

        # The only checkpoint is from the start, so two lines of the new start replace the old ones.
        until(lambda: [line["learner_restarts"] for line in read_history(fleet.run)][:2] == [1, 1])
        (chart := page.locator(".chart", has_text="Games/s")).scroll_into_view_if_needed()
        expect(chart.locator(".restart")).to_have_count(1)
        points = chart.locator(".line").get_attribute("points").split()
        assert (across := [float(point.split(",")[0]) for point in points]) == sorted(across)

        for pid in (fleet.process.pid, *fleet.pids()):
            os.kill(pid, signal.SIGKILL)
        expect(page.locator(".run .state")).to_have_text("failed")
        expect(faults).to_contain_text(re.compile(f"{WHEN} Process {fleet.process.pid} was killed"))
        page.goto("about:blank")


@pytest.mark.parametrize("page", [400], indirect=True)
def test_the_error_that_ended_a_run_is_shown_afterwards(page, train):
    training = train("--actors", 0)
    training.status_when(lambda status: status.games)
    shutil.rmtree(training.run / "replay")
    assert training.exit_code() == 1
    with served(training.run) as client:
        page.goto(client.url)
        expect(page.locator(".run .state")).to_have_text("failed")
        cause = re.compile(f"{WHEN} The run failed: .*replay was deleted")
        expect(page.locator("[data-answer=faults]")).to_contain_text(cause)
        page.goto("about:blank")


@pytest.mark.parametrize("ending", [signal.SIGSTOP, signal.SIGTERM])
def test_a_server_that_is_frozen_or_gone_is_noticed_within_seconds(page, tmp_path, ending):
    pretend_live(run := run_of_another_algorithm(tmp_path / "run"))
    page.expected_errors.append("net::ERR_")
    with served(run) as client:
        page.goto(client.url)
        expect(state := page.locator(".run .state")).to_have_text("live")
        os.kill(client.pid, ending)
        try:
            expect(page.get_by_role("alert")).to_contain_text("No connection since", timeout=10_000)
            expect(state).to_have_text("offline")
        finally:
            os.kill(client.pid, signal.SIGCONT)
        if ending == signal.SIGSTOP:
            pretend_live(run)
            expect(state).to_have_text("live")
            expect(page.get_by_role("alert")).to_have_count(0)
        else:
            os.waitid(os.P_PID, client.pid, os.WEXITED | os.WNOWAIT)

"""The Training tab's buttons, and the token that they need."""

import re
import runpy
import shutil
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from dashboard_runs import TESTS, run_with_a_net, served
from harness import until
from volley.runtime.pause import is_paused

pytestmark = pytest.mark.slow


def test_a_training_is_paused_and_resumed_only_from_its_printed_link(page, train):
    training = train("--actors", 0)
    link = until(lambda: re.search(r"(http://\S+/)\?token=[\w-]+", training.log.read_text()))
    page.expected_errors.append("403")
    page.goto(link[1])
    expect(page.locator("[data-answer=limit]")).to_contain_text(re.compile(r"uses \d\.\d of"))
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("status")).to_contain_text("needs the dashboard's token")
    assert not is_paused(training.run)

    page.goto(link[0])
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".run .state")).to_have_text("paused")
    assert is_paused(training.run)
    page.goto(link[1])  # The browser has kept the token.
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".run .state")).to_have_text("live")
    assert link[0].partition("=")[2] not in (training.run / "logs/ui.log").read_text()


def test_a_downloaded_export_works(page, tmp_path):
    with served(shutil.copytree(Path(TESTS, "store/format1/psro"), tmp_path / "kuhn")) as client:
        page.goto(client.url)
        with page.expect_download(timeout=90_000) as saving:
            page.get_by_role("button", name="Download").click()
        assert saving.value.suggested_filename == "kuhn-v3.py"
        policy = runpy.run_path(str(saving.value.path()))["Policy"]()
        seen = {"seat": 0, "betting": "cr", "facing": True, "legal": ["fold", "call"]}
        assert policy.act(seen | {"card": "J"}) == "fold"  # as `policies/p2.py` does
        page.goto("about:blank")


@pytest.mark.parametrize("page", [400], indirect=True)
def test_a_bot_is_made_in_the_background_and_can_be_cancelled(page, tmp_path):
    with served(run_with_a_net(tmp_path / "six")) as client:
        page.goto(client.url)
        note = page.locator(".export-note")
        page.get_by_label("Export").select_option(label="best as a Botzone bot")
        page.get_by_role("button", name="Download").click()
        expect(note).to_contain_text(re.compile(r"Making six-v2.cpp, for 0:\d\d so far. It takes"))
        page.get_by_role("button", name="Cancel").click()
        expect(note).to_be_hidden()
        until(lambda: not psutil.Process(client.pid).children())

        page.get_by_role("button", name="Download").click()
        expect(note).to_be_visible()
        page.reload()
        expect(note).to_contain_text("six-v2.cpp is ready.", timeout=180_000)
        expect(note).to_contain_text("Botzone's board is 8x8")
        with page.expect_download() as saving:
            page.get_by_role("button", name="Save").click()
        assert saving.value.suggested_filename == "six-v2.cpp"
        assert "int main(" in saving.value.path().read_text()
        page.goto("about:blank")

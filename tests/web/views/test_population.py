"""Checks PSRO's Population tab in a browser."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect

from dashboard_runs import served
from psro_runs import KUHN, MINE, trained
from view_pages import (
    MARKUP,
    press,
)
from volley.algorithms.psro.analysis.overview import load_population
from volley.algorithms.psro.population import Proposal
from volley.algorithms.psro.user_policies import submit
from volley.runtime.process import Process
from volley.store.run import RunFolder
from volley.telemetry.launch import Launch

pytestmark = pytest.mark.slow

SCORE = "Score as a new policy"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("psro") / "run", KUHN | {"loop.rounds": 1})


@pytest.fixture
def run(first_run, tmp_path, page, monkeypatch):
    """Opens the tab on a copy of a stopped run of Kuhn poker, with `p0` in the editor."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))  # The copies share an id.
    run = RunFolder(shutil.copytree(first_run.path, tmp_path / "run"))
    with served(run) as client:
        page.goto(f"{client.url}#population/0")
        press(page, "p0")
        expect(page.get_by_role("heading", name="p0: uniform play")).to_be_visible()
        yield run
        page.route("**/*", lambda route: None)  # The page must not see the server end.


def test_a_draft_is_questioned_refused_kept_mended_and_removed(page, run):
    editor, outcome = page.get_by_label("Program"), page.locator(".population [role=status]")
    program = f'# {MARKUP}\ndef act(obs):\n    if obs.card == "K":\n        return "call"\n'
    mended = program + '    return {"call": 1, "raise": 3}\n'
    editor.fill(mended)
    expect(page.locator(".answer p").first).to_have_text("Your draft: call 25%, raise 75% (line 5)")
    page.get_by_label("card").select_option('"K"')
    expect(page.locator(".answer b")).to_have_text("call 100% (line 4)")

    editor.fill(misspelt := mended.replace("raise", "rase"))
    press(page, SCORE)
    expect(outcome).to_contain_text("line 5: 'rase' is not an action")
    page.reload()
    expect(editor).to_have_value(misspelt)
    expect(outcome).to_contain_text("line 5: 'rase' is not an action")
    expect(page.locator(".line-numbers div")).to_have_text(list("123456"))
    expect(page.locator(".line-numbers .wrong")).to_have_text("5")
    press(page, "Revert")
    expect(editor).to_have_value(load_population(run).find("p0").source)

    editor.fill(mended)
    press(page, SCORE)
    expect(page.locator("[aria-selected=true]")).to_contain_text("by hand")
    expect(page.locator(".comparison")).to_have_text(re.compile("It is (better|worse) than p0"))
    expect(page.get_by_text('if obs.card == "K": "call"')).to_be_visible()
    press(page, "Remove")
    expect(page.locator(".edits")).to_contain_text("Removed p")
    expect(page.locator("tr", has_text="by hand")).to_have_count(0)


@pytest.mark.parametrize("page", [1280], indirect=True)
def test_a_draft_is_found_on_another_port_though_another_page_showed_its_policy(page, run, browser):
    with served(run) as second:
        (other := browser.new_page()).goto(f"{second.url}#population/0")
        expect(other.get_by_label("Program")).to_be_visible()
        with page.expect_response("**/ask/save_draft"):
            page.get_by_label("Program").fill(MINE)
        press(other, "p0")
        expect(other.get_by_role("heading", name="p0: uniform play")).to_be_visible()
        other.reload()
        expect(other.get_by_label("Program")).to_have_value(MINE)
        other.close()


def test_an_edit_is_listed_while_it_waits_and_then_compared_with_its_parent(page, run):
    before = page.locator(".summary").inner_text()
    lock = run.lock()  # This test stands in for a learner in the middle of a round.
    Launch(owner=Process.of("learner")).save(run)
    page.get_by_label("Program").fill(MINE)
    press(page, SCORE)
    expect(page.locator(".edits")).to_contain_text("Your edit of p0 waits for the round to end.")
    page.reload()
    expect(page.locator(".edits")).to_contain_text("Your edit of p0 waits for the round to end.")

    (run / "launch.json").unlink()
    os.close(lock)
    submit(run, Proposal(side=0, source=MINE, origin="by hand"))  # It starts a real learner.
    expect(page.locator(".edits")).to_contain_text(
        re.compile(r"joined as p\d+. It is better than p0")
    )
    population = load_population(run)
    tree = population.game.tree
    nash_conv = tree.openspiel_nash_conv(tree.behaviour(population.mixture_plan()))
    expect(page.locator(".summary")).to_contain_text(f"now {nash_conv:.4f}")
    assert page.locator(".summary").inner_text() != before
    press(page, "Dismiss")
    expect(page.locator(".edits")).to_be_hidden()

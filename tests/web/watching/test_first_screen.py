"""What the Training tab says of one run."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard_runs import TESTS, new_run, served
from user_envs import untrained_run
from volley.store.kept_versions import add_tag
from volley.store.logs import log_event
from volley.store.run import RunFolder
from volley.store.weights import WeightStore
from watched_runs import pretend_live, rating, write_metrics, write_status

pytestmark = pytest.mark.slow

WEEK, PSRO, SERIAL = range(3)
LIMIT = "The net is the limit: inference takes 61% of the CPU time and training 22%."


def line_at(hour):
    """Returns the metrics of a run that gains 10 Elo an hour, and whose net grows after a day."""
    clocks = {"seconds": 3600 * hour, "games": 9000 * hour}
    net = {"parameters": 30_000 if hour <= 24 else 120_000, "learning_rate": 0.002 - hour / 1e5}
    rest = {"loss/value": 1 + hour / 1e5, "episode_steps": 25 + hour % 3 * 7e-15}
    return clocks | net | rest | rating(10 * hour, 7)


def keep_live(run):
    now = {"seconds": 168 * 3600, "weights_version": 9, "parameters": 120_000, "limit": LIMIT}
    pretend_live(run, **now, learning_rate=0.00032, statistics=rating(1680, 7))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    week = new_run(folder / "week")
    write_metrics(week, map(line_at, range(169)))
    WeightStore(week).put(7, b"")
    WeightStore(week).record_best(7)
    add_tag(week, 7, "friday")
    log_event(week, "actor-1 ended with code 1: MemoryError <b>")
    released = (Path(TESTS, "store/format1", name) for name in ("psro", "mappo"))
    runs = [week, *(RunFolder(shutil.copytree(path, folder / path.name)) for path in released)]
    with served(runs[0]) as alone, served(*runs[1:]) as others:
        urls = [alone.url, f"{others.url}#training/0", f"{others.url}#training/1"]

        def url_of(run):
            keep_live(week)
            return urls[run]

        yield url_of


def test_the_mornings_questions_are_answered_without_scrolling(page, server):
    page.goto(server(WEEK))
    expected = {
        "running": "Yes. 168:00:00 trained",
        "improving": "Yes. Rating (Elo): +120 ± 42 in the last 12 hours",
        "best": "Version 7. Elo 1,680 (95% interval: 1,650 to 1,710). The latest is 9.",
        "limit": LIMIT,
        "faults": re.compile(r"1 fault\. 20.* actor-1 ended with code 1: MemoryError <b>"),
    }
    for name, text in expected.items():
        expect(page.locator(f"[data-answer={name}]")).to_contain_text(text)
    facts = page.locator(".run-facts")
    expect(facts).to_contain_text("120K parameters, grown from 30K after 24:00:00")
    expect(facts).to_contain_text("Learning rate0.00032")
    expect(facts).to_contain_text("friday (version 7)")
    expect(page.locator(".run")).to_be_in_viewport(ratio=1)


def test_a_constant_metric_is_a_number_and_not_a_chart(page, server):
    page.goto(server(WEEK))
    expect(page.locator("section h3")).to_have_text(["Value", "Parameters", "Learning rate"])
    expect(page.locator(".constants div")).to_have_text(["Episode steps25"])


def test_tick_labels_neither_overlap_nor_repeat(page, server):
    page.goto(server(WEEK))
    expect(page.locator(".chart")).to_have_count(4)
    for chart in page.locator(".chart").all():
        chart.scroll_into_view_if_needed()
        expect(chart.locator(".line")).to_be_attached()
        boxes = [label.bounding_box() for label in chart.locator("text.x").all()]
        assert len(boxes) > 1 and all(a["x"] + a["width"] < b["x"] for a, b in pairwise(boxes))
        levels = chart.locator("text.y").all_text_contents()
        assert len(set(levels)) == len(levels) > 1


def test_a_psro_run_leads_with_its_exploitability(page, server):
    page.goto(server(PSRO))
    expect(page.locator(".rating h3")).to_have_text(["Exploitability (NashConv)", "Return"])
    page.locator(".rating").first.scroll_into_view_if_needed()
    expect(page.locator(".rating .readout").first).to_have_text("0.5")
    expect(page.locator("[data-answer=faults]")).to_contain_text("None.")


@pytest.mark.parametrize("page", [1280], indirect=True)
def test_a_bound_on_the_rating_and_a_learner_that_has_yet_to_report_are_shown_so(page, tmp_path):
    run, bound = new_run(tmp_path / "run"), {"elo_low": 2719, "rated_version": 60}
    measured = ({"seconds": 60 * minute} | rating(2456, 5) for minute in range(5))
    write_metrics(run, [*measured, {"seconds": 300} | bound])
    pretend_live(run, seconds=300, statistics=bound)
    with served(run) as client:
        page.goto(client.url)
        expect(page.locator("[data-answer=improving] dd")).to_have_text(
            re.compile("^Unknown. Version 60 has won every rated game.*above 2,719.$")
        )
        write_status(run, seconds=300)  # It lists no learner that is alive.
        expect(page.locator(".run .state")).to_have_text("starting")
        page.goto("about:blank")


def test_a_run_in_one_process_shows_its_real_load(page, server):
    page.goto(server(SERIAL))
    # Its status.json has 1.04 busy seconds in 4.55 of training.
    expect(page.locator(".load")).to_contain_text("23%of the time in inference")


def test_a_run_in_an_env_says_how_its_last_evaluation_went(page, tmp_path):
    run = untrained_run(tmp_path / "run", "simple_spread")
    found = {"eval_version": 1, "eval_return": -9, "eval_return_low": -11, "eval_return_high": -7}
    write_status(run, statistics=found)
    with served(run) as client:
        page.goto(client.url)
        expected = "Version 1 was evaluated at -9 (95% interval: -11 to -7)."
        expect(page.locator("[data-answer=best]")).to_contain_text(expected)
        page.goto("about:blank")

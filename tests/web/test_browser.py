"""The dashboard's shell: its tabs, its choice of run, and the picture of the fleet."""

import re

import pytest
from playwright.sync_api import expect

from dashboard_runs import new_run, run_of_another_algorithm, run_with_a_net, served
from online_runs import Loop
from user_envs import untrained_run
from view_pages import MARKUP, press
from volley.runtime.process import Process
from volley.store.metrics import MetricsLog
from volley.telemetry.launch import Launch
from volley.telemetry.status import Status

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("page", [1280], indirect=True)]

COUNTER = "user_envs:Counter"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    runs = [run_with_a_net(folder / MARKUP), run_of_another_algorithm(folder / "other")]
    for gain, run in zip((100, 70), runs, strict=True):
        log = MetricsLog(run, 1 << 20)
        for n in range(4):
            rating = {"elo": gain * n, "elo_low": gain * n - 20, "elo_high": gain * n + 20}
            log.record({"games": 1000 * n, "seconds": 60 * n, "loss/value": 4 - n, **rating})
        log.close()
    with served(*runs) as client:
        yield client.url


@pytest.fixture(autouse=True)
def servers_may_end_before_the_page(page):
    page.expected_errors.append("net::ERR_")


def test_runs_are_shown_side_by_side_under_their_names_as_text(page, url):
    page.goto(url)
    expect(page.locator(".run-legend b")).to_have_text([MARKUP, "other"])
    expect(page.locator(".rating .readout b")).to_have_text(["300", "210"])
    expect(page.locator(".rating .band")).to_have_count(2)
    expect(page.locator("section h3")).to_have_text(["Value"])
    expect(page.locator(".rating")).to_contain_text("2:00")
    page.locator(".axis").get_by_text("Games").click()
    expect(page.locator(".rating")).to_contain_text("2,000")


def test_an_online_runs_charts_count_decisions(page, tmp_path):
    log = MetricsLog(run := Loop(tmp_path / "run").run, 1 << 20)
    for n in range(4):
        totals = {"games": n, "seconds": n, "rows": 1000 * n}
        log.record(totals | {"return": n, "simulations_per_second": n})
    log.close()
    with served(run) as client:
        page.goto(client.url)
        expect(page.locator("section h3")).to_have_text(["Decisions/s"])
        page.locator(".axis").get_by_text("Decisions").click()
        expect(page.locator(".rating")).to_contain_text("3,000")


def test_a_run_in_an_env_leads_with_its_return_and_replays_episodes(page, tmp_path):
    runs = [untrained_run(tmp_path / "a", "simple_spread"), untrained_run(tmp_path / "b", COUNTER)]
    log = MetricsLog(runs[0], 1 << 20)
    for n in range(4):
        losses = {f"loss/{name}": n for name in ("value", "entropy", "kl")}
        log.record(
            {"games": n, "seconds": n, "rows": 1000 * n, "return": n - 10, "lag": n, **losses}
        )
    log.close()

    def centre():
        script = "c => [...c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data]"
        return page.get_by_role("img", name="The episode").evaluate(script)

    with served(*runs) as client:
        page.goto(client.url)
        expect(page.locator(".rating figcaption")).to_have_text("Return-7")
        expect(page.locator("section h3")).to_have_text(["Value", "Entropy", "KL", "Lag"])
        page.locator(".axis").get_by_text("Env steps").click()
        expect(page.locator(".rating")).to_contain_text("3,000")

        page.get_by_role("link", name="Replay").click()
        expect(page.locator(".counter")).to_have_text(re.compile("[1-9].* / 25"))  # by itself
        expect(page.locator(".replay dl")).to_contain_text("Coverage")
        page.get_by_label("Run", exact=True).select_option(label="b")
        expect(page.locator(".counter")).to_have_text(re.compile(" / 3"))
        press(page, "Pause")
        page.get_by_label("Step", exact=True).fill("2")
        expect(page.locator(".counter")).to_have_text("2 / 3")
        assert centre() == [100, 100, 100, 255]


def test_another_algorithms_view_needs_no_change_to_the_shell(page, url):
    page.goto(url)
    page.get_by_label("Run", exact=True).select_option(label="other")
    page.get_by_role("link", name="Doubling").click()
    expect(page.locator("main")).to_have_text("Twice 21 is 42")


def test_the_bottleneck_is_marked_while_its_run_is_live(page, tmp_path):
    run, learner = new_run(tmp_path / "run"), Process.of("learner")
    Launch(owner=learner).save(run)
    status = Status(services=[learner], bottleneck="gpu_worker", worker_busy=0.97)
    (run / "status.json").write_text(status.model_dump_json())
    with served(run) as client:
        page.goto(client.url)
        expect(page.locator(".limiting")).to_have_text(re.compile("Worker97%.*bottleneck"))
        (run / "launch.json").unlink()
        expect(page.locator(".limiting")).to_have_count(0)


def test_a_live_fleet_is_drawn_until_it_stops(page, train, tmp_path):
    with served(tmp_path / "run", "--wait") as client:
        page.goto(client.url)
        expect(page.locator(".state")).to_have_text("waiting")
        training = train("--actors", 2, "--dispatchers", 1)
        expect(page.locator(".state")).to_have_text("live")
        expect(page.locator("[data-role=actor]")).to_contain_text(re.compile("Actors . 2.*cores"))
        expect(page.locator("[data-answer=limit]")).to_contain_text("the limit")
        training.status_when(lambda status: status.games > 0)  # A start with no game has failed.
        training.process.terminate()
        expect(page.locator(".state")).to_have_text("stopped")
    expect(page.get_by_role("alert")).to_contain_text("No connection since")

"""Several runs on one Training tab, and charts that change while it is open."""

import pytest
from playwright.sync_api import expect

from dashboard_runs import new_run, run_of_another_algorithm, served
from user_envs import untrained_run
from watched_runs import pretend_live, rating, write_metrics

pytestmark = pytest.mark.slow


def add_seed(folder, seed):
    run = new_run(folder / f"seed-{seed}")
    write_metrics(run, [{"games": n, "seconds": n, **rating(seed * n, n)} for n in range(1, 5)])


def test_new_seeds_appear_each_in_its_own_style_and_in_natural_order(page, tmp_path):
    with served(tmp_path / "seeds", "--wait") as client:
        page.goto(client.url)
        expect(page.locator(".run .state")).to_have_text("waiting")
        add_seed(tmp_path / "seeds", 10)
        expect(page.locator(".run h2")).to_have_text("seed-10")
        for seed in range(1, 10):
            add_seed(tmp_path / "seeds", seed)
        expect(page.locator(".run-legend b")).to_have_text([f"seed-{n}" for n in range(1, 11)])
        page.locator(".rating").scroll_into_view_if_needed()
        expect(lines := page.locator(".rating .line")).to_have_count(10)
        strokes = "all => all.map((each) => getComputedStyle(each).stroke)"
        colours = lines.evaluate_all(strokes)
        assert len(set(colours)) == 10
        assert page.locator(".run-legend path").evaluate_all(strokes) == colours
        page.get_by_role("link", name="seed-3").click()
        expect(page.locator(".run h2")).to_have_text("seed-3")
        expect(page.locator(".rating .readout b")).to_have_text("12")
        page.goto("about:blank")


def test_every_chart_is_drawn_against_the_env_steps_once_they_are_chosen(page, tmp_path):
    run = untrained_run(tmp_path / "run", "simple_spread")
    clocks = ({"games": n, "seconds": 60 * n, "rows": 1000 * n} for n in range(5))
    names = "return", "loss/value", "games_per_second", "rss_mb/learner", "lag"
    write_metrics(run, [line | dict.fromkeys(names, line["games"]) for line in clocks])
    with served(run) as client:
        page.goto(client.url)
        page.locator(".axis").get_by_text("Env steps").click()
        expect(page.locator(".chart")).to_have_count(len(names))
        for chart in page.locator(".chart").all():
            chart.scroll_into_view_if_needed()
            expect(chart.locator("text.x").last).to_have_text("4,000")
        page.goto("about:blank")


def test_the_page_stays_where_it_is_while_a_live_run_adds_metrics(page, tmp_path):
    run = run_of_another_algorithm(tmp_path / "run")

    def train_until(count):
        losses = [{f"loss/part_{part}": n for part in range(20)} for n in range(count + 1)]
        write_metrics(run, [{"games": n, "seconds": 9 * n} | each for n, each in enumerate(losses)])
        pretend_live(run, seconds=9 * count)

    train_until(3)
    with served(run) as client:
        page.goto(client.url)
        (last := page.locator(".chart").nth(19)).scroll_into_view_if_needed()
        expect(last.locator(".readout")).to_have_text("3")
        top = last.bounding_box()["y"]
        train_until(4)
        expect(last.locator(".readout")).to_have_text("4")
        assert page.evaluate("scrollY") > 400
        assert last.bounding_box()["y"] == pytest.approx(top, abs=1)
        page.goto("about:blank")

"""Checks the Tasks tab, and the replays of tasks and of vehicles, in a browser."""

import pytest
from playwright.sync_api import expect

from continual_runs import TINY, saved_run
from dashboard_runs import served
from user_envs import untrained_run
from view_pages import (
    press,
)
from volley.algorithms.continual.saved_run import load_history

pytestmark = pytest.mark.slow

# Returns the share of a canvas that has the colour of a controlled vehicle.
BLUE_SHARE = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const blue = (red, at) => at % 4 === 0 && red === 0x1c && data[at + 2] === 0xd4;
    return data.filter(blue).length / (data.length / 4);
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    maze = saved_run(folder / "maze", "moving-exit", TINY, 12)
    with served(maze, untrained_run(folder / "merge", "merge")) as client:
        client.history = load_history(maze)
        yield client


def test_the_tasks_tab_draws_every_score_and_event(page, server):
    page.goto(f"{server.url}#tasks/0")
    expect(page.locator(".cell")).to_have_count(sum(len(c.scores) for c in server.history.columns))
    expect(page.locator(".timeline li")).to_have_count(len(server.history.events))
    first, second = (page.locator(".headline dd").nth(at).bounding_box() for at in (0, 1))
    assert first["y"] == second["y"]  # The figures are side by side.


def test_a_replay_names_its_task_which_is_one_that_the_version_has_met(page, server):
    page.goto(f"{server.url}#replay/0")
    caption = page.locator(".viewer h2")
    expect(caption).to_have_text("Task 0, one of 3 that this version has met")
    press(page, "Next episode")
    expect(caption).to_contain_text("Task 1,")
    page.get_by_label("Policy").select_option("3")
    expect(caption).to_have_text("Task 0")


def test_the_replay_of_merge_zooms_in_on_the_controlled_vehicles(page, server):
    page.goto(f"{server.url}#replay/1")
    expect(page.get_by_label("The whole scene")).to_be_visible()
    press(page, "Pause")
    for step in ("0", "4"):
        page.get_by_label("Step", exact=True).fill(step)
        # A car has about 8 square metres, which is 0.05% of the whole scene.
        assert page.get_by_label("The episode").evaluate(BLUE_SHARE) > 0.002

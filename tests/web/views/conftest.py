"""Opens the algorithms' tabs in Chromium, at a desktop's width and at a phone's."""

import pytest

import board_runs
from dashboard_runs import run_with_a_net, served
from web.test_browser import browser  # noqa: F401


@pytest.fixture(params=[1280, 400])
def page(browser, request):  # noqa: F811
    """Fails the test if the console has an error, a dialog opens, or the page scrolls sideways.

    A test that makes a request fail names that error in `page.expected_errors`.
    """
    page, errors = browser.new_page(viewport={"width": request.param, "height": 800}), []
    page.expected_errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: errors.append(dialog.message))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    yield page
    width = page.evaluate("document.querySelector('main')?.scrollWidth ?? 0")
    page.close()
    assert [e for e in errors if not any(known in e for known in page.expected_errors)] == []
    assert width <= request.param


@pytest.fixture(scope="module")
def board_server(tmp_path_factory):
    """Serves Amazons with a net, Connect Four, Othello and a Python game without a board."""
    folder, games = tmp_path_factory.mktemp("runs"), ("connect4", "othello", "board_runs:Relay")
    runs = [run_with_a_net(folder / "0")]
    runs += (board_runs.board_run(folder / str(n), game) for n, game in enumerate(games, 1))
    with served(*runs) as client:
        client.runs = runs
        yield client

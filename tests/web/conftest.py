"""Opens pages in headless Chromium, at a desktop's width and at a phone's."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import PATIENCE

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs Chromium on PATH: sudo apt install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(params=[1280, 400])
def page(browser, request):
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

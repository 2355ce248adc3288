"""Opens the Training tab in Chromium, at a desktop's width and at a phone's."""

import pytest

from web.test_browser import browser  # noqa: F401


@pytest.fixture(params=[1280, 400])
def page(browser, request):  # noqa: F811
    """Fails the test on an error in the console that `page.expected_errors` does not name."""
    with browser.new_page(viewport={"width": request.param, "height": 800}) as page:
        errors, page.expected_errors = [], []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param
        page.goto("about:blank")
    assert [e for e in errors if not any(known in e for known in page.expected_errors)] == []

"""Does what a user does on the algorithms' tabs of the dashboard."""

from playwright.sync_api import expect

import board_runs

MARKUP = "<img src=x onerror=alert(1)>"
AMAZONS, CONNECT4, OTHELLO, RELAY = range(4)


def open_tab(page, server, tab, run):
    """Opens a board game's tab, as a user who has no games with that run yet."""
    for game in board_runs.ask(server.runs[run], "saved_games"):
        deletion = {"game_id": game["id"], "game": None, "known": game["changed"]}
        board_runs.ask(server.runs[run], "save_game", **deletion)
    page.goto(f"{server.url}#{tab}/{run}")


def visit(page, tab):
    page.get_by_role("link", name=tab, exact=True).click()


def click(page, *squares):
    for square in squares:
        page.locator(f"[data-square={square}]").click()


def legal(page):
    return {square.get_attribute("data-square") for square in page.locator(".legal").all()}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def reply_with(page, actions):
    """Makes the opponent play these actions, one after another."""
    replies = iter(actions)
    page.route("**/ask/reply", lambda route: route.fulfill(json=[next(replies)]))


def drop_discs(page, *columns):
    """Plays Connect Four's columns, each as soon as it is the user's turn."""
    for column in columns:
        expect(page.locator(".prompt")).to_have_text("Your move")
        played = page.locator(".moves code").count()
        page.locator(f"[data-square='row 1, column {column}']").click()
        expect(page.locator(".moves code").nth(played)).to_be_attached()


def paste(page, record):
    if not page.get_by_label("Record").is_visible():
        press(page, "Paste a record")
    page.get_by_label("Record").fill(record)
    press(page, "Show this game")


def download(page):
    """Presses Download, and returns the file's name and text."""
    with page.expect_download() as saving:
        press(page, "Download")
    return saving.value.suggested_filename, saving.value.path().read_text()

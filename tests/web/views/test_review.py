"""Checks the Review tab in a browser."""

import re

import pytest
from playwright.sync_api import expect

from view_pages import (
    AMAZONS,
    CONNECT4,
    MARKUP,
    download,
    drop_discs,
    open_tab,
    paste,
    press,
    reply_with,
    visit,
)

pytestmark = pytest.mark.slow


def test_self_play_and_a_pasted_record_are_stepped_through(page, board_server):
    open_tab(page, board_server, "review", AMAZONS)
    expect(page.get_by_role("combobox", name="Game")).to_contain_text("Game 1: ")
    expect(page.locator(".moves code").first).to_be_visible()
    press(page, "Forward")
    expect(page.locator(".board .arrow")).to_have_count(1)
    expect(page.locator(".chances")).to_contain_text("%")

    paste(page, "d1-d7/g7\nd7-d8/d9")
    expect(page.locator("aside .problem")).to_contain_text("Move 2")
    paste(page, f"(;GM[18]SZ[10]PB[{MARKUP}]PW[w];B[djddgd];W[addgad])")
    expect(page.locator(".moves code")).to_have_text(["d1-d7/g7", "a7-d4/a7"])
    expect(page.get_by_role("combobox", name="Game")).to_contain_text(MARKUP)
    expect(page.locator(".square")).to_have_count(100)
    expect(page.get_by_label("Judged by")).to_have_value("classical")
    expect(page.locator(".best li")).to_have_count(3)


def test_review_follows_the_game_on_the_play_tab(page, board_server):
    reply_with(page, [0, 0])
    open_tab(page, board_server, "play", CONNECT4)
    drop_discs(page, 4)
    expect(page.locator(".stone")).to_have_count(2)
    press(page, "Review")
    expect(page.locator(".moves button code")).to_have_text(["4", "1"])
    visit(page, "Play")
    press(page, "New game")
    expect(page.locator(".stone")).to_have_count(0)
    drop_discs(page, 6)
    expect(page.locator(".stone")).to_have_count(2)
    visit(page, "Review")
    expect(page.locator(".moves button code")).to_have_text(["6", "1"])


def test_pasted_games_are_kept_and_the_arrow_keys_step_through_one(page, board_server):
    open_tab(page, board_server, "review", CONNECT4)
    games, moves = page.get_by_role("combobox", name="Game"), page.locator(".moves button code")
    paste(page, "# First\n4 4\n# Second\n1 2 3")
    expect(moves).to_have_text(["4", "4"])
    games.select_option(index=1)
    games.focus()
    expect(moves).to_have_text(["1", "2", "3"])
    for key, at in [("ArrowRight", 1), ("ArrowDown", 2), ("ArrowLeft", 1), ("ArrowUp", 0)]:
        page.keyboard.press(key)
        expect(page.locator(".counter")).to_have_text(f"{at} / 3")

    visit(page, "Play")
    expect(page.locator(".prompt")).to_have_text("Your move")
    visit(page, "Review")
    page.reload()
    expect(moves).to_have_text(["1", "2", "3"])
    assert download(page)[1].endswith("Second\n1 2 3\n")
    press(page, "Delete")
    expect(games.locator("option")).to_have_count(1)
    press(page, "Bring it back")
    expect(moves).to_have_text(["1", "2", "3"])


def test_a_blunder_shows_the_better_move_and_the_marks_have_a_legend(page, board_server):
    open_tab(page, board_server, "review", CONNECT4)
    paste(page, "4 1 4 1 4 1 7")  # Red overlooks its win in column 4, and lets Yellow win.
    page.locator(".moves button").nth(6).click()
    expect(page.locator(".verdict")).to_have_text(re.compile(r"7\?\? lost .* Better was 4\."))
    ring = page.locator(".hint .ring").bounding_box()
    square = page.locator("[data-square='row 3, column 4']").bounding_box()
    assert all(0 < ring[axis] - square[axis] < square["width"] for axis in "xy")
    expect(page.locator(".marks")).to_contain_text("? mistake, 15 points. ?? blunder, 30 points.")


def test_a_move_is_marked_only_if_the_deeper_search_agrees(page, board_server):
    def analyze(route):  # Each move seems to throw the game away, but the first is the best.
        best = {"move": [3], "text": "4", "win_chance": 1, "visits": 1}
        first_wins = 1 - len(route.request.post_data_json["moves"]) % 2
        route.fulfill(json={"first_wins": first_wins, "best": [best], "territory": []})

    def judge(route):
        asked.append(number := len(route.request.post_data_json["moves"]))
        before = {"first_wins": 0.5, "best": [{"move": [3], "text": "4"}], "territory": []}
        route.fulfill(json={"mark": "?" * (number == 3), "cost": 0.2, "before": before})

    asked = []
    page.route("**/ask/analyze", analyze)
    page.route("**/ask/judge", judge)
    open_tab(page, board_server, "review", CONNECT4)
    paste(page, "4 5 6")
    expect(page.locator(".moves button")).to_have_text(["14", "25", "36?"])
    assert asked == [2, 3]

"""Checks the Play tab in a browser."""

import re

import pytest
from playwright.sync_api import expect

import board_runs
from dashboard_runs import served
from harness import until
from view_pages import (
    AMAZONS,
    CONNECT4,
    OTHELLO,
    RELAY,
    click,
    download,
    drop_discs,
    legal,
    open_tab,
    press,
    reply_with,
    visit,
)

pytestmark = pytest.mark.slow


def test_a_whole_game_is_played_by_clicks_and_then_reviewed(page, board_server):
    open_tab(page, board_server, "play", AMAZONS)
    page.get_by_label("Opponent").select_option("classical")
    prompt, moves = page.locator(".prompt"), page.locator(".moves code")
    played = 0
    while True:
        expect(prompt).to_have_text(re.compile("Your move|You win|You lose"))
        if "Your move" not in prompt.inner_text():
            break
        for _ in ("amazon", "destination", "arrow"):
            page.locator(".legal").first.click()
        expect(moves.nth(played)).to_be_attached()
        played += 2

    count = moves.count()
    expect(page.locator(".board .arrow")).to_have_count(count)
    # Whoever made the last move has won, and the user made the odd ones.
    expect(prompt).to_contain_text("You win" if count % 2 else "You lose")
    assert count >= 8 and legal(page) == set()

    press(page, "Review")
    expect(page.locator(".counter")).to_have_text(f"0 / {count}")
    page.keyboard.press("End")
    expect(page.locator(".chances")).to_contain_text("White 100%" if count % 2 else "White 0%")


def test_legal_squares_hints_undo_and_a_reload(page, board_server):
    open_tab(page, board_server, "play", AMAZONS)
    expect(page.locator(".legal")).to_have_count(4)
    assert legal(page) == {"a2", "b1", "e1", "f2"}
    click(page, "b1")
    assert legal(page) == {"a1", "c1", "d1", "b2", "b3", "b4", "b5", "c2", "d3", "e4"}
    click(page, "a2", "a1")  # another amazon is taken up
    assert "a2" in legal(page)  # the square just left is free
    page.keyboard.press("Escape")

    click(page, "b1", "b3", "d3")
    moves = page.locator(".moves code")
    expect(moves).to_have_count(2)
    page.reload()
    expect(moves.first).to_have_text("b1-b3/d3")
    press(page, "Hint")
    expect(page.locator(".best li")).to_have_count(3)
    expect(page.locator(".hint path")).to_have_count(2)
    press(page, "Undo")
    expect(moves).to_have_count(0)
    expect(page.locator(".hint path")).to_have_count(0)

    page.get_by_label("You play").select_option(label="Black")
    expect(moves).to_have_count(1)
    assert legal(page) <= {"a5", "b6", "e6", "f5"}


def test_connect_four_is_won_by_clicks_anywhere_in_a_column(page, board_server):
    reply_with(page, [0, 0, 0])
    open_tab(page, board_server, "play", CONNECT4)
    for turn in range(4):
        expect(page.locator(".stone")).to_have_count(2 * turn)
        expect(page.locator(".legal")).to_have_count(7)
        if turn == 3:
            press(page, "Hint")
            expect(page.locator(".best code").first).to_have_text("4")
            expect(page.locator(".hint .ring")).to_have_count(1)
        press(page, "row 1, column 4, empty")
    expect(page.locator(".prompt")).to_have_text("You win")
    expect(page.locator(".last")).to_have_accessible_name("row 3, column 4, Red")
    press(page, "Review")
    expect(page.locator(".counter")).to_have_text("0 / 7")
    page.keyboard.press("End")
    expect(page.locator(".chances")).to_contain_text("Red 100%")


def test_othello_marks_the_legal_squares_and_has_a_button_to_pass(page, board_server):
    moves = board_runs.OTHELLO_PASS.split()
    reply_with(page, [8 * int(n) - 8 + "abcdefgh".index(f) for f, n in [*moves[1::2], "e3"]])
    open_tab(page, board_server, "play", OTHELLO)
    expect(page.locator(".legal")).to_have_count(4)
    assert legal(page) == {"d3", "c4", "f5", "e6"}
    for turn, square in enumerate(moves[::2], 1):
        click(page, square)
        expect(page.locator(".moves code")).to_have_count(2 * turn)
    expect(page.locator(".prompt")).to_contain_text("you have to pass")
    assert legal(page) == set()
    press(page, "pass")
    expect(page.locator(".moves code")).to_have_text([*moves, "pass", "e3"])


def test_a_game_without_a_board_is_text_and_may_move_twice_and_be_drawn(page, board_server):
    markup, played = board_runs.MARKUP, page.locator(".moves code")
    reply_with(page, [0])
    open_tab(page, board_server, "play", RELAY)
    for count in range(2):
        expect(page.locator("pre")).to_have_text(f"{markup} after {count}")
        press(page, f"{markup}0")
    expect(page.locator(".prompt")).to_have_text("The game is drawn")
    expect(page.locator(".moves .left")).to_have_count(2)
    press(page, "Review")
    # The first player's moves both miss a win, but only the second hands it to the opponent.
    expect(page.locator(".moves button")).to_have_text(
        [f"1{markup}0", f"2{markup}0??", f"3{markup}0??"]
    )
    expect(page.locator("main img")).to_have_count(0)
    visit(page, "Play")
    press(page, "Undo")
    expect(played).to_have_text([f"{markup}0"])
    expect(page.locator(".prompt")).to_have_text("Your move")
    expect(page.locator("main img")).to_have_count(0)


def test_a_game_that_is_not_trusted_says_so_in_place_of_the_board(page, tmp_path, monkeypatch):
    run = board_runs.board_run(tmp_path / "run", "board_runs:Relay")
    page.expected_errors.append("400")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with served(run) as client:
        for tab in ("play", "review"):
            page.goto(f"{client.url}#{tab}/0")
            expect(page.locator("main .problem")).to_contain_text("--trust")


def test_a_reload_keeps_the_choices_made_since_the_last_move(page, board_server):
    open_tab(page, board_server, "play", AMAZONS)
    expect(page.locator(".legal")).to_have_count(4)
    page.get_by_label("Opponent").select_option("classical")
    page.get_by_label("Strength").select_option("Strong")
    page.reload()
    expect(page.get_by_label("Opponent")).to_have_value("classical")
    expect(page.get_by_label("Strength")).to_have_value("Strong")


def test_a_lost_game_stays_lost_when_the_colour_is_changed(page, board_server):
    reply_with(page, [0, 0, 0, 0, 6])
    open_tab(page, board_server, "play", CONNECT4)
    drop_discs(page, 2, 3, 2, 3)
    expect(page.locator(".prompt")).to_have_text("You lose")
    page.get_by_label("You play").select_option(label="Yellow")
    expect(page.locator(".prompt")).to_have_text("You lose")
    page.reload()
    expect(page.locator(".prompt")).to_have_text("You lose")
    press(page, "New game")
    expect(page.locator(".moves code")).to_have_text(["7"])
    expect(page.get_by_label("Your games")).to_contain_text("you lost, 8 moves")


@pytest.mark.parametrize("handler", ["game", "reply"])
def test_undo_after_a_failure_takes_back_only_that_move(page, board_server, handler):
    reply_with(page, [0, 0])
    open_tab(page, board_server, "play", CONNECT4)
    drop_discs(page, 4)
    expect(page.locator(".stone")).to_have_count(2)
    page.expected_errors.append("ERR_FAILED")
    page.route(f"**/ask/{handler}", lambda route: route.abort(), times=1)
    press(page, "row 1, column 5, empty")
    expect(page.locator(".prompt")).to_have_text("The game is paused")
    press(page, "Undo")
    drop_discs(page, 6)
    expect(page.locator(".moves code")).to_have_text(["4", "1", "6", "1"])


def test_an_earlier_game_is_downloaded_and_played_on_from_another_port(page, board_server):
    reply_with(page, [0, 1, 2])
    open_tab(page, board_server, "play", CONNECT4)
    drop_discs(page, 4, 4)
    expect(page.locator(".stone")).to_have_count(4)
    press(page, "New game")
    expect(page.locator(".stone")).to_have_count(0)
    until(
        lambda: page.evaluate("Object.keys(localStorage).every((key) => !key.includes('/game/'))")
    )
    with served(board_server.runs[CONNECT4]) as other:
        page.goto(f"{other.url}#play/0")
        expect(page.get_by_label("Your games").locator("option")).to_have_count(2)
        page.get_by_label("Your games").select_option(index=1)
        expect(page.locator(".stone")).to_have_count(4)
        name, text = download(page)
        assert name.endswith("unfinished-4-moves.txt") and text.endswith("\n4 1 4 2\n")
        assert "You (Red) against Plain MCTS, Casual (Yellow)" in text
        drop_discs(page, 5)
        expect(page.locator(".moves code")).to_have_text(list("414253"))
        page.goto("about:blank")


def test_a_game_that_the_server_cannot_store_is_kept_by_the_browser(page, board_server):
    reply_with(page, [0])
    page.route("**/ask/save_game", lambda route: route.fulfill(json="The disk is full."))
    open_tab(page, board_server, "play", CONNECT4)
    drop_discs(page, 4)
    expect(page.locator(".stone")).to_have_count(2)
    expect(page.locator(".unsaved")).to_contain_text("The disk is full. Until")
    page.unroute("**/ask/save_game")
    page.reload()
    expect(page.locator(".moves code")).to_have_text(["4", "1"])
    run = board_server.runs[CONNECT4]
    until(lambda: [game["moves"] for game in board_runs.ask(run, "saved_games")] == [[[3], [0]]])


def test_the_users_side_is_at_the_bottom_in_play_and_in_review(page, board_server):
    def heights():
        """Returns how far down the page Black's home square is, and White's."""
        return [page.locator(f"[data-square={name}]").bounding_box()["y"] for name in ("b6", "b1")]

    open_tab(page, board_server, "play", AMAZONS)
    expect(page.locator(".legal")).to_have_count(4)
    assert heights() == sorted(heights())
    page.get_by_label("You play").select_option(label="Black")
    expect(page.locator(".moves code")).to_have_count(1)
    black, white = heights()
    assert black > white
    square = page.locator("[data-square=b6]").bounding_box()
    pieces = [piece.bounding_box() for piece in page.locator(".amazon.black").all()]
    assert any(all(0 < p[axis] - square[axis] < square["width"] for axis in "xy") for p in pieces)
    press(page, "Review")
    expect(page.locator(".counter")).to_have_text("0 / 1")
    black, white = heights()
    assert black > white

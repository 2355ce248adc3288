"""The pages in headless Chromium, which must be on PATH."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import board_runs
from continual_runs import TINY, saved_run
from dashboard_runs import new_run, run_of_another_algorithm, run_with_a_net, served
from harness import PATIENCE
from psro_runs import KUHN, trained
from user_envs import untrained_run
from volley.algorithms.continual.saved_run import load_history
from volley.runtime.process import Process
from volley.store.metrics import MetricsLog
from volley.telemetry.launch import Launch
from volley.telemetry.status import Status

pytestmark = pytest.mark.slow

COUNTER = "user_envs:Counter"
MARKUP = "<img src=x onerror=alert(1)>"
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


@pytest.fixture(scope="module")
def board_url(tmp_path_factory):
    """Serves Connect Four, Othello and a Python game without a board, in that order."""
    games = ("connect4", "othello", "board_runs:Relay")
    runs = [board_runs.board_run(tmp_path_factory.mktemp("runs") / "run", game) for game in games]
    with served(*runs) as client:
        yield client.url


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, opens a dialog, or is stopped by the content policy."""
    page, errors = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog.message))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    yield page
    page.close()
    assert errors == []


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


def test_a_whole_game_is_played_by_clicks_and_then_reviewed(page, url):
    page.goto(url)
    page.get_by_role("link", name="Play").click()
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


def test_legal_squares_hints_undo_and_a_reload(page, url):
    page.goto(url + "#play/0")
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


def test_self_play_and_a_pasted_record_are_stepped_through(page, url):
    page.goto(url + "#review/0")
    expect(page.get_by_label("Game")).to_contain_text("Game 1: ")
    expect(page.locator(".moves code").first).to_be_visible()
    press(page, "Forward")
    expect(page.locator(".board .arrow")).to_have_count(1)
    expect(page.locator(".chances")).to_contain_text("%")

    press(page, "Paste a record")
    page.get_by_label("Record").fill("d1-d7/g7\nd7-d8/d9")
    press(page, "Show this game")
    expect(page.locator("aside .problem")).to_contain_text("Move 2")
    page.get_by_label("Record").fill(f"(;GM[18]SZ[10]PB[{MARKUP}]PW[w];B[djddgd];W[addgad])")
    press(page, "Show this game")
    expect(page.locator(".moves code")).to_have_text(["d1-d7/g7", "a7-d4/a7"])
    expect(page.get_by_label("Game")).to_contain_text(MARKUP)
    expect(page.locator(".square")).to_have_count(100)
    expect(page.get_by_label("Judged by")).to_have_value("classical")
    expect(page.locator(".best li")).to_have_count(3)


def test_the_move_that_the_judge_would_play_is_never_marked_as_a_mistake(page, url):
    def judge(route):  # each move throws the game away, and the first is the judge's own choice
        best = {"move": [31, 19, 21], "text": "b1-b3/d3", "win_chance": 1, "visits": 1}
        first_wins = 1 - len(route.request.post_data_json["moves"]) % 2
        route.fulfill(
            json={"first_wins": first_wins, "proven": False, "best": [best], "territory": []}
        )

    page.route("**/ask/analyze", judge)
    page.goto(url + "#review/0")
    expect(page.locator(".moves code").first).to_be_visible()
    press(page, "Paste a record")
    page.get_by_label("Record").fill("b1-b3/d3 a5-a4/a5")
    press(page, "Show this game")
    expect(page.locator(".moves button")).to_have_text(["1b1-b3/d3", "2a5-a4/a5??"])


def test_connect_four_is_won_by_clicks_anywhere_in_a_column(page, board_url):
    reply_with(page, [0, 0, 0])
    page.goto(board_url + "#play/0")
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


def test_othello_marks_the_legal_squares_and_has_a_button_to_pass(page, board_url):
    moves = board_runs.OTHELLO_PASS.split()
    reply_with(page, [8 * int(n) - 8 + "abcdefgh".index(f) for f, n in [*moves[1::2], "e3"]])
    page.goto(board_url + "#play/1")
    expect(page.locator(".legal")).to_have_count(4)
    assert legal(page) == {"d3", "c4", "f5", "e6"}
    for turn, square in enumerate(moves[::2], 1):
        click(page, square)
        expect(page.locator(".moves code")).to_have_count(2 * turn)
    expect(page.locator(".prompt")).to_contain_text("you have to pass")
    assert legal(page) == set()
    press(page, "pass")
    expect(page.locator(".moves code")).to_have_text([*moves, "pass", "e3"])


def test_a_game_without_a_board_is_text_and_may_move_twice_and_be_drawn(page, board_url):
    markup, played = board_runs.MARKUP, page.locator(".moves code")
    reply_with(page, [0])
    page.goto(board_url + "#play/2")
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
    page.get_by_role("link", name="Play").click()
    press(page, "Undo")
    expect(played).to_have_text([f"{markup}0"])
    expect(page.locator(".prompt")).to_have_text("Your move")
    expect(page.locator("main img")).to_have_count(0)


def test_a_game_that_is_not_trusted_says_so_in_place_of_the_board(page, tmp_path, monkeypatch):
    run = board_runs.board_run(tmp_path / "run", "board_runs:Relay")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with served(run) as client:
        for tab in ("play", "review"):
            page.goto(f"{client.url}#{tab}/0")
            expect(page.locator("main .problem")).to_contain_text("--trust")


def test_runs_are_shown_side_by_side_under_their_names_as_text(page, url):
    page.goto(url)
    expect(page.locator(".run-legend b")).to_have_text([MARKUP, "other"])
    expect(page.locator(".rating .readout b")).to_have_text(["300", "210"])
    expect(page.locator(".rating .band")).to_have_count(2)
    expect(page.locator("section h3")).to_have_text(["Value"])
    expect(page.locator(".rating")).to_contain_text("2:00")
    page.locator(".axis").get_by_text("Games").click()
    expect(page.locator(".rating")).to_contain_text("2,000")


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
        return page.locator("canvas").evaluate(script)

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
        training.process.terminate()
        expect(page.locator(".state")).to_have_text("stopped")
    expect(page.get_by_role("alert")).to_contain_text("No connection since")


def test_the_tasks_tab_draws_every_score_and_event_beside_a_replay(browser, tmp_path):
    record = load_history(run := saved_run(tmp_path / "maze", "moving-exit", TINY, 12))
    with served(run) as client, browser.new_page() as page:
        page.goto(f"{client.url}#tasks/0")
        expect(page.locator(".cell")).to_have_count(sum(len(c.scores) for c in record.columns))
        expect(page.locator(".timeline li")).to_have_count(len(record.events))
        page.get_by_role("link", name="Replay").click()
        expect(page.locator("canvas")).to_be_visible()


def test_a_population_is_read_questioned_and_edited(page, tmp_path):
    with served(trained(tmp_path / "run", KUHN | {"loop.rounds": 3})) as client:
        page.goto(f"{client.url}#population/0")
        program = f'# {MARKUP}\ndef act(obs):\n    if obs.card == "K":\n        return "call"\n'
        page.get_by_label("Program").fill(f"import os\n{program}")
        page.get_by_role("button", name="Score as a new policy").click()
        expect(page.get_by_role("status")).to_contain_text("`import os` is not allowed")
        page.get_by_label("Program").fill(program + '    return {"call": 1, "raise": 3}\n')
        page.get_by_role("button", name="Score as a new policy").click()
        expect(page.locator("[aria-selected=true]")).to_contain_text("by hand")
        expect(page.locator(".answer")).to_have_text("call 25%, raise 75% (line 5)")
        page.get_by_label("card").select_option('"K"')
        expect(page.locator(".answer b")).to_have_text("call 100% (line 4)")
        expect(page.get_by_text('if obs.card == "K": "call"')).to_be_visible()

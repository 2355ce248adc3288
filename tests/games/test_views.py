"""Checks the handlers behind the Play and Review tabs, for games other than Amazons."""

import re
from functools import cache
from pathlib import Path

import pytest

from board_runs import MARKUP, OTHELLO_PASS, ask, board_run
from sample_games import self_play
from volley.errors import BadInput
from volley.games import catalog
from volley.games.views.grid import grid_layout
from volley.store.replay_log import ReplayLog
from volley.store.run import RunFolder
from volley.web.views import views_of

RELAY = "board_runs:Relay"


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    return cache(lambda game: board_run(tmp_path_factory.mktemp("views") / "run", game))


def pasted(run, text):
    (listed,) = ask(run, "records", text=text)
    return listed["moves"]


@pytest.mark.parametrize(
    ("game", "files", "ranks"),
    [
        ("connect4", "1234567", ""),
        ("othello", "abcdefgh", "12345678"),
        ("gomoku5", "abcde", "54321"),
    ],
)
def test_a_grid_is_labelled_as_its_moves_are_written(run_of, game, files, ranks):
    layout = ask(run_of(game), "players")["layout"]
    assert (layout["files"], layout["ranks"]) == (list(files), list(ranks))
    assert layout["by_column"] == (game == "connect4")


def test_a_disc_lands_on_the_lowest_free_square_of_its_column(run_of):
    game = ask(run_of("connect4"), "game", moves=[[3], [3]])
    assert [row[3] for row in game["boards"][2]["grid"]] == [0, 0, 0, 0, 2, 1]
    assert [board["last_square"] for board in game["boards"]] == [None, 38, 31]
    assert [move["square"] for move in game["legal"]] == [35, 36, 37, 24, 39, 40, 41]


def test_a_pass_has_no_square_and_may_be_left_out_of_a_record(run_of):
    run = run_of("othello")
    moves = pasted(run, OTHELLO_PASS)
    assert ask(run, "game", moves=moves)["legal"] == [
        {"move": [64], "text": "pass", "square": None}
    ]
    assert ask(run, "reply", moves=moves, player="mcts", strength="Gentle", seed=1) == [64]
    assert ask(run, "game", moves=pasted(run, f"{OTHELLO_PASS} e3"))["texts"][-2:] == ["pass", "e3"]


def test_a_python_game_with_a_board_is_played_on_its_squares(run_of, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")
    game = ask(run_of("hex:Hex(size=2)"), "game", moves=[[1]])
    assert game["boards"][1]["grid"] == [[0, 1], [0, 0]]
    assert {move["text"]: move["square"] for move in game["legal"]} == {"a1": 0, "a2": 2, "b2": 3}


@pytest.mark.parametrize(
    ("actions", "winner", "chance"), [([0, 1], 0, 1), ([0, 0, 1], 1, 0), ([0, 0, 0], None, 0.5)]
)
def test_the_result_does_not_depend_on_turns_alternating(run_of, actions, winner, chance):
    run, moves = run_of(RELAY), [[action] for action in actions]
    game = ask(run, "game", moves=moves)
    assert (game["over"], game["winner"], game["legal"]) == (True, winner, [])
    assert game["movers"][:2] == [0, 0]
    assert game["boards"][-1]["text"] == f"{MARKUP} after {len(moves)}"
    assert ask(run, "analyze", moves=moves, player="mcts")["first_wins"] == chance
    with pytest.raises(BadInput, match="The game is over"):
        ask(run, "reply", moves=moves, player="mcts", strength="Gentle", seed=1)


@pytest.mark.parametrize(("played", "first_wins"), [(1, 1), (2, 0)])
def test_the_win_chance_is_the_first_players_whoever_moves(run_of, played, first_wins):
    analysis = ask(run_of(RELAY), "analyze", moves=[[0]] * played, player="mcts")
    assert (analysis["first_wins"], analysis["best"][0]["move"]) == (first_wins, [1])


@pytest.mark.slow
def test_an_openspiel_game_describes_its_moves_and_may_move_again(run_of):
    run = run_of("openspiel:dots_and_boxes")
    game = ask(run, "game", moves=pasted(run, "0 2 6 7"))  # the four sides of the first box
    assert game["movers"] == [0, 1, 0, 1, 1]
    assert game["texts"][0] == "P1(h,0,0) (0)"
    assert ask(run, "players")["layout"] is None


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"moves": [[0]] * 7}, "Move 7 is illegal"),
        ({"moves": [[-1]]}, "Move 1 is illegal"),
        ({"moves": [[2**70]]}, "Move 1 is illegal"),
        ({"moves": [[]]}, "Move 1 is illegal"),
        ({"moves": [[0], [1]] * 4}, "Move 8 is illegal: the game is over"),
        ({"start": "x"}, "only begin at its usual start"),
        ({"player": "classical"}, "^player: .* or mcts"),
        ({"player": "cmd:bot"}, "^player: "),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(run_of, request_, cause):
    with pytest.raises(BadInput, match=cause):
        ask(run_of("connect4"), "analyze", **{"moves": [], "player": "mcts"} | request_)


def test_the_games_of_a_saved_match_are_listed_one_by_one(run_of, tmp_path, command):
    saved = tmp_path / "games.txt"
    command("match", "mcts:2000", "random", "--game=connect4", "--games=2", "--save", saved)
    games = ask(run_of("connect4"), "records", text=saved.read_text())
    assert [game["label"] for game in games] == ["Pasted 1: Red won", "Pasted 2: Yellow won"]
    assert games[1]["note"] == "random (Red) against mcts:2000 (Yellow). Yellow won."


@pytest.mark.parametrize(
    ("text", "cause"),
    [("# nothing\n", "no moves"), ("44\n9", "^Move 3, '9'"), ("44\n# next\n49", "^Game 2: Move 2")],
)
def test_a_bad_record_names_its_game_and_move(run_of, text, cause):
    assert re.search(cause, ask(run_of("connect4"), "records", text=text))


def test_a_saved_game_outlasts_a_move_of_its_run_and_downloads_as_it_was_pasted(tmp_path):
    run = board_run(tmp_path / "run", "connect4")
    (game,) = ask(run, "records", text="# A note\n4453")
    assert ask(run, "save_game", game_id="a", game=game | {"id": "a", "changed": 1}) == ""
    moved = RunFolder(run.path.rename(tmp_path / "moved"))
    (saved,) = ask(moved, "saved_games")
    assert ask(moved, "download", game=saved)["text"] == "# Pasted 1. A note\n4 4 5 3\n"
    with pytest.raises(BadInput, match="game_id"):
        ask(moved, "save_game", game_id="../a", game=None)


def test_a_page_that_was_left_open_cannot_undo_another_pages_moves(run_of):
    def save(changed, moves, known):
        game = {"id": "a", "changed": changed, "label": "", "moves": moves}
        ask(run, "save_game", game_id="a", game=game, known=known)
        return sorted(game["moves"] for game in ask(run, "saved_games"))

    run = run_of("gomoku5")
    assert save(1, [[0], [1]], known=0) == [[[0], [1]]]
    assert save(2, [[0], [2]], known=1) == [[[0], [2]]]
    assert save(3, [[0], [1], [3]], known=1) == [[[0], [1], [3]], [[0], [2]]]


def test_a_game_that_cannot_be_saved_says_why(run_of, monkeypatch, tmp_path):
    run, game = run_of("connect4"), {"id": "a", "changed": 1, "label": "", "moves": []}
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    assert "cannot be written" in ask(run, "save_game", game_id="a", game=game)
    assert ask(run, "saved_games") == []


@pytest.mark.parametrize(
    ("grid", "side"), [([[2, 0], [0, 1]], 0), ([[1, 0], [0, 2]], 1), ([[1, 2], [2, 1]], None)]
)
def test_a_grid_has_a_bottom_side_only_if_the_sides_start_at_different_ends(
    grid, side, monkeypatch
):
    monkeypatch.setattr(rules := catalog.load_game("othello"), "grid", lambda position: grid)
    assert grid_layout(rules).bottom_side == side


def test_self_play_games_are_listed_and_can_be_replayed(run_of):
    run = run_of("connect4")
    log = ReplayLog(run / "replay")
    log.append(1, 1, self_play(run.config(), 3))
    log.close()
    games = ask(run, "self_play")
    assert [game["label"].partition(":")[0] for game in games] == ["Game 3", "Game 2", "Game 1"]
    for listed in games:
        assert len(ask(run, "game", moves=listed["moves"])["texts"]) == len(listed["moves"]) > 0


def test_a_run_that_is_not_trusted_has_the_tabs_but_loads_no_game(run_of, monkeypatch, tmp_path):
    run, loaded = run_of(RELAY), []
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(catalog, "load_game", lambda *name: loaded.append(name))
    assert list(views_of(run).tabs) == ["play", "review"]
    requests = {
        "players": {},
        "self_play": {},
        "game": {"moves": []},
        "records": {"text": "0"},
        "download": {"game": {"label": "", "moves": [], "note": ""}},
        "judge": {"moves": [[0]], "player": "mcts"},
        "analyze": {"moves": [], "player": "mcts"},
        "reply": {"moves": [], "player": "mcts", "strength": "Gentle", "seed": 0},
    }
    for name, arguments in requests.items():
        with pytest.raises(BadInput, match="--trust"):
            ask(run, name, **arguments)
    assert loaded == []

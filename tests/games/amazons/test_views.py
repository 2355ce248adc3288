"""Checks the handlers behind the Play and Review tabs."""

import json
from pathlib import Path

import pytest

from board_runs import ask
from dashboard_runs import new_run, run_with_a_net
from volley.errors import BadInput

OPENING = [31, 19, 21]  # b1-b3/d3 on 6x6
# White has two squares to itself and Black none, so White wins whoever moves.
DECIDED = "BBBBxx/xxxxxx/xxxxxx/xxxxxx/xxxxxx/WWWW.."


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_with_a_net(tmp_path_factory.mktemp("views") / "run")


def test_the_legal_squares_make_up_every_first_move(run):
    rows = json.loads((Path(__file__).parent / "perft.json").read_text())
    legal = ask(run, "game", moves=[])["legal"]
    moves = sum(len(arrows) for amazon in legal.values() for arrows in amazon.values())
    assert moves == next(row["perft"][0] for row in rows if row["name"] == "start6")


def test_a_game_gives_each_board_and_names_its_moves(run):
    game = ask(run, "game", moves=[OPENING])
    assert game["boards"][1] == ".B..B.B....B.......W.x..W....W....W."
    assert (game["texts"], game["winner"]) == (["b1-b3/d3"], None)
    assert set(game["legal"]) == {"1", "4", "6", "11"}
    assert ask(run, "game", moves=[], start=f"{DECIDED} B")["winner"] == 0


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        ([OPENING, OPENING], "Move 2 .* no amazon on b1"),
        ([[31, 19, 36]], "off the board"),
        ([[31]], "three squares"),
    ],
)
def test_an_illegal_move_is_named(run, moves, cause):
    with pytest.raises(BadInput, match=cause):
        ask(run, "game", moves=moves)


@pytest.mark.parametrize("player", ["latest", "best", "1", "classical"])
def test_every_opponent_replies_with_a_legal_move(run, player):
    move = ask(run, "reply", moves=[OPENING], player=player, strength="Gentle", seed=1)
    assert ask(run, "game", moves=[OPENING, move])["boards"][2].count("x") == 2


@pytest.mark.parametrize("player", ["cmd:bot", "../other", "greedy", "mcts", 3])
def test_only_the_runs_own_nets_and_classical_can_be_asked_for(run, player):
    with pytest.raises(BadInput, match=r"^player: |has no version 3"):
        ask(run, "analyze", moves=[], player=player)


@pytest.mark.parametrize("mover", "WB")
def test_the_win_chance_is_whites_whoever_moves(run, mover):
    analysis = ask(run, "analyze", moves=[], start=f"{DECIDED} {mover}", player="latest")
    assert (analysis["first_wins"], analysis["proven"], len(analysis["territory"])) == (1, True, 36)
    assert bool(analysis["best"]) == (mover == "W")


def test_self_play_games_are_listed_newest_first_and_can_be_replayed(run):
    games = ask(run, "self_play")
    assert games[-1]["label"].startswith("Game 1: ") and len(games) >= 3
    for listed in games:
        assert len(ask(run, "game", moves=listed["moves"])["texts"]) == len(listed["moves"]) > 0


def test_a_record_of_another_size_is_judged_by_classical(run):
    (listed,) = ask(run, "records", text="1. d1-d7 (g7) a7-d4 (a7)")
    record = {"moves": listed["moves"], "start": listed["start"]}
    assert ask(run, "game", **record)["texts"] == ["d1-d7/g7", "a7-d4/a7"]
    assert ask(run, "analyze", **record, player="classical")["best"]
    with pytest.raises(BadInput, match="plays on 6x6"):
        ask(run, "analyze", **record, player="latest")


def test_a_downloaded_record_keeps_its_players_its_result_and_its_board(run):
    (listed,) = ask(run, "records", text="(;GM[18]SZ[10]PB[Ann]PW[Bo]RE[W+];B[djddgd])")
    file = ask(run, "download", game=listed)
    assert (file["suffix"], ask(run, "records", text=file["text"])) == (".sgf", [listed])
    assert listed["label"] == "Pasted 1: Black won (Ann against Bo)"


def test_the_games_of_a_saved_match_can_be_told_apart(run, tmp_path, command):
    command("match", "classical:3000", "random", "--size=6", "--games=3", "--save", tmp_path / "m")
    assert [game["label"] for game in ask(run, "records", text=(tmp_path / "m").read_text())] == [
        "Pasted 1: White won (classical:3000 against random)",
        "Pasted 2: Black won (random against classical:3000)",
        "Pasted 3: White won (classical:3000 against random)",
    ]


def test_a_run_with_no_net_offers_none(tmp_path):
    run = new_run(tmp_path / "run", device="stub")
    assert (ask(run, "players")["versions"], ask(run, "self_play")) == ([], [])

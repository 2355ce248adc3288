"""Checks the C++ games' rules against OpenSpiel's, and their notation against known games."""

import random

import numpy as np
import pyspiel
import pytest

from volley.errors import BadInput
from volley.games.catalog import load_game


@pytest.mark.parametrize(
    ("name", "theirs", "games", "results"),
    [
        ("connect4", "connect_four", 1500, {1, 0, -1}),
        ("othello", "othello", 100, {1, 0, -1}),
        ("gomoku", "mnk(m=15,n=15,k=5)", 20, {1, -1}),
        ("gomoku9", "mnk(m=9,n=9,k=5)", 50, {1, -1}),
        ("gomoku6", "mnk(m=6,n=6,k=5)", 50, {1, 0, -1}),
        ("toy", "mnk(m=4,n=4,k=3)", 50, {1, -1}),
    ],
)
def test_random_games_follow_openspiels_rules(name, theirs, games, results):
    rules, game, rng = load_game(name), pyspiel.load_game(theirs), random.Random(0)
    seen, played = set(), set()
    for _ in range(games):
        position, state = rules.start(), game.new_initial_state()
        while not state.is_terminal():
            assert rules.engine.legal(position.board) == state.legal_actions()
            assert (position.mover, position.result) == (state.current_player(), None)
            played.add(action := rng.choice(state.legal_actions()))
            state.apply_action_with_legality_check(action)
            position = position.after((action,))
        assert position.result == state.returns()[position.mover]
        assert rules.engine.legal(position.board) == []
        seen.add(int(state.returns()[0]))
    assert seen >= results
    assert name != "othello" or 64 in played  # The pass has been compared too.


def planes_after(name, moves):
    rules = load_game(name)
    shape, row = rules.engine.shape, rules.engine.encode(rules.read_position(moves).board)
    bits = np.unpackbits(row.reshape(shape.planes, -1), axis=1, bitorder="little")
    return [set(np.flatnonzero(plane).tolist()) for plane in bits]


def test_connect_fours_planes_show_where_stones_land_and_where_they_win():
    planes = planes_after("connect4", "22334")  # Red has three in the bottom row, and is waiting.
    assert planes[0] == {35, 22, 23, 31, 39, 40, 41}
    assert (planes[1], planes[2]) == ({29, 30}, {36, 37, 38})
    assert (planes[6], planes[11]) == (set(), {35, 39})


def test_the_shortest_game_of_othello_is_read_in_its_usual_notation():
    rules = load_game("othello")
    assert sorted(rules.legal_moves(rules.start())) == ["c4", "d3", "e6", "f5"]
    end = rules.read_position("E6, F4, E3, F6, G5, D6, E7, F5, C5")
    assert (end.mover, end.result) == (1, -1)
    assert np.bincount(np.ravel(rules.grid(end))).tolist() == [51, 13]


@pytest.mark.parametrize("game", ["F5d6C3", "1.f5 d6\r2.c3", "1) f5\n2) d6\n3) c3"])
def test_othello_is_read_from_a_transcript_and_from_a_numbered_list(game):
    assert load_game("othello").read_moves(game) == [(37,), (43,), (18,)]


def test_a_forced_pass_may_be_written_or_left_out():
    rules, rng, moves = load_game("othello"), random.Random(3), []
    while "pass" not in moves[:-1]:
        legal = list(rules.legal_moves(rules.read_position(moves)))
        moves = [*moves, rng.choice(legal)] if legal else []
    assert rules.read_moves([move for move in moves if move != "pass"]) == rules.read_moves(moves)


@pytest.mark.parametrize(
    "game",
    [
        "4453",
        "4 4 5 3",
        "\ufeff# A game.\r\n4,4,5,3\r\n",
        [4, 4, 5, 3],
        "1. 4 4 2. 5 3 # so far",
        "```text\n\x1b[32m44\x1b[0m53\n```",
        '"4","4","5","3"',
        "\uff14\uff14\u200b53",
    ],
)
def test_a_game_is_read_however_its_moves_are_set_out(game):
    assert load_game("connect4").read_moves(game) == [(3,), (3,), (4,), (2,)]


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ("1111111", "Move 7, '1', is illegal: the legal moves are 2, 3, 4, 5, 6, 7."),
        ("4 4 5 3.", "Move 5, '.', is illegal"),
        ("12121211", "Move 8, '1', is illegal: the game is over."),
    ],
)
def test_an_illegal_move_is_named(moves, message):
    with pytest.raises(BadInput, match=message):
        load_game("connect4").read_moves(moves)


@pytest.mark.parametrize(
    ("name", "message"),
    [("gomoku16", "from 5 to 15"), ("connect5", "games are amazons6.*othello.*module:factory")],
)
def test_an_unknown_game_is_refused_with_the_choices(name, message):
    with pytest.raises(BadInput, match=message):
        load_game(name)

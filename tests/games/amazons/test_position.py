"""Checks the rules against known perft counts and OpenSpiel, and the text of a position."""

import json
import random
from pathlib import Path

import pyspiel
import pytest

from volley.errors import BadInput
from volley.games.amazons.position import SIZES, Move, Position, rules

PERFT = json.loads((Path(__file__).parent / "perft.json").read_text())


def slow_if_large(row):
    return pytest.param(row, id=row["name"], marks=[pytest.mark.slow] * (row["perft"][2] > 2e9))


@pytest.mark.parametrize("row", [slow_if_large(row) for row in PERFT])
def test_perft_gives_every_known_count(row):
    position = Position.parse(f"{'/'.join(row['rows'])} {row['to_move']}", row["size"])
    assert [position.perft(depth) for depth in (1, 2, 3)] == row["perft"]
    if row["name"].startswith("start"):
        assert position == Position.start(row["size"])


@pytest.mark.parametrize("size", SIZES)
def test_legal_moves_agree_with_openspiel_through_a_thousand_random_games(size):
    game, ours, rng = (
        pyspiel.load_game("amazons", {"board_size": size}),
        rules(size),
        random.Random(1),
    )
    for _ in range(1000):
        state, board = game.new_initial_state(), ours.start()
        while legal := ours.legal(board):
            assert legal == state.legal_actions()
            square = rng.choice(legal)
            state.apply_action_with_legality_check(square)
            board = ours.play(board, square)
        assert state.is_terminal()
        assert state.returns()[Position(size, board).mover] == -1


def test_an_arrow_may_land_on_the_square_just_left_but_not_beyond_an_amazon():
    start = Position.start(6)
    assert str(start.after(Move(31, 25, 31))) == ".B..B./B....B/....../....../WW...W/.x..W. B"
    with pytest.raises(ValueError, match="not legal"):
        start.after(Move(31, 33, 35))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (".B..B./B....B/....../....../W....W/.W..W.", "W or B for the mover"),
        (".B..B./B....B/....../W....W/.W..W. W", "has 6 rows, and this has 5"),
        (".B..B./B....B/...../....../W....W/.W..W. W", "row 3 has 5 squares"),
        (".B..B./B....B/..Q.../....../W....W/.W..W. W", "row 3 holds 'Q'"),
        (".B..B./B....B/..W.../....../W....W/.W..W. W", "W has 5 amazons"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        Position.parse(text, 6)

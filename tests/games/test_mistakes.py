"""Checks that a mark needs a deeper search to agree with it."""

from volley.games.analysis import Analysis, Analyzer, Candidate
from volley.games.catalog import load_game
from volley.games.mistakes import confirm, first_judgement
from volley.games.player_spec import parse_player

RULES = load_game("connect4")


def judged(game, column):
    analyzer = Analyzer(parse_player("mcts:500", None), RULES)
    return confirm(analyzer, RULES.read_position(game), (column - 1,))


def test_overlooking_a_win_in_one_is_a_blunder_and_the_win_is_named():
    judgement = judged("414141", 7)
    assert (judgement.mark, judgement.cost, judgement.before.best[0].move) == ("??", 1, (3,))


def test_a_move_in_a_lost_position_is_cleared_of_a_shallow_searchs_mark():
    game = "33445"  # Red has three in a row with both ends open, so every move loses.
    hopeful, lost = Analysis(0.5, False, [Candidate((1,), 0.5, 1)], {}), Analysis(1, True, [], {})
    assert first_judgement(RULES.read_position(game), (5,), hopeful, lost).mark == "??"
    assert judged(game, 6).mark == judged(game, 2).mark == ""

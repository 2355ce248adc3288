"""Checks games that are written in Python or come from OpenSpiel, and their faults' messages."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness import config_of
from sample_games import self_play
from volley.algorithms.alphazero.experience import record_dtype, sample_dtype
from volley.algorithms.alphazero.player import MctsPlayer
from volley.algorithms.alphazero.rating.budget import RatingBudget
from volley.errors import BadInput
from volley.games.catalog import load_checked_game, load_game
from volley.games.players import Budget, Turn

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("flat_rows", r"observation\(\) returned the shape \[3, 5\], which must be \[planes,"),
        ("shrinking", r"observation\(\) returned the shape \[\d\], and at the start \[10\]"),
        ("infinite", r"observation\(\) must return finite numbers"),
        ("stuck", r"legal_actions\(\) is empty in a position where result\(\) is None"),
        ("out_of_range", r"legal_actions\(\) holds 2, .* from 0 to 1"),
        ("masked", r"legal_actions\(\) holds .*True.* must be a whole number"),
        ("shallow", r"copy\(\) shares state with its original"),
        ("same", r"copy\(\) must return a new"),
        ("forgetful", r"copy\(\) returned a position whose .* is not the original's"),
        ("endless", r"result\(\) is still None after max_moves = 10 moves"),
        ("skewed", r"symmetries\[0\] does not commute with the rules: after the actions"),
        ("short", r"symmetries\[0\].squares must hold each number from 0 to 14 once"),
        ("signed", r"to_move\(\) returned -1, which must be 0 or 1"),
        ("scored", r"result\(\) returned 7"),
        ("raising", r"in play\(\d\), raised ZeroDivisionError.*small_games.py, line"),
        ("immutable", r"play\(\) returned a new position, and must change its own"),
        ("unsized", "max_moves must be a whole number"),
        ("broken", "when called with no arguments, raised TypeError"),
        ("np.pi", "must be a function or a class that makes the game"),
        ("Nim(7)", "give each argument a name"),
    ],
)
def test_a_mistake_in_a_game_is_named_before_training(game, message):
    with pytest.raises(BadInput, match=message):
        config_of({"game": f"small_games:{game}"}, "boardgame")


@pytest.mark.parametrize("game", ["stuck", "endless", "shrinking", "signed", "scored", "raising"])
def test_a_mistake_that_the_first_games_miss_is_still_named_in_the_search(game):
    config = config_of({"game": "small_games:Nim"}, "boardgame")
    with pytest.raises(BadInput, match=f"small_games:{game}"):
        self_play(config.model_copy(update={"game": f"small_games:{game}"}), 4)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("kuhn_poker", "has hidden information and has chance events"),
        ("backgammon", "has chance events"),
        ("matrix_rps", "has simultaneous moves"),
        ("quoridor(players=4)", "is for 4 players"),
        ("breakthru", "Did you mean breakthrough"),
        ("breakthrough(row=6)", "cannot load it. Unknown parameter 'row'"),
    ],
)
def test_another_kind_of_openspiel_game_is_refused_with_the_reason(game, message, capfd):
    with pytest.raises(BadInput, match=message):
        config_of({"game": f"openspiel:{game}"}, "boardgame")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["match", "tournament"])
def test_what_a_game_prints_stays_out_of_json(command, monkeypatch, name):
    monkeypatch.setattr("volley.machine.cores", lambda: 3)
    flags = "--game=small_games:Talkative", "--games=6", "--json"
    code, printed, errors = command(name, "mcts:10", "random", *flags)
    assert code == 0 and "playing" in errors
    assert len(json.loads(printed)["players"]) == 2


def test_a_generous_max_moves_does_not_delay_the_first_rating():
    tight, roomy = (
        RatingBudget.for_new_run(config_of({"game": f"small_games:{game}"}, "boardgame"))
        for game in ("Nim", "roomy")
    )
    assert roomy.game_evaluations == tight.game_evaluations


@pytest.mark.parametrize(("game", "advised"), [("kalah", True), ("gomoku99", False)])
def test_only_an_unknown_name_is_told_how_to_name_other_games(game, advised):
    with pytest.raises(BadInput) as refusal:
        load_game(game)
    assert ("module:factory" in str(refusal.value)) == advised


def test_the_preset_asks_for_a_game():
    with pytest.raises(BadInput, match="name your game"):
        config_of({}, "boardgame")


def test_the_example_is_short_and_passes_the_checks():
    rules = load_checked_game("hex:Hex(size=3)", str(EXAMPLES))
    assert rules.read_position("b1 a1 b2 a2 b3").result == -1  # White is to move, and has lost.
    assert rules.read_position("a1 a2 b1 b2 c3 c2").result == -1
    assert len((EXAMPLES / "hex.py").read_text().splitlines()) < 100


def mover_wins(position, rules):
    if position.result is not None:
        return position.result > 0
    after = [position.after(move) for move in rules.legal_moves(position).values()]
    return any(mover_wins(each, rules) == (each.mover == position.mover) for each in after)


@pytest.mark.parametrize("game", ["Nim", "Greed"])
@pytest.mark.parametrize("stones", [5, 6, 7])
def test_searches_agree_with_minimax_whether_or_not_the_turn_passes(game, stones):
    config = config_of({"game": f"small_games:{game}(stones={stones})"}, "boardgame")
    rules, start = config.rules, config.rules.start()
    blind = MctsPlayer(config, lambda rows: np.zeros((len(rows), 4), np.float16), 500)
    for player in (blind, rules.player("mcts", Budget(500))):
        after = start.after(*player.moves([Turn(start, (), 0)]))
        assert (mover_wins(after, rules) == (after.mover == 0)) == mover_wins(start, rules)


@pytest.mark.parametrize("game", ["small_games:Greed", "openspiel:dots_and_boxes", "othello"])
def test_samples_hold_their_position_and_their_own_movers_result(game):
    config = config_of({"game": game, "search.random_moves": 0}, "boardgame")
    engine, experience = config.rules.engine, self_play(config, 1)
    samples = np.frombuffer(experience.parts[0], sample_dtype(config.shape))
    (record,) = np.frombuffer(experience.parts[1], record_dtype(config.shape))
    rows, legal, policy, _ = engine.training_batch(
        samples.view(np.uint8).reshape(len(samples), -1), np.zeros(len(samples), np.uint8)
    )
    position, index = config.rules.start(), 0
    for action in record["actions"][: record["length"]].tolist():
        if len(actions := engine.legal(position.board)) > 1:
            assert (rows[index] == engine.encode(position.board)).all()
            assert np.flatnonzero(legal[index]).tolist() == actions
            assert policy[index, actions].sum() == pytest.approx(1, abs=0.01)
            assert samples["result"][index] == record["result"] * (1 - 2 * position.mover)
            index += 1
        position = position.after((action,))
    assert index == len(samples) and position.result * (1 - 2 * position.mover) == record["result"]


def test_a_symmetry_mirrors_a_samples_planes_and_policy_together():
    config = config_of({"game": "small_games:Strip"}, "boardgame")
    samples = np.frombuffer(self_play(config, 1).parts[0], np.uint8)
    samples = samples.reshape(-1, sample_dtype(config.shape).itemsize)
    plain, mirrored = (
        config.rules.engine.training_batch(samples, np.full(len(samples), symmetry, np.uint8))[:3]
        for symmetry in (0, 1)
    )
    for original, image in zip(plain, mirrored, strict=True):
        assert (original.reshape(-1, 5)[:, ::-1] == image.reshape(-1, 5)).all()
        assert (original != image).any()


def test_two_names_of_one_game_are_the_same_game():
    names = ["breakthrough(rows=6,columns=6)", "breakthrough(columns=6, rows=6)", "breakthrough"]
    first, second, other = (load_game(f"openspiel:{name}").identity for name in names)
    assert first == second != other
    assert load_game("gomoku").identity == load_game("gomoku15").identity

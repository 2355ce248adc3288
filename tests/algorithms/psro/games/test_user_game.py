import json

import pytest

from harness import config_of
from psro_runs import QUICK, auction, executed, manuals_game, probs_of, searched, trained
from volley.algorithms.psro.games.registry import load_game
from volley.algorithms.psro.matches import probes
from volley.errors import BadInput
from volley.store.run import RunFolder


def test_a_run_keeps_its_users_game_and_needs_the_file_no_more(command, tmp_path):
    path, run = manuals_game(tmp_path), tmp_path / "run"
    path.write_text(source := path.read_text() + "print('loaded')\n")
    few = {"loop.screening": 4, "loop.episodes": 4, "search.episodes": 2, "loop.rounds": 1}
    settings = QUICK | few | {"game": str(path)}
    trained(run, settings, "psro")

    path.write_text(source.replace("stake = 2", "stake = 3"))
    train = ["train", "psro", "--json", f"--set=game={path}"]
    for flags in (["--run", run], ["--run", tmp_path / "next", "--from", run]):
        code, _, err = command(*train, *flags)
        assert (code, "is not the game that" in err) == (2, True), err

    path.unlink()
    load_game.cache_clear()
    code, out, _ = command(*train, "--run", run, "--set=loop.rounds=2")
    assert (code, json.loads(out)["statistics"]["rounds"]) == (0, 2)
    assert RunFolder(run).config().game_source == source


def test_search_writes_the_same_rules_over_a_list_whatever_the_unit_of_the_payoffs(tmp_path):
    small, large = (searched(auction(tmp_path, unit=unit), 1) for unit in (2**-20, 2**20))
    sources = [member.source for member in small.members]
    assert sources == [member.source for member in large.members]
    assert "obs.prizes[" in "".join(sources)
    side, obs = small.game.sides[0], probes(small.game, 0)
    for source in sources:
        assert probs_of(small.config, source, obs) == pytest.approx(executed(source, side, obs))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("RULES =", "NOTES =", "RULES: Field required"),
        ("def play", "def go", "no function play"),
        ("range(1, 7)", "6", "write die as"),
        ('"die": dice[0]', '"eyes": dice[0]', "the field die is missing"),
        ("rng.randint(1, 6)", "1 / 0", r"line \d+: ZeroDivisionError"),
        ("return 1, -1", "return 1, 1", "need ZERO_SUM = False"),
        ("def play(rng):", "def play(rng)", "expected ':'"),
        ("LOSS =", "ZERO_SUM = False\nLOSS =", "is for zero-sum games"),
        ("range(1, 7)", "[0.5, 1.5]", "write die as"),
        ("dice, stake =", "raise SystemExit('no')\n    dice, stake =", r"line \d+: SystemExit"),
        ("def play(rng):", "SIDES = ['a', 'b']\ndef play(rng):\n    return 0, 0", "never had a"),
        ("range(1, 7))", "range(1, 7), 2)", "must be a list of 2"),
        ("SOMETIMES_ILLEGAL", "UNUSED", "list it in SOMETIMES_ILLEGAL"),
    ],
)
def test_a_mistake_in_a_users_game_is_named_before_a_run_is_made(tmp_path, old, new, message):
    path = manuals_game(tmp_path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BadInput, match=message):
        config_of({"game": str(path), "loop.solver": "nash"}, "psro")

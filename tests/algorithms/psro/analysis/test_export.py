import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest

from psro_runs import MINE, auction, kuhn, probs_of, with_policies
from volley.algorithms.psro.analysis import export
from volley.algorithms.psro.analysis.export import export_source
from volley.algorithms.psro.analysis.export_check import checked_export
from volley.algorithms.psro.analysis.overview import load_population
from volley.algorithms.psro.policy_files import HEADING_LINES, file_texts
from volley.errors import Failure

FIRST_LEGAL = "def act(obs):\n    return obs.legal[0]\n"
REMEMBERING = """import random
def act(obs):
    seen = [step.theirs for step in obs.history] + [step.action for step in obs.history]
    return random.choice([obs.legal[0], *set(seen) & set(obs.legal)])
"""


@pytest.mark.usefixtures("no_sandbox")
def test_the_export_plays_the_mixture_without_volley(psro, run, tmp_path):
    psro("export", "--out", out := tmp_path / "mixture.py")
    obs = {"seat": 0, "card": "K", "betting": "", "facing": False, "legal": ["call"]}
    script = f"print(Policy().act({obs}))"
    alone = subprocess.run(
        [sys.executable, "-IS", "-c", out.read_text() + script], capture_output=True
    )
    assert alone.stdout == b"call\n"
    population, names = load_population(run), runpy.run_path(out)
    side, obs = population.game.sides[0], population.game.tree.obs
    weights = {make.__name__: weight for make, weight in names["MIXTURES"]["player"].items()}
    assert weights == {m.name: m.weight for m in population.members if m.weight}
    for policy in (names["Policy"](seed=seed) for seed in range(8)):
        rows = [policy.probabilities(side.decode(row)) for row in obs.T]
        expected = probs_of(population.config, population.find(policy.name).source, obs)
        np.testing.assert_allclose(
            [[row.get(a, 0) for a in side.actions] for row in rows], expected
        )


def only(config, source):
    """Returns a population whose mixture is this one program, without playing it."""
    population, _ = with_policies(config, 'def act(obs):\n    return "low"\n')
    first, member = population.members
    first.weight, member.weight, member.source = 0, 1, source
    return population


def test_the_export_does_not_depend_on_the_order_in_which_a_game_lists_legal_actions(tmp_path):
    exec(export_source(only(auction(tmp_path), FIRST_LEGAL)), names := {})
    seen = {"prizes": [1, 2, 3], "theirs": "pass", "legal": ["pass", "low", "high"]}
    assert names["Policy"]().act(seen) == "high"  # Training lists them in the order of ACTIONS.


def test_the_export_keeps_the_history_of_its_match(tmp_path):
    source = "def act(obs):\n    return obs.history[0].theirs if obs.history else 'pass'\n"
    exec(export_source(only(auction(tmp_path), source)), names := {})
    policy = names["Policy"]()
    actions = [policy.act({"prizes": [0] * 3, "theirs": bid}) for bid in ("low", "high", "low")]
    assert actions == ["pass", "high", "high"]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_program_with_a_history_of_its_own_sees_only_the_games_fields(tmp_path):
    source = "history = []\ndef act(obs):\n    return 'low' if len(obs) == 3 else 'pass'\n"
    exec(checked_export(only(auction(tmp_path), source)), names := {})
    assert names["Policy"]().act({"prizes": [0] * 3, "theirs": "low"}) == "low"


@pytest.mark.usefixtures("no_sandbox")
def test_the_check_runs_no_code_outside_the_sandbox_when_two_policies_share_a_name(tmp_path):
    marker = tmp_path / "ran"
    population = only(auction(tmp_path), f"open({str(marker)!r}, 'w').close()\n{FIRST_LEGAL}")
    for member in population.members:
        member.name, member.weight = "p0", 0.5
    with pytest.raises(Failure):
        checked_export(population)
    assert not marker.exists()


def test_an_export_that_would_decide_differently_is_not_written(
    command, run, tmp_path, monkeypatch
):
    monkeypatch.setattr(export, "_PLAYER", export._PLAYER.replace("{choice: 1}", "{'call': 1}"))
    code, _, err = command("export", run, "--format", "python", "--out", out := tmp_path / "a.py")
    assert (code, "would decide differently" in err, out.exists()) == (1, True, False)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize("source", [FIRST_LEGAL, REMEMBERING])
def test_the_check_passes_sandboxed_programs_and_catches_a_changed_order(
    tmp_path, monkeypatch, source
):
    population = only(auction(tmp_path), source)
    assert "def p1" in checked_export(population)
    unsorted = export._PLAYER.replace('fields["legal"] = list(legal)', "pass")
    monkeypatch.setattr(export, "_PLAYER", unsorted)
    with pytest.raises(Failure, match="p1 would decide differently"):
        checked_export(population)


def test_the_export_forgets_between_calls_in_poker_and_names_no_encoding():
    source = "seen = []\ndef act(obs):\n    seen.append(1)\n    return obs.legal[len(seen)]\n"
    population, _ = with_policies(kuhn(), MINE)
    for member in population.members:
        member.source, member.origin = source, "my-coding:7b"
    exec(export_source(population).encode(), names := {})
    policy = names["Policy"]()
    assert [policy.act({}), policy.act({})] == ["call", "call"]
    for text in file_texts(population).values():
        compile(text.encode(), "policy", "exec")
        assert text.splitlines()[HEADING_LINES:] == source.splitlines()

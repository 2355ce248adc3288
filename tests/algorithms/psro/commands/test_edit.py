import json
import shutil
from pathlib import Path

import pytest

from psro_runs import MINE
from volley.algorithms.psro.analysis.overview import load_population
from volley.telemetry.status import read_status

pytestmark = pytest.mark.usefixtures("no_sandbox")

# The run's mixture has yet to meet a bluff, so this changes it.
BLUFFER = """def act(obs):
    if obs.card == "K" and obs.facing:
        return "call"
    if obs.facing:
        return "fold"
    if obs.card == "K":
        return "raise"
    if obs.card == "J" and obs.seat == 1:
        return "raise"
    return "call"
"""


def test_a_table_is_scored_into_a_stopped_run_with_no_sandbox(psro, run, mine, tmp_path):
    population = load_population(run)
    assert (population.find(mine).source, population.round) == (MINE, 4)
    assert psro("add", tmp_path / "mine.py").items() >= {"name": mine, "added": False}.items()


def test_an_edit_that_is_refused_is_kept_for_another_try(command, psro, run, mine, monkeypatch):
    sed = shutil.which("sed", path="/usr/bin:/bin")
    monkeypatch.setenv("VISUAL", f"{sed} -i s/call/raise/")
    code, _, err = command("psro", "edit", run, mine)
    assert (code, "illegal" in err, "is kept in" in err) == (2, True, True)
    monkeypatch.setenv("VISUAL", f"""{sed} -i '$s/"raise"/{{"raise": 1, "call": 1}}/'""")
    assert psro("edit", mine)["parent"] == mine
    assert psro("audit")["refused"] == []


@pytest.mark.slow
def test_nash_conv_follows_a_policy_that_is_added_and_removed(command, psro, run, tmp_path):
    def measured():
        """Returns OpenSpiel's `nash_conv`, once `show` and the status have been seen to agree."""
        exact = json.loads(command("eval", run, "--json")[1])["nash_conv"]
        shown = [psro("show")["rounds"][-1]["exploitability"], psro("show")["nash_conv"]]
        assert [*shown, read_status(run).statistics["nash_conv"]] == pytest.approx([exact] * 3)
        return exact

    (tmp_path / "bluffer.py").write_text(BLUFFER)
    before, added = measured(), psro("add", tmp_path / "bluffer.py")
    assert added["comparison"]["nash_conv"] == pytest.approx([before, measured()])
    assert measured() != pytest.approx(before)
    kept = psro("remove", added["name"])["file"]
    assert (Path(kept).read_text(), measured()) == (BLUFFER, pytest.approx(before))

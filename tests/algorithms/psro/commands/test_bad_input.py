import pytest

from psro_runs import MINE
from volley.algorithms.psro.analysis.overview import load_population

pytestmark = pytest.mark.usefixtures("no_sandbox")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "p999"], "no policy 'p999'"),
        (["what-if", "p0", "colour=red"], "colour is not a field"),
        (["what-if", "p0", "card=A"], "must be one of 'J', 'Q', 'K'"),
        (["what-if", "p0", "legal=jump"], "must list some of"),
        (["blend", "p0"], "two or more"),
        (["blend", "p0", "p1", "p0.py:2"], "named twice"),
        (["blend", "p0:x", "p1"], "such as p0:0.7"),
        (["blend", "p0:-1", "p1"], "above 0"),
        (["add", "absent.py"], "No such file"),
        (["add", "os.py"], "line 1: `import os` is not allowed"),
        (["add", "slip.py"], "line 3: 'crad' is not a field. The nearest is 'card'"),
        (["remove", "p0"], "Only a policy that was added by hand"),
        (["add", "code.py"], "sudo apt install bubblewrap"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(
    command, run, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "os.py").write_text("import os\n" + MINE)
    (tmp_path / "code.py").write_text("def act(obs):\n    return obs.legal[0]\n")
    (tmp_path / "slip.py").write_text(MINE.replace("card", "crad"))
    before = load_population(run).record
    code, _, err = command("psro", arguments[0], run, *arguments[1:])
    assert (code, message in err) == (2, True), err
    assert load_population(run).record == before

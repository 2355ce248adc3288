"""Checks which net an exported bot gets, and the distillation of a smaller one."""

import json

import numpy as np
import pytest

from exported_bots import GPU_NET, SavedRun, bot_outputs, built, export
from volley.algorithms.alphazero.export import distil, selection
from volley.algorithms.alphazero.net import Net
from volley.cli import export as command
from volley.errors import BadInput
from volley.plugin.torch_state import to_arrays


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return SavedRun(tmp_path_factory.mktemp("export"), {"game": "amazons8"})


def test_a_large_net_goes_whole_into_the_data_folder(tmp_path, capsys):
    saved = SavedRun(tmp_path, {"game": "amazons8", **GPU_NET})
    export(saved.name, "botzone", tmp_path / "bot.cpp", data=True, trial_games=2, as_json=True)
    (weights,) = tmp_path.glob("data/*")
    assert json.loads(capsys.readouterr().out)["distilled"] is None
    assert weights.stat().st_size > 2 * 12 * 9 * 64 * 64
    assert f'"data/{weights.name}"' in (tmp_path / "bot.cpp").read_text()
    with pytest.raises(BadInput, match="0 usable positions in its replay"):
        export(saved.name, "botzone", tmp_path / "whole.cpp")


@pytest.mark.parametrize(
    "data", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["too large", "too slow"]
)
def test_a_net_that_a_bot_cannot_hold_is_distilled(tmp_path, capsys, data):
    slow = {"game": "amazons10", "net.blocks": 8, "net.channels": 96} if data else {}
    saved = SavedRun(tmp_path, GPU_NET | slow, positions=150)
    out = tmp_path / "bot.cpp"
    export(saved.name, "botzone", out, data=data, distil_steps=2, as_json=True)
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert ("too slow" if data else "too large") in printed.err
    assert result["distilled"]["steps"] == 2 and result["files"][str(out)] <= 750_000
    assert (result["blocks"], result["channels"]) == ((6, 64) if data else (4, 64))


@pytest.mark.parametrize(
    ("wins", "chosen"), [([5], (6, 64)), ([6, 4], (4, 64)), ([9, 6, 7], (2, 32))], ids=str
)
def test_a_student_is_exported_only_if_it_beats_the_larger_nets(
    tmp_path, monkeypatch, capsys, wins, chosen
):
    saved, results = SavedRun(tmp_path, GPU_NET), iter(wins)

    def untrained(request, config, weights, size):
        small = config.model_copy(update={"net": size})
        return small, to_arrays(Net(small)), distil.Agreement(0, 0, 0, 0)

    monkeypatch.setattr(distil, "distil", untrained)
    monkeypatch.setattr(
        selection, "play_match", lambda *players, **rules: (won := next(results), 10 - won)
    )
    export(saved.name, "botzone", tmp_path / "bot.cpp", data=True, trial_games=10, as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["blocks"], result["channels"]) == chosen
    assert [trial["wins"] for trial in result["trials"]] == wins


@pytest.mark.slow
def test_a_grown_net_plays_its_student_and_the_winner_is_built(tmp_path, capsys):
    saved = SavedRun(tmp_path, {"net.blocks": 4, "net.channels": 48}, positions=150)
    options = {"seconds": 0.005, "distil_steps": 2, "trial_games": 4, "as_json": True}
    command.export(saved.name, "botzone", tmp_path / "bot.cpp", **options)
    result = json.loads(capsys.readouterr().out)
    (trial,) = result["trials"]
    assert result["checked"] and result["channels"] == (32 if trial["wins"] > 2 else 48)


@pytest.mark.slow
def test_a_distilled_bot_answers_much_as_its_teacher_does(tmp_path):
    saved = SavedRun(tmp_path, GPU_NET, positions=8000)
    export(saved.name, "botzone", tmp_path / "bot.cpp", distil_steps=400)
    boards = saved.boards(500)
    given, wanted = bot_outputs(built(tmp_path / "bot.cpp"), boards), saved.torch_outputs(boards)
    assert np.corrcoef(given[:, -1], wanted[:, -1])[0, 1] > 0.7

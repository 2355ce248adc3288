"""A trained run in `volley eval`, the dashboard, `volley.load_policy` and `volley export`."""

import json

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import volley
from continual_runs import SQUARE, TINY, UNJUDGED, saved_run
from dashboard_runs import new_run
from volley.algorithms.continual.saved_run import load_history, tasks_met
from volley.errors import BadInput
from volley.web.views import call_handler, views_of


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    settings = TINY | SQUARE | {"replay.enabled": False, "ewc.enabled": False}
    return saved_run(tmp_path_factory.mktemp("runs") / "maze", "moving-exit", settings, 48)


def test_eval_gives_the_metrics_of_its_own_matrix_and_draws_it(forgetful, command, tmp_path):
    gif = tmp_path / "tasks.gif"
    code, printed, stderr = command("eval", forgetful, "--json", "--out", tmp_path, "--gif", gif)
    assert code == 0, stderr
    found = json.loads(printed)
    matrix = np.array(found["matrix"]["success"], float)
    assert found["final_success"] == pytest.approx(matrix[:, -1].mean())
    assert found["forgetting"] == pytest.approx(np.mean(np.nanmax(matrix, 1) - matrix[:, -1]))
    gains = [task["on_arrival"] - task["untrained"] for task in found["tasks"][1:]]
    assert found["forward_transfer"] == pytest.approx(np.mean(gains))
    assert found["forgetting"] > 0.2 and "fall" in {event["kind"] for event in found["timeline"]}
    assert Image.open(tmp_path / "maze-matrix.png").format == "PNG"
    assert Image.open(gif).n_frames >= 3


def test_an_earlier_version_is_judged_on_the_tasks_until_then(forgetful, command, tmp_path):
    code, printed, _ = command("eval", f"{forgetful}@12", "--games", 50, "--out", tmp_path)
    assert code == 0 and "50 new episodes" in printed
    assert "█" in printed and "task 0 begins" in printed and "task 2" not in printed


def test_the_dashboard_has_the_matrix_the_timeline_and_a_replay(forgetful, tmp_path):
    views = views_of(forgetful)
    tasks = json.loads(call_handler(views.quick["tasks"], forgetful, {}))
    assert tasks["matrix"]["tasks"] == [0, 1, 2] and tasks["timeline"][0]["text"] == "task 0 begins"
    episodes = [
        json.loads(call_handler(views.slow["episode"], forgetful, {"seed": n})) for n in range(3)
    ]
    assert len({str(episode["frames"][0]["marks"][-2]) for episode in episodes}) == 3  # the exits
    fresh = new_run(tmp_path / "fresh", "moving-exit")
    assert (
        json.loads(call_handler(views.quick["tasks"], fresh, {}))["metrics"]["final_success"]
        is None
    )


def test_a_version_is_replayed_only_on_the_tasks_that_it_has_trained_on(forgetful):
    arrival = next(e.version for e in load_history(forgetful).events if e.text == "task 1 begins")
    met = [list(tasks_met(forgetful, forgetful.config(), v)) for v in (1, arrival, arrival + 1, 49)]
    assert met == [[0], [0], [0, 1], [0, 1, 2]]
    early = call_handler(views_of(forgetful).slow["episode"], forgetful, {"version": 12, "seed": 2})
    assert json.loads(early)["caption"].startswith("Task 0")


@pytest.mark.slow
def test_heads_tell_apart_tasks_that_look_alike_when_loaded_and_exported(tmp_path, command):
    (tmp_path / "blind.py").write_text(
        "from gymnasium.wrappers import TransformObservation\n"
        "from continual_runs import Lever\n"
        "def make(right):\n"
        "    return TransformObservation(Lever(right), lambda seen: 0 * seen, None)\n"
    )
    tasks = "".join(f'[[tasks]]\nname = "blind:make"\narguments.right = {n}\n' for n in (0, 1))
    (tmp_path / "mine.toml").write_text(f'extends = "moving-exit"\nheads.enabled = true\n{tasks}')
    settings = {key: value for key, value in TINY.items() if not key.startswith("env.")}
    settings |= {"fleet.games": 16, "evaluation.episodes": 2}
    run = saved_run(tmp_path / "run", tmp_path / "mine.toml", settings, 24)

    policy, nothing = volley.load_policy(run.path), np.zeros(2, np.float32)
    assert policy.act({"task_0": nothing, "task_1": nothing}) == {"task_0": 0, "task_1": 1}
    with pytest.raises(BadInput, match="This policy has task_0, task_1"):
        policy.act({"agent": nothing})
    assert command("export", run, "--format", "onnx", "--out", tmp_path / "net.onnx")[0] == 0
    given = {"observations": np.stack([nothing] * 2), "kinds": np.arange(2)}
    actions, _ = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, given)
    assert actions.tolist() == [[0], [1]]


def test_without_a_threshold_returns_are_normalised_and_acting_is_told_from_greedy(
    tmp_path, command
):
    # So strong a pull holds the acting policy near to choosing at random.
    settings = UNJUDGED | {"exploration.dither": 100, "fleet.games": 16, "evaluation.episodes": 64}
    settings |= {"ppo.rollout_steps": 8, "ppo.batch_steps": 1, "evaluation.count": 2}
    run = saved_run(tmp_path / "run", "continual", settings | {"ppo.solo_steps": 0}, 16)
    found = json.loads(command("eval", run, "--json", "--games", 400, "--out", tmp_path)[1])
    (task,) = found["tasks"]
    assert task["return"] == found["final_success"] == 1
    low, acting = task["untrained_return"], task["acting_return"]
    assert 0.3 < low < 0.7 and 0.5 < acting < 0.9
    assert found["acting_success"] == pytest.approx(max(0, (acting - low) / (1 - low)))
    assert "untrained    best return" in command("eval", run, "--games", 8, "--out", tmp_path)[1]

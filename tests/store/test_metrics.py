"""The metrics log survives a crash, forgets what that undid, and keeps to its budget."""

import json

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from volley.store.metrics import MetricsLog, read_history, read_metrics
from volley.store.run import RunFolder
from watched_runs import write_metrics


def test_metrics_survive_a_torn_line_and_keep_to_their_budget(tmp_path):
    run, path = RunFolder(tmp_path), tmp_path / "metrics.jsonl"
    path.write_text('{"games": 0, "crc')
    metrics = MetricsLog(run, 4000)
    metrics.resume(0)
    for games in range(200):
        metrics.record({"games": games, "loss": 0.5})
    metrics.close()
    games = [line["games"] for line in read_metrics(path)]
    assert games[0] == 0 and games[-1] >= 198
    assert sum(file.stat().st_size for file in tmp_path.rglob("*.*")) < 4500


def test_a_restart_drops_what_is_newer_than_the_checkpoint_from_tensorboard_too(tmp_path):
    run = RunFolder(tmp_path)
    for checkpoint, lines in (0, {1: 5, 2: 10, 3: 15, 4: 20}), (12, {5: 17, 6: 22}):
        metrics = MetricsLog(run, 1 << 20)
        metrics.resume(checkpoint)
        for games, seconds in lines.items():
            metrics.record({"games": games, "seconds": seconds})
        metrics.close()
    stored = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    expected = [(5, 0), (10, 0), (17, 1), (22, 1)]
    assert [(line["seconds"], line["learner_restarts"]) for line in stored] == expected
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [event.step for event in events.Tensors("seconds")] == [1, 2, 5, 6]


def test_lines_that_an_earlier_release_left_after_a_crash_are_not_read(tmp_path):
    clocks = [(5, 50), (10, 100), (15, 150), (12, 110), (17, 170), (18, 160)]
    write_metrics(tmp_path, [{"seconds": time, "train_steps": steps} for time, steps in clocks])
    lines = list(read_metrics(tmp_path / "metrics.jsonl"))
    expected = [(5, None), (10, None), (12, 1), (18, 2)]
    assert [(line["seconds"], line.get("learner_restarts")) for line in lines] == expected


def test_thinning_spares_the_early_hours_that_were_thinned_before(tmp_path):
    write_metrics(tmp_path, [{"seconds": n} for n in (*range(0, 900, 100), *range(900, 1001))])
    lines = read_metrics(tmp_path / "metrics.jsonl", limit=10)
    assert [line["seconds"] for line in lines] == list(range(0, 1001, 100))


def test_an_earlier_releases_exploitability_continues_under_its_present_name(tmp_path):
    run, psro = RunFolder(tmp_path), {"policies_in_mixture": 2}
    write_metrics(run, [psro | {"exploitability": 9}, psro | {"exploitability_lower_bound": 4}])
    assert [line["exploitability_lower_bound"] for line in read_history(run)] == [9, 4]
    write_metrics(run, [{"exploitability": 9}])  # Another algorithm's metric keeps its name.
    assert read_history(run) == [{"exploitability": 9}]

"""A status leads with its algorithm's headline metrics, and leaves out what does not apply."""

import pytest
from rich.console import Console

from harness import config_of
from volley.cli.status_view import progress_line, status_table
from volley.plugin.registry import find_algorithm
from volley.telemetry.status import Status


def table_text(status, config):
    console = Console(width=200)
    with console.capture() as captured:
        console.print(status_table(status, config))
    return " ".join(captured.get().split())


@pytest.mark.parametrize(
    ("rating", "text"),
    [
        ({"elo": 512.3, "elo_low": 480, "elo_high": 545}, "512 (480 to 545)"),
        ({"elo_low": 480}, "above 480"),
        ({"elo_high": -20}, "below -20"),
    ],
)
def test_a_rating_comes_first_with_its_interval_and_version(rating, text):
    status = Status(seconds=75, statistics=rating | {"rated_version": 7})
    assert progress_line(status, config_of()).startswith(f"1:15 trained | Elo {text} for version 7")
    assert f"trained Elo {text} for version 7" in table_text(status, config_of())


def test_the_algorithm_chooses_the_headline_metrics_and_their_order(monkeypatch):
    monkeypatch.setattr(type(find_algorithm("mappo")), "headline_metrics", ("b_c", "absent", "a"))
    status, config = Status(statistics={"a": 0.25, "b_c": 16, "d": 3}), config_of({}, "spread")
    assert progress_line(status, config).split(" | ")[1] == "b c 16, a 0.250"
    assert "trained b c 16 a 0.250" in table_text(status, config)
    assert table_text(status, config).endswith("metrics d 3")


def test_only_a_live_run_has_a_rate():
    status = Status(games=3, device="stub", evaluations_per_second=1500, live=True)
    assert "3 games | 1,500 evaluations/s (stub) |" in progress_line(status, config_of())
    status.live = False
    assert "3 games (stub) | weights" in progress_line(status, config_of())
    status.in_envs, status.rows = True, 40
    assert "| 40 env steps (stub) |" in progress_line(status, config_of({}, "spread"))


def test_a_run_with_no_model_shows_no_inference():
    status, config = Status(games=1200), config_of({}, "psro-rps")
    assert progress_line(status, config) == "0:00 trained | 1,200 games"
    assert not {"evaluations", "batch"} & set(table_text(status, config).split())

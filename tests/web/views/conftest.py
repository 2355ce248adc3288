"""Serves the runs whose tabs the tests open."""

import pytest

import board_runs
from dashboard_runs import run_with_a_net, served


@pytest.fixture(scope="module")
def board_server(tmp_path_factory):
    """Serves Amazons with a net, Connect Four, Othello and a Python game without a board."""
    folder, games = tmp_path_factory.mktemp("runs"), ("connect4", "othello", "board_runs:Relay")
    runs = [run_with_a_net(folder / "0")]
    runs += (board_runs.board_run(folder / str(n), game) for n, game in enumerate(games, 1))
    with served(*runs) as client:
        client.runs = runs
        yield client

"""The dashboard's routes, on a real `volley ui`."""

import math
import os
from contextlib import closing

import pytest

from dashboard_runs import new_run, run_of_another_algorithm, served
from harness import running, until, volley
from volley.store.run import RunFolder
from volley.web.run_summary import Summaries
from watched_runs import write_metrics


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def client(folder):
    runs = [
        run_of_another_algorithm(folder / "viewed"),
        new_run(folder / "amazons"),
        run_of_another_algorithm(folder / "plain", "plugins.echo:Echo"),
        folder / "later",
    ]
    with served(*runs, "--wait") as client:
        yield client


def test_the_shell_is_served_with_a_policy_that_allows_no_other_source(client):
    with closing(client.send("/")) as connection:
        response = connection.getresponse()
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
        assert "/shell/main.js" in response.read().decode()
    assert client.fetch("/shell/main.js")[0] == 200
    assert client.fetch("/health") == (200, "ok")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:18000", "[::1]:80"])
def test_loopback_is_welcome_on_whatever_port_it_was_published(client, host):
    own = {"Host": host, "Origin": f"http://{host.lower()}"}
    assert client.fetch("/runs/0/ask/double", '{"number": 2}', **own) == (200, "4")


@pytest.mark.parametrize(
    "host", ["site.invalid", "localhost.site.invalid", "127.0.0.1:80@site.invalid", "0.0.0.0", ""]
)
def test_a_foreign_host_is_refused(client, host):
    for path in ("/", "/runs", "/runs/1/history", "/nowhere"):
        assert client.fetch(path, Host=host)[0] == 403


@pytest.mark.parametrize("origin", ["http://site.invalid", "null", "http://127.0.0.1:9", ""])
def test_a_foreign_origin_is_refused(client, origin):
    assert client.fetch("/runs", Origin=origin)[0] == 403
    assert client.fetch("/runs/0/ask/double", '{"number": 2}', Origin=origin)[0] == 403


def test_no_path_leads_to_a_file_that_is_not_a_pages(client, folder):
    (secret := folder / "secret.js").write_text("precious")
    up = "../" * 20 + str(secret)
    for start in ("/shell/", "/runs/0/views/"):
        for name in (up, up.replace("/", "%2F"), str(secret), "__init__.py", "missing.js"):
            assert client.fetch(start + name)[0] == 404
    for path in ("/runs/4/history", "/runs/-1/history", "/runs/2/views/double.js"):
        assert client.fetch(path)[0] == 404


def test_each_run_has_the_tabs_of_its_own_algorithm(client):
    viewed, amazons, plain, _ = client.json("/runs")
    assert (viewed["name"], viewed["tabs"]) == ("viewed", {"double": "Doubling"})
    assert list(amazons["tabs"]) == ["play", "review"]
    assert (plain["tabs"], plain["status"]["live"], plain["planned"]["gpu_worker"]) == (
        {},
        False,
        0,
    )
    assert "Twice 21" in client.fetch("/runs/0/views/double.js")[1]


def test_a_run_that_is_waited_for_appears_once_it_starts(client, folder):
    assert "no such folder" in client.json("/runs")[3]["problem"]
    assert client.json("/runs/3/history")["columns"] == {}
    new_run(folder / "later")
    assert client.json("/runs")[3]["preset"] == "amazons6"


def test_history_has_a_column_for_each_metric_with_gaps_where_it_had_no_value(client, folder):
    lines = [{"games": 1}, {"games": 2, "elo": 30.5}, {"games": 3, "elo": math.nan}]
    write_metrics(folder / "amazons", lines)
    columns = client.json("/runs/1/history")["columns"]
    assert columns == {"games": [1, 2, 3], "elo": [None, 30.5, None]}


def test_a_long_history_is_thinned_and_keeps_its_ends(client, folder):
    write_metrics(folder / "plain", [{"games": n} for n in range(5000)])
    games = client.json("/runs/2/history")["columns"]["games"]
    assert 300 <= len(games) <= 610
    assert (games[0], games[-1]) == (0, 4999) and games == sorted(set(games))


@pytest.mark.parametrize("handler", ["double", "double_slowly"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"number": -1}', "No debts."),
        ('{"number": "many"}', "number: Input should be a valid integer"),
        ('{"number": 1, "run": "/elsewhere"}', "run: Got multiple values"),
        ("{}", "number: Missing"),
        ("[[1, 2]]", "one JSON object"),
        (b"\xff", "one JSON object"),
        pytest.param(" " * (2 << 20), "over 1 MB", id="long"),
    ],
)
def test_a_bad_request_gets_a_message_that_names_the_cause(client, handler, body, cause):
    status, text = client.fetch(f"/runs/0/ask/{handler}", body)
    assert status == 400 and cause in text


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("pause", "is not running"),
        ("export/best/python", "cannot be downloaded as python"),
        ("export/file", "has no finished export"),
        ("export/best/onnx", "has published no weights"),
    ],
)
def test_a_button_that_cannot_work_says_why(client, path, cause):
    status, text = client.fetch(f"/runs/1/{path}", "")
    assert status == 400 and cause in text


def test_pages_are_served_during_a_slow_request_which_ends_when_it_is_cancelled(client, folder):
    marker = folder / "viewed/hanging"
    with closing(client.send("/runs/0/ask/hang", "{}")):
        pid = int(until(lambda: marker.exists() and marker.read_text()))
        assert client.json("/runs/0/ask/double", '{"number": 4}') == 8
        assert len(client.json("/runs")) == 4 and running(pid)
    until(lambda: not running(pid))
    assert client.json("/runs/0/ask/double_slowly", '{"number": 4}') == 8


def test_a_folder_that_is_no_run_is_refused_even_when_waited_for(tmp_path):
    (tmp_path / "thesis.tex").touch()
    for arguments in ([tmp_path / "nowhere"], [tmp_path, "--wait"]):
        done = volley("ui", *arguments)
        assert done.returncode == 2 and "is not a Volley run" in done.stderr


def test_runs_of_one_name_are_told_apart_by_their_paths(tmp_path):
    paths = [tmp_path / "a/run", tmp_path / "b/run", tmp_path / os.fsdecode(b"caf\xe9")]
    names = [summary.name for summary in Summaries().of([RunFolder(path) for path in paths])]
    assert names == ["a/run", "b/run", "caf?"]

"""Runs for the dashboard to show, and a client that can send it any header."""

import json
import os
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from harness import COMMAND, PATIENCE
from volley.config.recipe import read_recipe
from volley.store.replay_log import ReplayLog
from volley.store.weights import WeightStore
from volley.store.weights_file import pack_weights
from volley.training.open_run import open_run

TESTS = str(Path(__file__).parent)


def new_run(path, source="amazons6", device="cpu"):
    opened = open_run(read_recipe(str(source), {"device": device}), path)
    os.close(opened.lock)
    return opened.folder


def run_of_another_algorithm(path, algorithm="plugins.viewed:Viewed"):
    recipe = path.with_suffix(".toml")
    recipe.write_text(f'algorithm = "{algorithm}"')
    return new_run(path, recipe)


def run_with_a_net(path):
    """Makes a run with an untrained net as versions 1 and 2, and a few games that it played."""
    from volley.algorithms.alphazero.actor import SelfPlay
    from volley.algorithms.alphazero.learner import AlphaZeroLearner
    from volley.algorithms.alphazero.native import native_net

    run = new_run(path)
    weights = AlphaZeroLearner(run.config()).weights()
    for version in (1, 2):
        WeightStore(run).put(version, pack_weights(weights))
    games, net = SelfPlay(run.config(), 0), native_net(run.config(), weights["net"])
    games.set_workload(2, b"")
    log = ReplayLog(run / "replay")
    while log.totals.games < 3:
        if request := games.request():
            games.deliver(net(request.rows), 1)
        if experience := games.collect():
            log.append(1, log.totals.games + 1, experience)
    log.close()
    return run


class Client:
    def __init__(self, url, pid=None):
        self.url, self.port, self.pid = url, urlsplit(url).port, pid
        self.token = url.partition("?token=")[2]

    def send(self, path, body=None, **headers):
        """Sends the path exactly as it is given, and returns the open connection."""
        if body is not None:
            headers.setdefault("Authorization", f"Bearer {self.token}")
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection

    def fetch(self, path, body=None, **headers):
        with closing(self.send(path, body, **headers)) as connection:
            response = connection.getresponse()
            return response.status, response.read().decode()

    def json(self, path, body=None):
        status, text = self.fetch(path, body)
        assert status == 200, text
        return json.loads(text, parse_constant=lambda word: 1 / 0)  # a browser reads no NaN


@contextmanager
def served(*arguments):
    """Runs `volley ui ARGUMENTS...`, which must end cleanly, and yields a client for it."""
    command = [*COMMAND, "ui", *map(str, arguments), "--bind", "127.0.0.1:0", "--json"]
    env = os.environ | {"PYTHONPATH": TESTS}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as server:
        try:
            yield Client(json.loads(server.stdout.readline())["url"], server.pid)
        finally:
            server.terminate()
    assert server.returncode == 0

import json
import shutil
import subprocess

import psutil
import pytest
from benchmarks.hosts import two_hosts

from harness import COMMAND


class Pair:
    """Two hosts, a run on the first, and commands in the background on either."""

    def __init__(self, home, away, folder):
        self.home, self.away, self.folder, self.run = home, away, folder, folder / "home/run"
        self._logs = {}
        # The second host cannot see the first one's disk.
        self.run.parent.mkdir()
        away.run("mount", "-t", "tmpfs", "none", self.run.parent)

    def start(self, host, *arguments, **options):
        log = self.folder / f"output-{len(self._logs)}.txt"
        with log.open("w") as file:
            command = host.command(*COMMAND, *arguments)
            process = subprocess.Popen(command, stdout=file, stderr=file, **options)
        self._logs[process] = log
        return process

    def output(self, process):
        return self._logs[process].read_text()

    def terminate(self, process):
        psutil.Process(process.pid).children()[0].terminate()  # past nsenter
        return process.wait(60)

    def status(self):
        return json.loads(self.home.run(*COMMAND, "status", self.run, "--json"))


@pytest.fixture
def pair(request, tmp_path):
    """Parametrise it with the link's delay in milliseconds."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs util-linux and iproute2")
    with two_hosts(getattr(request, "param", None)) as hosts:
        yield Pair(*hosts, tmp_path)

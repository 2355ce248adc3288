"""The second launcher: Ray places and restarts a run's workers, dispatchers and actors.

Each is a Ray task that runs the service's usual command. No row, game or weight passes through Ray.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from volley import extras, machine
from volley.config.devices import kind_of
from volley.config.sizing import Node, threads_on
from volley.errors import BadInput, Failure
from volley.fleet.crew import Post, crew
from volley.fleet.door import Door
from volley.fleet.opening import OpenRun
from volley.fleet.restarts import RESTART_SECONDS, StartRecord
from volley.store.logs import note
from volley.wire.addresses import ANYWHERE, host_and_port

_REACH_SECONDS = 5


class Ended(Exception):
    """A service has ended, and Ray is to start it again."""


class Cluster:
    def __init__(self, address: str) -> None:
        """Joins the cluster whose head is at `address`. This machine must be one of its nodes."""
        head, self._ray = host_and_port(address), extras.ray()
        try:  # Ray itself would try for many minutes
            with socket.create_connection(head, _REACH_SECONDS) as probe:
                self.host: str = probe.getsockname()[0]
        except OSError as error:
            raise BadInput(
                f"--ray {address}: no cluster answers there ({error.strerror or error}). "
                "Give the address that `ray start --head` printed."
            ) from None
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            self._ray.init(
                "{}:{}".format(*head),
                _node_ip_address=self.host,
                log_to_driver=False,
                logging_level="ERROR",
            )
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise BadInput(
                f"--ray {address}: this machine cannot join. Is it a node of that cluster, with "
                f"the same Ray and Python? Ray says: {' '.join(str(error).split())}"
            ) from None
        self.nodes = [
            Node(node["NodeID"], int(has.get("CPU", 0)), int(has.get("GPU", 0)))
            for node in self._ray.nodes()
            if node["Alive"] and {"CPU", "GPU"} & (has := node["Resources"]).keys()
        ]
        if not any(node.cores for node in self.nodes):
            raise BadInput(f"--ray {address}: the cluster has no CPUs to run actors on.")
        self._tasks: dict[Any, Post] = {}

    @contextmanager
    def staffing(self, run: OpenRun, door: Door) -> Iterator[None]:
        """Keeps the run's services going, connected to its learner at `door`."""
        address = door.endpoint.replace(f"//{ANYWHERE}:", f"//{self.host}:")
        secret, posts = door.key.secret if door.key else b"", crew(run.config, self.nodes)
        if run.config.fleet.actors > (cores := sum(node.cores for node in self.nodes)):
            note(run.folder, f"The cluster has {cores} CPUs, so further actors wait for more")
        task = self._ray.remote(max_retries=-1, retry_exceptions=[Ended], max_calls=1)(_serve)
        name = f"{run.manifest.id}-{os.getpid()}"
        try:
            for post in posts:
                placed = task.options(name=f"volley {post.name}", **self._needs(post))
                own = self._on_its_node(post, sized="fleet.worker_threads" in run.manifest.sized)
                self._tasks[placed.remote(own, address, secret, name)] = post
            yield
        finally:
            while self._tasks:
                self._ray.cancel(self._tasks.popitem()[0], force=True)

    def failure(self) -> Failure | None:
        """Why a service has given up, if one has."""
        for task in self._ray.wait(list(self._tasks), timeout=0)[0]:
            role = self._tasks[task].role
            try:
                code, verdict = self._ray.get(task)
            except self._ray.exceptions.RayError as error:
                return Failure(
                    f"Ray could not run the {role}. Is Volley installed beside Ray on every node? "
                    f"Ray says: {str(error).strip().splitlines()[-1]}"
                )
            return (BadInput if code == BadInput.exit_code else Failure)(verdict)
        return None

    def _needs(self, post: Post) -> dict[str, Any]:
        """Only actors claim cores. A CPU worker takes what they leave, so each node gets one."""
        needs = {"num_cpus": int(post.role == "actor"), "scheduling_strategy": "SPREAD"}
        if kind_of(post.device) == "cuda":
            return needs | {"num_gpus": 1}
        if post.device == "cpu":
            near = self._ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
            return needs | {"scheduling_strategy": near(self._node_of(post).id, soft=True)}
        return needs

    def _on_its_node(self, post: Post, *, sized: bool) -> Post:
        if post.device == "cpu" and sized:
            return replace(post, threads=threads_on("cpu", self._node_of(post).cores))
        return replace(post, device=kind_of(post.device))  # Ray chooses the card

    def _node_of(self, post: Post) -> Node:
        return self.nodes[post.index % len(self.nodes)]


def _serve(post: Post, address: str, secret: bytes, launch: str) -> tuple[int, str]:
    """The task. It returns, with an exit code and the reason, only if a restart would not help."""
    starts, where = StartRecord(f"{launch}-{post.name}"), f"The {post.role} on {machine.name()}"
    may_fail_again = starts.begin(spare=1)
    key = os.memfd_create("key")  # so that it is left on no disk
    os.write(key, secret)
    flags = ["--connect", address, *(["--key", f"/dev/fd/{key}"] if secret else [])]
    ours, theirs = socket.socketpair()  # the service stops if Ray ends this process
    with theirs:
        service = subprocess.Popen(
            post.command(*flags), stdin=theirs.fileno(), stderr=subprocess.PIPE, pass_fds=[key]
        )
    said = "it left no message"
    for line in service.stderr or ():
        print(said := line.decode(errors="replace").rstrip(), file=sys.stderr)
    code, verdict = service.wait(), ""
    with ours, suppress(OSError):
        verdict = ours.recv(1 << 16, socket.MSG_DONTWAIT).decode(errors="replace")
    if code in (0, -signal.SIGKILL):  # from outside, which says nothing of its start
        starts.clear()
    elif verdict or not may_fail_again:
        starts.clear()
        return code, f"{where} gave up: {verdict}" if verdict else f"{where} keeps ending: {said}"
    time.sleep(RESTART_SECONDS)
    raise Ended

"""`volley train`."""

import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from volley import machine
from volley.cli import options
from volley.cli.runs import public
from volley.cli.seeds import seed_folders
from volley.cli.view import LiveView
from volley.config.recipe import Layer, Recipe
from volley.errors import BadInput, Failure, Finished, Halt
from volley.flags import Json
from volley.fleet.clock import awake_clock
from volley.fleet.cluster import Cluster
from volley.fleet.door import Door
from volley.fleet.lifetime import StopRequest
from volley.fleet.limits import halting_on_a_full_disk
from volley.fleet.opening import OpenRun, open_run
from volley.fleet.process import Process
from volley.fleet.solo import Solo
from volley.fleet.status import Launch, Status, last_written, note_sleep, read_status
from volley.fleet.supervisor import Supervisor
from volley.monitor.exporter import Exporter
from volley.monitor.families import of_fleet
from volley.store.logs import NewNotes, note_warnings
from volley.store.run import RunFolder
from volley.web.background import dashboard
from volley.wire.addresses import ANYWHERE, is_local

commands = Typer()

_METRICS = "127.0.0.1:9464"
_NO_DOOR = (
    "--actors 0 is one process, which nobody can join. Leave out --bind, or give --actors 1. "
    "For a learner with no services of its own, use `volley learner`."
)
_TEND_SECONDS = 0.1
_VIEW_SECONDS = 1.0
_STOPPING_SECONDS = 1.5  # of --minutes, kept for saving


@dataclass(frozen=True)
class _Outside:
    """How a training meets the world."""

    exporter: Exporter
    door: Door | None
    cluster: Cluster | None

    def open(
        self, recipe: Recipe, path: Path | None, minutes: float | None, origin: str | None
    ) -> OpenRun:
        nodes = self.cluster.nodes if self.cluster else ()
        return open_run(recipe, path, minutes=minutes, origin=origin, nodes=nodes)


@commands.command()
def train(
    source: options.Source,
    run: options.Run = None,
    minutes: options.Minutes = None,
    seed: options.Seed = None,
    seeds: Annotated[
        str | None,
        Option(
            metavar="N,N...", help="Train these seeds in turn, for --minutes each, in DIR/seed-N."
        ),
    ] = None,
    actors: Annotated[int | None, Option(help="0 runs everything in one process.")] = None,
    dispatchers: Annotated[
        int | None, Option(help="0 sends actors straight to the worker.")
    ] = None,
    device: options.Device = None,
    learner_device: options.LearnerDevice = None,
    origin: options.Origin = None,
    assignments: options.Assignments = None,
    bind: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Let services on other machines join there.")
    ] = None,
    key: options.DoorKey = None,
    ray: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT", help="Run all but the learner on the Ray cluster of this head."
        ),
    ] = None,
    metrics: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help=f"Where to serve /metrics. Default: {_METRICS}, if free."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Train on a fleet of processes. The same command again resumes."""
    deadline = options.deadline_of(minutes)
    flags = {
        "seed": seed,
        "device": device,
        "fleet.learner_device": learner_device,
        "fleet.actors": actors,
        "fleet.dispatchers": dispatchers,
    }
    recipe = options.recipe_of(source, assignments, dict(flags))
    if bind and recipe.flags.settings.get("fleet.actors") == 0:
        raise BadInput(_NO_DOOR)
    outside = _outside(metrics, bind, key, ray)
    with outside.cluster.joined() if outside.cluster else nullcontext():
        if seeds is None:
            opened = outside.open(recipe, run, minutes, origin)
            printed = public(_train(opened, outside, StopRequest(), deadline))
        elif "seed" in recipe.flags.settings:
            raise BadInput("Give either --seed or --seeds.")
        else:
            parent = run or Path("runs", f"{recipe.name}-seeds")
            if outside.door and not is_local(outside.door.endpoint):  # one key for every seed
                door = replace(outside.door, key_file=key or parent / "fleet.key")
                outside = replace(outside, door=door)
            finals = _train_seeds(recipe, seed_folders(seeds, parent), minutes, origin, outside)
            printed = {"runs": [public(final) for final in finals]}
            print(f"To see the curves: volley plot {shlex.quote(str(parent))}", file=sys.stderr)
    if as_json:
        print(json.dumps(printed))


def _train_seeds(
    recipe: Recipe,
    folders: dict[int, RunFolder],
    minutes: float | None,
    origin: str | None,
    outside: _Outside,
) -> Iterator[Status]:
    """Each until it has trained for `minutes` over all its starts, or else to its horizon."""
    stop = StopRequest()
    for seed, folder in folders.items():
        if stop:
            return
        flags = Layer(recipe.flags.source, recipe.flags.settings | {"seed": seed})
        opened = outside.open(replace(recipe, flags=flags), folder.path, minutes, origin)
        wanted = 60 * (minutes or opened.config.horizon_minutes)
        if (left := wanted - last_written(folder).seconds) > 0:
            _train(opened, outside, stop, awake_clock()() + left, seconds=wanted)
        else:
            print(f"{folder} has trained for {wanted / 60:g} minutes already.", file=sys.stderr)
        os.close(opened.lock)
        yield read_status(folder)


def _train(
    opened: OpenRun,
    outside: _Outside,
    stop: StopRequest,
    deadline: float | None,
    seconds: float | None = None,
) -> Status:
    """Until the deadline. With `seconds` of training to reach, that is only an estimate."""
    if outside.door and not opened.config.fleet.actors:
        raise BadInput(_NO_DOOR)
    exporter, door = outside.exporter, outside.door and outside.door.locked(opened.folder)
    exporter.source = lambda: of_fleet(last_written(opened.folder))
    clock, notes = awake_clock(), NewNotes(opened.folder)
    note_warnings(opened.folder)

    with dashboard(opened.folder) as page, LiveView(redraws=opened.config.fleet.actors > 0) as view:
        view.say(". ".join(opened.notes) + ". Ctrl-C saves and stops.")
        view.say(f"The dashboard is at {page}, and the metrics at {exporter.url}")
        if door:
            view.say(f"Others can join with: {_invitation(door)}")
        view_at = trained = 0.0

        def going() -> bool:
            nonlocal view_at, trained
            if (now := clock()) >= view_at:
                view_at = now + _VIEW_SECONDS
                note_sleep(opened.folder)
                view.say(*notes.take())
                view.show(current := read_status(opened.folder, opened.config))
                trained = current.seconds
            if seconds is not None:
                return not stop and trained < seconds
            return not stop and (deadline is None or now < deadline - _STOPPING_SECONDS)

        on_fleet = partial(_train_on_fleet, door=door, cluster=outside.cluster)
        launcher = on_fleet if opened.config.fleet.actors else _train_alone
        try:
            with halting_on_a_full_disk():
                launcher(opened, deadline, exporter.url, going)
        except KeyboardInterrupt:
            view.say(f"Left at once; the last checkpoint is whole. To resume: {_command()}")
            raise
        finally:
            view.say(*notes.take())
            (opened.folder / "launch.json").unlink(missing_ok=True)
        view.show(final := read_status(opened.folder), last=True)
    view.say(f"Saved in {opened.folder}. To resume: {_command()}")
    return final


def _outside(metrics: str | None, bind: str | None, key: Path | None, ray: str | None) -> _Outside:
    if key and bind is None and ray is None:
        raise BadInput("--key guards an address, so give --bind HOST:PORT too.")
    door = None if bind is None else Door.checked(bind, key)
    exporter, cluster = _exporter(metrics), None if ray is None else Cluster(ray)
    if cluster and not door:
        door = Door.checked(f"{cluster.host}:0", key, lowest_port=0)
    if door and cluster and len(cluster.nodes) > 1 and is_local(door.endpoint):
        raise BadInput(
            f"The cluster's other nodes cannot reach {door.endpoint}. Give --ray, and --bind if "
            "you use it, an address that is not loopback."
        )
    return _Outside(exporter, door, cluster)


def _invitation(door: Door) -> str:
    address = door.endpoint.removeprefix("tcp://").replace(f"{ANYWHERE}:", f"{machine.name()}:")
    key = ["--key", str(door.key_file)] if door.key_file else []
    return shlex.join(["volley", "actor", "--connect", address, *key])


def _exporter(address: str | None) -> Exporter:
    if address:
        return Exporter(address)
    try:
        return Exporter(_METRICS)
    except BadInput:  # another run has the usual port
        return Exporter("127.0.0.1:0")


def _train_on_fleet(
    run: OpenRun,
    deadline: float | None,
    metrics: str,
    going: Callable[[], bool],
    *,
    door: Door | None,
    cluster: Cluster | None,
) -> None:
    machine.allow_many_files()
    fleet = Supervisor(
        run, deadline=deadline, metrics=metrics, door=door, learner_only=bool(cluster)
    )
    with fleet, cluster.staffing(run, door) if cluster and door else nullcontext():
        while going() and fleet.tend():
            time.sleep(_TEND_SECONDS)
            if cluster and (failure := cluster.tend(run)):
                fleet.stop()
                raise failure
        fleet.stop()


def _train_alone(
    run: OpenRun, deadline: float | None, metrics: str, going: Callable[[], bool]
) -> None:
    Launch(owner=Process.of("learner"), deadline=deadline, metrics=metrics).save(run.folder)
    solo = Solo(run.folder, run.config)
    try:
        while going():
            solo.turn()
    except Finished as end:
        return solo.finish(end)
    except Halt as halt:
        solo.finish(halt)
        raise
    except Failure:  # such as a user's env's, which leaves what was learned sound
        solo.finish()
        raise
    solo.finish()


def _command() -> str:
    program = "volley" if sys.argv[0].endswith("__main__.py") else sys.argv[0]
    return shlex.join([program, *sys.argv[1:]])

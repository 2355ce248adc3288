"""`volley train`, `volley status` and `volley stop`."""

import json
import os
import shlex
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Option, Typer

from volley.cli import options
from volley.cli.seeds import seed_folders
from volley.cli.view import LiveView, table
from volley.config.recipe import Layer, Recipe
from volley.errors import BadInput, Failure, Finished, Halt
from volley.flags import Folder, Json
from volley.fleet.clock import awake_clock
from volley.fleet.lifetime import StopRequest
from volley.fleet.limits import halting_on_a_full_disk
from volley.fleet.opening import OpenRun, open_run
from volley.fleet.process import Process
from volley.fleet.solo import Solo
from volley.fleet.status import Launch, Status, last_written, note_sleep, read_launch, read_status
from volley.fleet.supervisor import Supervisor
from volley.monitor.exporter import Exporter
from volley.monitor.families import of_fleet
from volley.store.logs import NewNotes, note_warnings
from volley.store.run import RunFolder
from volley.web.background import dashboard

commands = Typer()

_METRICS = "127.0.0.1:9464"
_TEND_SECONDS = 0.1
_VIEW_SECONDS = 1.0
_STOPPING_SECONDS = 1.5  # of --minutes, kept for saving
_STOP_PATIENCE = 60.0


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
    origin: options.Origin = None,
    assignments: options.Assignments = None,
    metrics: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help=f"Where to serve /metrics. Default: {_METRICS}, if free."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Train on a local fleet. The same command again resumes."""
    deadline = options.deadline_of(minutes)
    flags = {
        "seed": seed,
        "device": device,
        "fleet.actors": actors,
        "fleet.dispatchers": dispatchers,
    }
    recipe = options.recipe_of(source, assignments, dict(flags))
    exporter = _exporter(metrics)
    if seeds is None:
        opened = open_run(recipe, run, minutes=minutes, origin=origin)
        printed = _public(_train(opened, exporter, StopRequest(), deadline))
    elif "seed" in recipe.flags.settings:
        raise BadInput("Give either --seed or --seeds.")
    else:
        parent = run or Path("runs", f"{recipe.name}-seeds")
        finals = _train_seeds(recipe, seed_folders(seeds, parent), minutes, origin, exporter)
        printed = {"runs": [_public(final) for final in finals]}
        print(f"To see the curves: volley plot {shlex.quote(str(parent))}", file=sys.stderr)
    if as_json:
        print(json.dumps(printed))


def _train_seeds(
    recipe: Recipe,
    folders: dict[int, RunFolder],
    minutes: float | None,
    origin: str | None,
    exporter: Exporter,
) -> Iterator[Status]:
    """Each until it has trained for `minutes` over all its starts, or else to its horizon."""
    stop = StopRequest()
    for seed, folder in folders.items():
        if stop:
            return
        flags = Layer(recipe.flags.source, recipe.flags.settings | {"seed": seed})
        opened = open_run(replace(recipe, flags=flags), folder.path, minutes=minutes, origin=origin)
        wanted = 60 * (minutes or opened.config.horizon_minutes)
        if (left := wanted - last_written(folder).seconds) > 0:
            _train(opened, exporter, stop, awake_clock()() + left, seconds=wanted)
        else:
            print(f"{folder} has trained for {wanted / 60:g} minutes already.", file=sys.stderr)
        os.close(opened.lock)
        yield read_status(folder)


def _train(
    opened: OpenRun,
    exporter: Exporter,
    stop: StopRequest,
    deadline: float | None,
    seconds: float | None = None,
) -> Status:
    """Until the deadline. With `seconds` of training to reach, that is only an estimate."""
    exporter.source = lambda: of_fleet(last_written(opened.folder))
    clock, notes = awake_clock(), NewNotes(opened.folder)
    note_warnings(opened.folder)

    with dashboard(opened.folder) as page, LiveView(redraws=opened.config.fleet.actors > 0) as view:
        view.say(". ".join(opened.notes) + ". Ctrl-C saves and stops.")
        view.say(f"The dashboard is at {page}, and the metrics at {exporter.url}")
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

        launcher = _train_on_fleet if opened.config.fleet.actors else _train_alone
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


def _exporter(address: str | None) -> Exporter:
    if address:
        return Exporter(address)
    try:
        return Exporter(_METRICS)
    except BadInput:  # another run has the usual port
        return Exporter("127.0.0.1:0")


def _train_on_fleet(
    run: OpenRun, deadline: float | None, metrics: str, going: Callable[[], bool]
) -> None:
    with Supervisor(run, deadline=deadline, metrics=metrics) as fleet:
        while going() and fleet.tend():
            time.sleep(_TEND_SECONDS)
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


def _public(status: Status) -> dict[str, Any]:
    internal = {"latencies", "worker_seconds", "actor_seconds", "busy_seconds", "services"}
    internal |= {"batch_sizes", "cpu_seconds", "steps_taken", "in_envs"}
    services = [{"role": process.role, "pid": process.pid} for process in status.services]
    return status.model_dump(exclude=internal) | {"services": services}


@commands.command()
def status(run: Folder, as_json: Json = False) -> None:
    """Show how a live or stopped run is doing."""
    current = read_status(RunFolder(run))
    if as_json:
        print(json.dumps(_public(current)))
    else:
        Console().print(table(current))


@commands.command()
def stop(run: Folder, as_json: Json = False) -> None:
    """Save and stop a live run."""
    folder = RunFolder(run)
    folder.manifest()
    if launch := read_launch(folder):
        os.kill(launch.owner.pid, signal.SIGTERM)
        give_up_at = time.monotonic() + _STOP_PATIENCE
        while launch.owner.alive():
            if time.monotonic() > give_up_at:
                raise Failure(f"{folder} did not stop. Its process is {launch.owner.pid}.")
            time.sleep(_TEND_SECONDS)
    elif read_status(folder).live:
        raise BadInput(
            f"{folder} is training in another container or on another machine. Stop it there, "
            "such as with `docker compose stop`."
        )
    done = "is saved and stopped" if launch else "is not running"
    print(f"{folder} {done}. To resume, give its training command again.", file=sys.stderr)
    if as_json:
        print(json.dumps(_public(read_status(folder))))

"""Defines `volley train` and `volley resume`."""

import json
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from volley import machine
from volley.cli import options
from volley.cli.status_view import LiveView, status_json
from volley.config.recipe import saved_recipe
from volley.errors import BadInput
from volley.flags import Json, RunPath, Trust
from volley.runners.seeds import train_seeds
from volley.runners.session import METRICS_ADDRESS, SERIAL_CANNOT_LISTEN, Session
from volley.runtime.shutdown import StopRequest
from volley.telemetry.launch import unpause
from volley.telemetry.seed_runs import resolve_run, seed_folders
from volley.telemetry.status import read_status

commands = Typer()

_SEEDS = "Train these seeds in turn, for --minutes or --steps each, in DIR/seed-N."
_BIND = "Let services on other machines join there."
_RAY = "Run all but the learner on the Ray cluster of this head."
_METRICS = f"Where to serve /metrics. Default: {METRICS_ADDRESS}."


@commands.command()
def train(
    source: options.Source,
    run: options.Run = None,
    minutes: options.Minutes = None,
    hours: options.Hours = None,
    steps: options.Steps = None,
    cores: options.Cores = None,
    seed: options.Seed = None,
    seeds: Annotated[str | None, Option(metavar="N,N...", help=_SEEDS)] = None,
    actors: Annotated[int | None, Option(help="0 runs everything in one process.")] = None,
    dispatchers: Annotated[int | None, Option(help="0 connects actors to the workers.")] = None,
    device: options.Device = None,
    learner_device: options.LearnerDevice = None,
    origin: options.Origin = None,
    assignments: options.Assignments = None,
    bind: Annotated[str | None, Option(metavar="HOST:PORT", help=_BIND)] = None,
    key: options.ListenKey = None,
    ray: Annotated[str | None, Option(metavar="HOST:PORT", help=_RAY)] = None,
    metrics: Annotated[str | None, Option(metavar="HOST:PORT", help=_METRICS)] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Train on a fleet of processes. The same command again resumes."""
    if cores:
        machine.limit_cores(cores)
    minutes = options.time_limit_minutes(minutes, hours)
    deadline = options.deadline_after(minutes)
    flags = {
        "seed": seed,
        "device": device,
        "fleet.learner_device": learner_device,
        "fleet.actors": actors,
        "fleet.dispatchers": dispatchers,
    }
    recipe = options.parse_recipe(source, assignments, flags)
    if bind and recipe.flags.settings.get("fleet.actors") == 0:
        raise BadInput(SERIAL_CANNOT_LISTEN)
    session = Session.create(LiveView, metrics=metrics, bind=bind, key=key, ray=ray, trust=trust)
    with session.cluster.joined() if session.cluster else nullcontext():
        if seeds is None:
            opened = session.open(recipe, run, minutes, steps, origin)
            printed = status_json(session.train(opened, StopRequest(), deadline))
        elif "seed" in recipe.flags.settings:
            raise BadInput("Give either --seed or --seeds.")
        else:
            parent = run or Path("runs", f"{recipe.name}-seeds")
            folders = seed_folders(seeds, parent)
            finals = train_seeds(recipe, folders, minutes, steps, origin, session)
            printed = {"runs": [status_json(final) for final in finals]}
            print(f"To see the curves: volley plot {shlex.quote(str(parent))}", file=sys.stderr)
    if as_json:
        print(json.dumps(printed))


@commands.command()
def resume(
    run: RunPath,
    minutes: options.Minutes = None,
    hours: options.Hours = None,
    steps: options.Steps = None,
    cores: options.Cores = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Continue a paused run, or start a stopped one with its saved settings."""
    folder, minutes = resolve_run(run), options.time_limit_minutes(minutes, hours)
    if trust:
        folder.trust()
    if read_status(folder).live:
        if minutes is not None or steps or cores:
            raise BadInput(
                f"{folder} is live, and keeps the limits and the cores that it started with. "
                "Leave out those flags, or stop it first."
            )
        unpause(folder)
        print(f"{folder} is training.", file=sys.stderr)
        final = read_status(folder)
    elif folder.path != run:
        raise BadInput(
            f"{run} holds several seeds. Give its training command again to resume them."
        )
    else:
        if cores:
            machine.limit_cores(cores)
        deadline = options.deadline_after(minutes)
        session = Session.create(LiveView)
        recipe = saved_recipe(folder.manifest().preset)
        opened = session.open(recipe, folder.path, minutes, steps, None)
        final = session.train(opened, StopRequest(), deadline)
    if as_json:
        print(json.dumps(status_json(final)))

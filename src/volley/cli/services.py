"""One service by itself. `volley train` starts these same commands."""

import logging
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from volley.cli import options
from volley.fleet.lifetime import StopRequest, stop_with_supervisor
from volley.wire.addresses import endpoint_of

commands = Typer()

_DEFAULT_ADDRESS = "127.0.0.1:5555"
Connect = Annotated[str, Option(metavar="HOST:PORT", help="The learner's address.")]
Supervised = Annotated[bool, Option("--supervised", hidden=True)]


def _prepare(role: str, *, supervised: bool) -> tuple[Any, StopRequest]:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    logging.getLogger("volley").setLevel(logging.INFO)
    stop = StopRequest()
    if supervised:
        stop_with_supervisor()
    return import_module(f"volley.services.{role}.service").serve, stop


def _add_client(role: str, summary: str) -> None:
    @commands.command(role.replace("_", "-"), help=summary)
    def client(connect: Connect = _DEFAULT_ADDRESS, supervised: Supervised = False) -> None:
        endpoint = endpoint_of(connect)
        serve, stop = _prepare(role, supervised=supervised)
        serve(endpoint, stop)


@commands.command()
def learner(
    source: options.Source,
    bind: Annotated[str, Option(metavar="HOST:PORT", help="Where to listen.")] = _DEFAULT_ADDRESS,
    run: options.Run = None,
    minutes: options.Minutes = None,
    seed: options.Seed = None,
    device: options.Device = None,
    origin: options.Origin = None,
    assignments: options.Assignments = None,
    supervised: Supervised = False,
) -> None:
    """Run a learner, for other services to join."""
    from volley.fleet.opening import open_run
    from volley.fleet.process import Process
    from volley.fleet.status import Launch
    from volley.store.run import RunFolder
    from volley.wire.channel import Channel

    deadline = options.deadline_of(minutes)
    channel = Channel.bind(endpoint_of(bind), "")
    serve, stop = _prepare("learner", supervised=supervised)
    if supervised:  # the supervisor has opened the run, and shares its lock
        folder = RunFolder(Path(source))
    else:
        recipe = options.recipe_of(source, assignments, {"seed": seed, "device": device})
        opened = open_run(recipe, run, minutes=minutes, origin=origin)
        folder = opened.folder
        Launch(address=bind, owner=Process.of("learner"), deadline=deadline).save(folder)
        logging.getLogger(__name__).info("%s. Listening on %s", ". ".join(opened.notes), bind)
    serve(folder, channel, stop, deadline)


_add_client("actor", "Run an actor.")
_add_client("dispatcher", "Run a dispatcher.")
_add_client("gpu_worker", "Run the worker that evaluates batches, on the run's device.")

"""One service by itself. `volley train` and Compose start these same commands."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from volley.cli import options
from volley.errors import BadInput, Halt
from volley.fleet.lifetime import StopRequest, stop_with_supervisor, tell_supervisor
from volley.fleet.limits import halting_on_a_full_disk
from volley.fleet.link import Link
from volley.fleet.restarts import MOST_FALSE_STARTS, StartRecord
from volley.wire.addresses import bindable, endpoint_of, is_local
from volley.wire.keys import Key
from volley.wire.messages import Role

if TYPE_CHECKING:
    from volley.monitor.exporter import Exporter

log = logging.getLogger(__name__)
commands = Typer()

_DEFAULT_ADDRESS = "127.0.0.1:5555"
_ANY_PORT = "127.0.0.1:0"
Connect = Annotated[str, Option(metavar="HOST:PORT", help="The learner's address.")]
KeyFile = Annotated[
    Path | None, Option("--key", metavar="FILE", help="The key file. Needed off loopback.")
]
Metrics = Annotated[
    str, Option(metavar="HOST:PORT", help="Where to serve /metrics. Port 0 is any free one.")
]
AutoRestarted = Annotated[
    bool,
    Option(
        "--auto-restarted",
        help="For a restart policy such as Docker's: exit with 0 when a restart would not help.",
    ),
]
Supervised = Annotated[bool, Option("--supervised", hidden=True)]


@contextmanager
def _life(role: str, *, supervised: bool, auto_restarted: bool) -> Iterator[StopRequest]:
    """Tells whoever restarts this service when that would be in vain."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    logging.getLogger("volley").setLevel(logging.INFO)
    stop, record, on_purpose = StopRequest(), StartRecord(role), False
    if supervised:
        stop_with_supervisor()
    if supervised or auto_restarted:
        sys.breakpointhook = _no_debugger
    try:
        if auto_restarted and not record.begin():
            raise Halt(f"The {role} ended soon after each of its last {MOST_FALSE_STARTS} starts.")
        with halting_on_a_full_disk():
            yield stop
        on_purpose = True
    except (Halt, BadInput) as end:
        if supervised:
            tell_supervisor(str(end))
        if not auto_restarted:
            raise
        on_purpose = True
        print(end, "This service will not be restarted.", sep="\n", file=sys.stderr)
        raise SystemExit(0) from None
    except SystemExit:  # it was stopped while it waited to join
        on_purpose = True
        raise
    finally:
        if auto_restarted and on_purpose:
            record.clear()


def _no_debugger(*_: object, **__: object) -> None:
    raise BadInput("A breakpoint was reached in a service, which has no terminal. Add --actors 0.")


def _serve(role: str) -> Any:
    return import_module(f"volley.services.{role}.service").serve


def _exporter(address: str) -> "Exporter":
    from volley.monitor.exporter import Exporter

    exporter = Exporter(address)
    log.info("metrics are at %s", exporter.url)
    return exporter


def _client_key(path: Path | None, endpoint: str, stop: StopRequest) -> Key | None:
    if path is None:
        if not is_local(endpoint):
            raise BadInput(
                f"{endpoint} is not on loopback, so it needs the learner's key. "
                "Copy fleet.key from the run's folder, and name it with --key."
            )
        return None
    if not path.exists():
        log.info("waiting for the learner to make the key file %s", path)
    while not path.exists():
        if stop:
            raise SystemExit(0)
        time.sleep(0.2)
    return Key.read(path)


def _add_client(role: Role, summary: str) -> None:
    @commands.command(role.replace("_", "-"), help=summary)
    def client(
        connect: Connect = _DEFAULT_ADDRESS,
        key: KeyFile = None,
        metrics: Metrics = _ANY_PORT,
        auto_restarted: AutoRestarted = False,
        supervised: Supervised = False,
    ) -> None:
        again = False
        with _life(role, supervised=supervised, auto_restarted=auto_restarted) as stop:
            endpoint, serve = endpoint_of(connect), _serve(role)
            exporter = None if supervised else _exporter(metrics)
            link = Link(endpoint, role, stop, _client_key(key, endpoint, stop))
            if exporter:
                from volley.monitor.families import of_service

                exporter.source = lambda: of_service(link.last_beat)
            serve(link, stop)
            link.channel.close()
            # Under a restart policy, exiting with 0 would leave the learner's next start alone.
            again = link.outdated or (auto_restarted and link.roster.stop)
        if again and not stop.signalled:
            log.info("the learner has stopped or changed, so this service starts afresh")
            os.execv(sys.executable, sys.orig_argv)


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
    key: Annotated[
        Path | None,
        Option(metavar="FILE", help="The key file, made if absent. Off loopback: RUN/fleet.key."),
    ] = None,
    metrics: Metrics = _ANY_PORT,
    auto_restarted: AutoRestarted = False,
    supervised: Supervised = False,
) -> None:
    """Run a learner, for other services to join."""
    from volley.fleet.opening import open_run
    from volley.fleet.process import Process
    from volley.fleet.status import Launch, last_written
    from volley.monitor.families import of_learner
    from volley.store.logs import note_warnings
    from volley.store.run import RunFolder
    from volley.wire.channel import Channel

    with _life("learner", supervised=supervised, auto_restarted=auto_restarted) as stop:
        deadline, endpoint = options.deadline_of(minutes), endpoint_of(bind)
        if supervised:  # the supervisor has opened the run, and shares its lock
            folder, channel = RunFolder(Path(source)), Channel.bind(endpoint, "")
        else:
            # A bad address or key is reported before a run is made.
            secret = Key.read(key) if key and key.exists() else None
            endpoint = bindable(endpoint)
            exporter = _exporter(metrics)
            recipe = options.recipe_of(source, assignments, {"seed": seed, "device": device})
            opened = open_run(recipe, run, minutes=minutes, origin=origin)
            folder = opened.folder
            if key or not is_local(endpoint):
                secret = secret or Key.read_or_make(key := key or folder / "fleet.key")
                log.info("services must be given --key with a copy of %s", key)
            channel = Channel.bind(endpoint, "", secret)
            exporter.source = lambda: of_learner(last_written(folder), refused=channel.refused)
            owner = Process.of("learner")
            Launch(address=bind, metrics=exporter.url, owner=owner, deadline=deadline).save(folder)
            log.info("%s. Listening on %s", ". ".join(opened.notes), bind)
        note_warnings(folder)
        _serve("learner")(folder, channel, stop, deadline, halts_alone=auto_restarted)


_add_client("actor", "Run an actor.")
_add_client("dispatcher", "Run a dispatcher.")
_add_client("gpu_worker", "Run the worker that evaluates batches, on the run's device.")

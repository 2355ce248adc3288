"""Defines `volley export`. The run's algorithm decides which formats there are."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from volley.errors import BadInput
from volley.flags import Force, Json, Trust
from volley.plugin import ExportRequest
from volley.plugin.user_output import user_output
from volley.store.kept_versions import keep_exported
from volley.store.output import check_folder, check_output, write_outputs
from volley.store.weights import find_weights

commands = Typer()

_MAX_MOVE_SECONDS = 3600
_FORMAT = "A format that the run's algorithm offers, such as onnx."
_DATA = "Put a bot's weights in data/, beside PATH, so that more fit."
_DISTIL_STEPS = "The steps for which each smaller candidate for a bot is distilled from the net."
_TRIAL_GAMES = "Games between two candidates. With 0, the largest that suits is taken."
_CHECK = "Build a bot and play a game with it, if there is a compiler."


@commands.command()
def export(
    name: Annotated[str, Argument(metavar="RUN", help="RUN@VERSION, or RUN, which is RUN@best.")],
    file_format: Annotated[str, Option("--format", metavar="FORMAT", help=_FORMAT)],
    out: Annotated[Path, Option(metavar="PATH", help="The file to write.")],
    data: Annotated[bool, Option("--data", help=_DATA)] = False,
    seconds: Annotated[float, Option(help="The judge's limit for one of a bot's moves.")] = 1,
    distil_steps: Annotated[int, Option(help=_DISTIL_STEPS)] = 6000,
    trial_games: Annotated[int, Option(help=_TRIAL_GAMES)] = 40,
    check: Annotated[bool, Option(help=_CHECK)] = True,
    force: Force = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Write a run's player or policy as a file that needs no Volley."""
    if distil_steps < 1:
        raise BadInput(f"--distil-steps {distil_steps}: give a number above 0.")
    if not 0 < seconds <= _MAX_MOVE_SECONDS:
        raise BadInput(f"--seconds {seconds:g}: give a time above 0, up to an hour.")
    if trial_games < 0:
        raise BadInput(f"--trial-games {trial_games}: give 0 or more.")
    run, version = find_weights(name, default="best", trust=trust)
    check_output(out, force=force)
    if data:
        check_folder(out.parent / "data")
    request = ExportRequest(
        run, version, file_format, out, data, distil_steps, _log, seconds, trial_games, check
    )
    with user_output:
        exported = run.algorithm().export(request)
    write_outputs(exported.files, force=force)
    keep_exported(run, version)
    sizes = {str(path): len(content) for path, content in exported.files.items()}
    if as_json:
        result = {"run": str(run), "version": version, "format": file_format, "files": sizes}
        print(json.dumps(result | exported.details))
    else:
        files = " and ".join(f"{path} ({size / 1000:,.0f} KB)" for path, size in sizes.items())
        print(f"Wrote version {version} of {run} to {files}.\n{exported.advice}")


def _log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

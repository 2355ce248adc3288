"""Defines `volley eval`, which scores a version of a run through its algorithm."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from volley.config.recipe import parse_assignments
from volley.errors import BadInput
from volley.flags import Force, Json, Trust
from volley.plugin import EvalRequest
from volley.plugin.user_output import user_output
from volley.store.output import check_output, check_possible_output, write_outputs
from volley.store.weights import find_weights, names_a_version

commands = Typer()

_GAMES = "Play about this many games or episodes now, whatever the run has recorded."
_SET = "Evaluate with another env.name, or other env.arguments.NAME. Repeatable."


@commands.command("eval")
def evaluate(
    name: Annotated[str, Argument(metavar="RUN", help="RUN, RUN@VERSION, RUN@TAG or RUN@best.")],
    games: Annotated[int | None, Option("--games", "--episodes", help=_GAMES)] = None,
    seed: Annotated[int, Option(help="Seeds the games. Episodes count up from it.")] = 0,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help=_SET)
    ] = None,
    gif: Annotated[Path | None, Option(metavar="FILE", help="A GIF of the first episodes.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where any plots go.")] = Path("eval"),
    force: Force = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Score a run on its benchmark."""
    if games is not None and games < 1:
        raise BadInput(f"--games {games}: play at least one.")
    if not 0 <= seed < 1 << 32:
        raise BadInput(f"--seed {seed}: give a number from 0 to {(1 << 32) - 1}.")
    run, version = find_weights(name, trust=trust)
    algorithm, settings = run.algorithm(), parse_assignments(assignments or [])
    for flag, given in ("--set", settings), ("--gif", gif):
        if given and flag not in algorithm.eval_flags:
            trained_by = run.config().algorithm
            raise BadInput(f"{run} is a run of {trained_by}, whose evaluation takes no {flag}.")
    if gif:
        if gif.suffix.lower() != ".gif":
            raise BadInput(f"--gif {gif}: end the name in .gif.")
        check_output(gif, force=force)
    stem, named = run.path.resolve().name, names_a_version(name)
    for title in algorithm.eval_plots:
        check_possible_output(out / f"{stem}-{title}", force=force)
    request = EvalRequest(run, version, named, games or 0, seed, settings, gif is not None)
    with user_output:
        evaluation = algorithm.evaluate(request)

    files = {out / f"{stem}-{title}": picture for title, picture in evaluation.plots.items()}
    if gif and evaluation.gif:
        files[gif] = evaluation.gif
    listed = {"files": [str(path) for path in files]} if files else {}
    report = {"run": str(run), **evaluation.metrics, **listed}
    # The metrics come first, so that they are not lost if a file cannot be written.
    print(json.dumps(report) if as_json else evaluation.text)
    write_outputs(files, force=force)
    for path in files:
        print(f"Wrote {path}.", file=sys.stderr)

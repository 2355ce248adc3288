"""Parses the flags of `volley bench`, whose work is in `volley.bench`."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from volley.cli import options
from volley.config.recipe import DEFAULT_PRESET
from volley.flags import Force, Json
from volley.plugin.user_output import user_output

commands = Typer()


@commands.command()
def bench(
    source: options.Source = DEFAULT_PRESET,
    minutes: Annotated[float, Option(help="About how long to take.")] = 3,
    device: options.Device = None,
    assignments: options.Assignments = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the results go.")] = Path("bench"),
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure the fleet on this machine, and write its best settings to a file."""
    from volley.bench.report import run_benchmark

    options.check_minutes(minutes)
    recipe = options.parse_recipe(source, assignments, {"device": device})
    with user_output:
        result = run_benchmark(
            recipe, minutes, out, force=force, log=partial(print, file=sys.stderr)
        )
    print(json.dumps(result.metrics) if as_json else result.text)

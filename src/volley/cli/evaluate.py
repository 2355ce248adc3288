"""`volley eval`."""

import json
from typing import Annotated

from typer import Argument, Option, Typer

from volley import plugin
from volley.errors import BadInput
from volley.flags import Json
from volley.store.weights import find_weights

commands = Typer()


@commands.command("eval")
def evaluate(
    name: Annotated[str, Argument(metavar="RUN", help="A run's folder, RUN@VERSION or RUN@best.")],
    games: Annotated[
        int | None, Option(help="Play about this many games now, whatever the run has recorded.")
    ] = None,
    seed: int = 0,
    as_json: Json = False,
) -> None:
    """Score a run on its benchmark."""
    if games is not None and games < 1:
        raise BadInput(f"--games {games}: play at least one.")
    if not 0 <= seed < 1 << 32:
        raise BadInput(f"--seed {seed}: give a number from 0 to {(1 << 32) - 1}.")
    run, version = find_weights(name)
    named = name.endswith(f"@{version}") or version != find_weights(str(run))[1]
    evaluation = plugin.part(run.config().algorithm, "report").evaluate(
        run, version, named=named, games=games or 0, seed=seed
    )
    print(json.dumps({"run": str(run), **evaluation.figures}) if as_json else evaluation.text)

"""`volley match` and `volley perft`."""

import json
import sys
from typing import Annotated

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument, Option, Typer

from volley import machine
from volley.alphazero.player import entrant
from volley.amazons.match import interval, play_match
from volley.amazons.position import Position, rules
from volley.errors import BadInput
from volley.flags import Json

commands = Typer()

_STANDARD_SIZE = 10
_DEEPEST_PERFT = 92  # the longest game

_PLAYER = "random, greedy, classical:N, openspiel:N or RUN:N. N may be a time, such as 1s."


@commands.command()
def match(
    first: Annotated[str, Argument(metavar="A", help=_PLAYER)],
    second: Annotated[str, Argument(metavar="B")],
    size: Annotated[
        int | None, Option(help="6, 8 or 10. Default: a run's own, or else 10.")
    ] = None,
    games: int = 100,
    seed: int = 0,
    as_json: Json = False,
) -> None:
    """Play two players from random two-move openings, each with both colours."""
    if games < 1:
        raise BadInput(f"--games {games}: play at least one.")
    a, b = entrant(first), entrant(second)
    size = (a.size or b.size or _STANDARD_SIZE) if size is None else size
    rules(size)
    players = a.on(size), b.on(size)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("games", total=games)
        wins = play_match(
            players,
            size=size,
            games=games,
            seed=seed,
            threads=min(games, machine.cores()),
            together=not (a.budget.seconds or b.budget.seconds),
            finished=lambda game: bar.advance(task),
        )
    low, high = interval(wins[0], games)
    if as_json:
        result = {"players": [first, second], "size": size, "games": games, "wins": wins}
        print(json.dumps(result | {"interval": [low, high]}))
    else:
        print(
            f"{first} won {wins[0]} and {second} won {wins[1]} of {games} games on {size}x{size}.\n"
            f"{first} wins {wins[0] / games:.1%} (95% interval: {low:.1%} to {high:.1%})."
        )


@commands.command()
def perft(
    size: Annotated[
        int | None, Option(help="6, 8 or 10. Default: the position's, or else 10.")
    ] = None,
    depth: int = 1,
    position: Annotated[
        str | None, Option(metavar="'ROW/ROW/... W'", help="Default: the start position.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Count the sequences of whole moves of a given length."""
    if not 0 <= depth <= _DEEPEST_PERFT:
        raise BadInput(f"--depth {depth}: give a depth from 0 to {_DEEPEST_PERFT}.")
    if position is None:
        start = Position.start(_STANDARD_SIZE if size is None else size)
    else:
        start = Position.parse(position, size)
    nodes = start.perft(depth)
    print(
        json.dumps({"position": str(start), "depth": depth, "nodes": nodes}) if as_json else nodes
    )

"""`volley bot`."""

import math
import os
import sys
from typing import Annotated

from typer import Argument, Option, Typer

from volley import machine
from volley.alphazero.player import entrant
from volley.amazons import botzone
from volley.amazons.bot import serve
from volley.amazons.position import rules

commands = Typer()

_PLAYER = (
    "random, greedy, classical:N, openspiel:N or RUN:N. If N is a time, such as 1s, it is the "
    "judge's limit: the bot answers within it, its own start included."
)


@commands.command()
def bot(
    name: Annotated[str, Argument(metavar="PLAYER", help=_PLAYER)],
    size: Annotated[int | None, Option(help="6, 8 or 10. Default: a run's own, or else 8.")] = None,
    seed: int = 0,
    keep_running: Annotated[
        bool, Option(help="Ask to keep running after each move, and wait for the next request.")
    ] = True,
) -> None:
    """Play over Botzone's protocol, on standard input and output."""
    named = entrant(name)
    size = (named.size or botzone.SIZE) if size is None else size
    rules(size)
    player = named.on(size)()
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as source:
        serve(
            player,
            size,
            source,
            sys.stdout,
            seconds=named.budget.seconds or math.inf,
            spent=machine.process_age(),
            seed=seed,
            keep_running=keep_running,
        )
    os._exit(0)  # a judge's clock runs until the process has ended, and Python is slow to end

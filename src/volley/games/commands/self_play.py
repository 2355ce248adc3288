"""Defines `volley games`, which prints a run's self-play."""

import json
import sys
from itertools import islice
from typing import Annotated

from typer import Option

from volley.errors import BadInput
from volley.flags import Json, RunPath
from volley.games.trained import RunReader
from volley.plugin.user_output import user_output
from volley.store.run import RunFolder


def games(
    runs: RunReader,
    run: RunPath,
    count: Annotated[int, Option(metavar="N", help="How many, at most.")] = 100,
    as_json: Json = False,
) -> None:
    """Print a run's newest self-play games, the newest first. Those of Amazons are SGF."""
    if not 0 < count <= sys.maxsize:
        raise BadInput(f"--count {count}: ask for 1 to {sys.maxsize:,} games.")
    with user_output:
        found = list(islice(runs.newest_games(RunFolder(run)), count))
    if not found:
        raise BadInput(f"{run} has stored no games of its own yet.")
    rules, names = runs.rules(RunFolder(run)), [run.resolve().name] * 2
    if as_json:
        listed = [
            {
                "number": game.number,
                "random_moves": game.random_moves,
                "size": rules.size,
                "moves": [rules.write_move(move) for move in game.moves],
                "winner": None if game.winner is None else rules.sides[game.winner].lower(),
            }
            for game in found
        ]
        print(json.dumps({"run": str(run), "games": listed}))
        return
    for game in found:
        comment = f"Self-play game {game.number}. Random opening moves: {game.random_moves}."
        # It is UTF-8 whatever the locale, since SGF says that it is.
        with user_output:
            record = rules.write_game(game.moves, names, game.winner, comment)
        sys.stdout.buffer.write(record.encode(errors="replace"))

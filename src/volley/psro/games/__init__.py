"""The games, by name: Volley's own, and a user's file."""

from functools import cache
from importlib import import_module

from volley.errors import BadInput
from volley.psro.games.base import Game

_BUILT_IN = {"rps": "rps", "leduc": "poker", "kuhn": "poker", "adversary": "adversary"}


@cache
def load_game(name: str) -> Game:
    module = "users" if name.endswith(".py") else _BUILT_IN.get(name)
    if module is None:
        raise BadInput(
            f"game: there is no {name!r}. Choose from {', '.join(_BUILT_IN)}, "
            "or give the path of your own .py file."
        )
    game: Game = import_module(f"{__name__}.{module}").make(name)
    return game

"""Loads a game: a built-in one, a user's file, an OpenSpiel game or a PettingZoo env."""

from functools import cache, partial
from pkgutil import resolve_name

from volley.algorithms.psro.games import adapters
from volley.algorithms.psro.games.base import Game
from volley.algorithms.psro.games.user_game import UserGame, run_file
from volley.errors import BadInput

# Each is imported only when it is played, since some need the C++ envs.
_BUILT_IN = {
    "rps": "rps:RockPaperScissors",
    "leduc": "poker:Leduc",
    "kuhn": "poker:Kuhn",
    "adversary": "adversary:SimpleAdversary",
}


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


@cache
def load_game(name: str, source: str = "", folder: str = "") -> Game:
    """Returns the game that the setting `game` names.

    `source` is the text of a user's file, and `folder` is where an env's module is looked for.
    """
    if name.endswith(".py"):
        return UserGame(name, partial(run_file, name, source))
    if name.startswith("openspiel:"):
        return UserGame(name, partial(adapters.openspiel_names, name.partition(":")[2]))
    if ":" in name:
        return UserGame(name, partial(adapters.pettingzoo_names, name, folder))
    if name not in _BUILT_IN:
        choices = (
            f"{', '.join(_BUILT_IN)}, or give the path of your own .py file, openspiel:NAME, or a "
            "PettingZoo env as module:factory"
        )
        problem = f"there is no {name!r}" if name else "it is not set"
        raise BadInput(f"game: {problem}. Choose from {choices}.")
    game: Game = resolve_name(f"{__package__}.{_BUILT_IN[name]}")()
    return game

"""Finds a game by its name: a built-in one, `openspiel:NAME`, or a user's `module:factory`."""

import ast
from functools import cache
from typing import Any

from volley import engine
from volley.errors import BadInput
from volley.games import openspiel
from volley.games.amazons.botzone import protocol
from volley.games.amazons.game import Amazons, amazons
from volley.games.amazons.position import SIZES, STANDARD_SIZE
from volley.games.ladder import PYTHON_LADDER, Ladder
from volley.games.python_game import PythonRules
from volley.games.rules import Rules
from volley.plugin.factory import Factory

_AMAZONS = {f"amazons{size}": size for size in SIZES}


def is_built_in(name: str) -> bool:
    return ":" not in name


def is_users_own(name: str) -> bool:
    """Returns whether loading the game runs a user's code."""
    return not is_built_in(name) and not name.startswith(openspiel.PREFIX)


def is_amazons(name: str) -> bool:
    return name in _AMAZONS


def check_name(name: str) -> None:
    """Raises `ValueError` for a name that cannot be a game's. It runs nobody's code."""
    if not name:
        raise ValueError("name your game, as in --set game=module:factory or game=openspiel:NAME")
    try:
        if is_built_in(name):
            engine.game(name)
    except engine.UnknownGame as error:
        raise ValueError(f"{error}. Name any other as module:factory or openspiel:NAME") from None


@cache
def load_game(name: str, folder: str = "") -> Rules:
    """Returns a game's rules. A user's module is looked for in `folder`, and then here."""
    if is_amazons(name):
        return amazons(_AMAZONS[name])
    if is_users_own(name):
        path, arguments = _parse_call(name)
        factory = Factory(path, folder, setting="game", makes="game")
        given_in = "those arguments" if arguments else "no arguments"
        start = factory.call(arguments=arguments, given_in=given_in)
        return PythonRules(name, start, f"{path}{sorted(arguments.items())}")
    if not is_built_in(name):
        return PythonRules(name, *openspiel.load_openspiel(name))
    try:
        check_name(name)
    except ValueError as error:
        raise BadInput(f"There is no game {name}: {error}.") from None
    return Rules(name, engine.game(name))


def load_checked_game(name: str, folder: str = "") -> Rules:
    """Returns a game's rules, after checking them in random games unless they are built in."""
    rules = load_game(name, folder)
    if isinstance(rules, PythonRules):
        rules.check.play_random_games()
    return rules


def ladder_of(name: str) -> Ladder:
    """Returns a game's ladder, without running anybody's code."""
    return load_game(name).ladder if is_built_in(name) else PYTHON_LADDER


def default_game(size: int | None, *, refereed: bool) -> Amazons:
    """Returns the game of a match that names none: Amazons, on Botzone's board for its bots."""
    return amazons((protocol.SIZE if refereed else STANDARD_SIZE) if size is None else size)


def _parse_call(name: str) -> tuple[str, dict[str, Any]]:
    """Splits `module:factory(size=7)` into the factory's name and its arguments."""
    path, bracket, rest = name.partition("(")
    try:
        call = ast.parse(f"factory({rest if bracket else ')'}", mode="eval").body
        if isinstance(call, ast.Call) and not call.args and all(k.arg for k in call.keywords):
            return path.strip(), {str(k.arg): ast.literal_eval(k.value) for k in call.keywords}
    except (SyntaxError, ValueError):
        pass
    raise BadInput(f"{name}: give each argument a name and a plain value, as in {path}(size=7).")

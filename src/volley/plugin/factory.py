"""Imports and calls a user's `module:factory`, and turns what it raises into one message."""

import contextlib
import copy
import sys
import sysconfig
import traceback
from bdb import BdbQuit
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from volley.errors import BadInput, Failure
from volley.plugin.user_output import user_output
from volley.plugin.working_folder import user_folder

_OWN_FILES = (f"{Path(__file__).parents[1]}/", contextlib.__file__, "<")
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


@contextlib.contextmanager
def user_errors(name: str, describe_call: Callable[[], str]) -> Iterator[None]:
    """Runs a block of the user's code, and turns an exception from it into `BadInput`.

    What that code prints goes to stderr unless stdout is a terminal, since a pipe may carry
    `--json`. If it changes the working folder, that holds only within such blocks.

    Args:
        name: What the code belongs to, such as `my_env:make`.
        describe_call: Says what was being called, such as "in reset()". It runs only on an error.
    """
    try:
        with user_folder, user_output:
            yield
    except Failure:
        raise
    except BdbQuit:
        raise Failure(f"{name} was stopped from its debugger.") from None
    except (Exception, SystemExit) as error:
        raise user_error(name, describe_call(), error) from error


def user_error(name: str, call: str, error: BaseException) -> BadInput:
    """Returns the message for an exception from the user's code, as `user_errors` words it."""
    cause = f"{type(error).__name__}: {error}".removesuffix(": ").removesuffix(".")
    return BadInput(f"{name}, {call}, raised {cause}{_location(error)}.")


def _location(error: BaseException) -> str:
    """Returns the innermost line of the traceback in the user's code, or else in a library."""
    frames = traceback.extract_tb(error.__traceback__)
    foreign = [frame for frame in frames if not frame.filename.startswith(_OWN_FILES)]
    foreign = [frame for frame in foreign if not frame.filename.startswith(_LIBRARIES)] or foreign
    return f" ({foreign[-1].filename}, line {foreign[-1].lineno})" if foreign else ""


@dataclass(frozen=True)
class Factory:
    """Names a function or class of the user's that makes something, such as an env.

    Attributes:
        name: Its name, as `module:factory`.
        folder: Where its module is looked for first, before the working folder.
        setting: The setting that names it, for messages.
        makes: What it makes, in one word, for messages.
    """

    name: str
    folder: str
    setting: str
    makes: str

    def find(self) -> Callable[..., Any]:
        """Imports the factory."""
        name, _, attribute = self.name.partition(":")
        if name.endswith(".py") or not all(map(str.isidentifier, f"{name}.{attribute}".split("."))):
            raise BadInput(
                f"{self.setting}: write {self.name!r} as module:factory, such as "
                f"my_{self.makes}:make for the function make in my_{self.makes}.py."
            )
        folders = tuple(dict.fromkeys(filter(None, [self.folder, str(Path.cwd())])))
        with user_errors(self.name, lambda: "on being imported"):
            module = _import_module(name, folders, self.setting)
        try:
            factory: Callable[..., Any] = attrgetter(attribute)(module)
        except AttributeError:
            where = module.__file__ or name
            raise BadInput(f"{self.setting}: {where} has no {attribute}.") from None
        if not callable(factory):
            raise BadInput(
                f"{self.setting}: {self.name} must be a function or a class that makes the "
                f"{self.makes}."
            )
        return factory

    def call(self, *values: object, arguments: Mapping[str, Any], given_in: str) -> Any:
        """Returns what the factory makes. `given_in` says where the user gave its `arguments`."""
        factory = self.find()
        with user_errors(self.name, lambda: f"when called with {given_in}"):
            # The arguments are copied, since the code may change the lists and tables in them.
            return factory(*values, **copy.deepcopy(dict(arguments)))


@cache
def _import_module(name: str, folders: tuple[str, ...], setting: str) -> ModuleType:
    """Imports a module from the first of `folders` that has it, or else from installed packages."""
    top = name.partition(".")[0]
    invalidate_caches()
    found = PathFinder.find_spec(top, folders)
    if found and found.origin and top in sys.stdlib_module_names:
        raise BadInput(f"{setting}: Python has a module {top} of its own. Rename {found.origin}.")
    if found and found.origin and getattr(sys.modules.get(top), "__file__", "") != found.origin:
        # A process that has served another run may hold that run's module of the same name.
        for loaded in [key for key in sys.modules if key.partition(".")[0] == top]:
            del sys.modules[loaded]
    sys.path[:0] = folders
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name == "mpe2":
            raise BadInput(
                "mpe2 is not installed. In Volley's checkout, run: "
                ".venv/bin/pip install -e '.[mpe]'"
            ) from None
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise BadInput(
            f"{setting}: there is no module {name} in {' or '.join(folders)}, nor is it installed."
        ) from None
    finally:
        # The folders move to the end of the path. The code may import its neighbours later, but
        # they must not shadow a module that Volley imports.
        for folder in folders:
            sys.path.remove(folder)
        sys.path += [folder for folder in folders if folder not in sys.path]

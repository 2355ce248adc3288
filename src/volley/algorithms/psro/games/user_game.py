"""Loads a user's game from one Python file, whose names `docs/psro-games.md` explains.

The file is trusted code, and runs with no sandbox.
"""

import keyword
import math
import random
import sys
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic import Field as Limits

from volley.algorithms.psro.games.base import Game
from volley.algorithms.psro.spaces import LEGAL, Field, Play, SideSpec, Turn
from volley.errors import BadInput, Failure
from volley.plugin import Array
from volley.plugin.working_folder import user_folder

MAX_MOVES = 100_000
MAX_ACTIONS, MAX_VALUES = 32, 512  # Each item of a list counts as a value.
_Names = Annotated[list[str], Limits(min_length=2, max_length=MAX_ACTIONS)]
_SideName = Annotated[str, Limits(pattern=r"^\w+$")]
_MODULE = "volley_game"


class _Declared(BaseModel):
    """Validates the constants that the file declares."""

    model_config = ConfigDict(allow_inf_nan=False)

    RULES: str
    ACTIONS: _Names | dict[str, _Names]
    OBSERVATION: Annotated[dict[str, Any], Limits(min_length=1)]
    LOSS: float
    ZERO_SUM: bool = True
    SIDES: Annotated[list[_SideName], Limits(min_length=1, max_length=2)] = ["player"]
    SOMETIMES_ILLEGAL: list[str] = []


def _field(name: str, entry: object) -> Field:
    """Parses one entry of `OBSERVATION`."""
    if not name.isidentifier() or keyword.iskeyword(name) or name == LEGAL or name.startswith("_"):
        raise ValueError(f"OBSERVATION: {name!r} cannot be the name of a field")
    match entry:
        case (str(meaning), list(values)) if values:
            if all(isinstance(value, str | int | None) for value in values):
                return Field(name, meaning, tuple(values))
        case (str(meaning), range() as span) if len(span) > 1:
            first, last = sorted((span[0], span[-1]))
            return Field(name, meaning, low=first, high=last, whole=True)
        case (str(meaning), (int(low) | float(low), int(high) | float(high))) if low < high:
            return Field(name, meaning, low=low, high=high)
    raise ValueError(
        f'OBSERVATION: write {name} as ("its meaning", VALUES), where VALUES is a range(), a tuple '
        "(low, high) of reals, or a list of strings, whole numbers, booleans and None. For a "
        "field that is a list, add its length after VALUES"
    )


def _fields(name: str, entry: object) -> list[Field]:
    """Parses an entry of `OBSERVATION`, which is a list if it ends with a length."""
    match entry:
        case (meaning, values, int(length)):
            if not 1 <= length <= MAX_VALUES:
                raise ValueError(f"OBSERVATION: the length of {name} must be 1 to {MAX_VALUES}")
            item = _field(name, (meaning, values))
            return [replace(item, name=f"{name}[{index}]") for index in range(length)]
    return [_field(name, entry)]


def _side(name: str, declared: _Declared) -> SideSpec:
    """Builds one side. `ACTIONS` and `OBSERVATION` may be shared, or given for each side."""
    actions, fields = (
        part[name] if isinstance(part, dict) and part.keys() == set(declared.SIDES) else part
        for part in (declared.ACTIONS, declared.OBSERVATION)
    )
    if not isinstance(actions, list) or len(set(actions)) < len(actions):
        raise ValueError("ACTIONS must list different names, or give such a list for each of SIDES")
    sometimes_illegal = tuple(action for action in actions if action in declared.SOMETIMES_ILLEGAL)
    fields = declared.OBSERVATION if not isinstance(fields, dict) else fields
    own = tuple(field for each in fields.items() for field in _fields(*each))
    if len(own) > MAX_VALUES:
        raise ValueError(f"an observation has {len(own):,} values, and may have {MAX_VALUES}")
    return SideSpec(name, own, tuple(actions), declared.LOSS, sometimes_illegal)


def run_file(path: str, source: str) -> dict[str, Any]:
    """Runs `source`, and returns its names. `path` is only for errors, and need not exist."""
    sys.modules[_MODULE] = module = ModuleType(_MODULE)  # A dataclass looks its module up.
    names = vars(module)
    names["print"] = partial(print, file=sys.stderr)  # Standard output is for `--json`.
    exec(compile(source, path, "exec"), names)
    return names


class UserGame(Game):
    """Batches the user's generator `play(rng)`, which plays one match."""

    def __init__(self, path: str, declare: Callable[[], dict[str, Any]]) -> None:
        """Takes the names of a game's file, or an adapter's stand-ins for them, from `declare`."""
        self._path, self.name = path, Path(path).stem if path.endswith(".py") else path
        with self._user_errors():
            names = declare()
            declared = _Declared.model_validate(names)
            self.rules, self.zero_sum = declared.RULES.strip(), declared.ZERO_SUM
            self.sides = tuple(_side(name, declared) for name in dict.fromkeys(declared.SIDES))
            if not callable(names.get("play")):
                raise ValueError("it has no function play(rng)")
            self._play = names["play"]

    @contextmanager
    def _user_errors(self) -> Iterator[None]:
        """Turns any error of the user's code into a `BadInput` that names the file and line."""
        try:
            with user_folder:
                yield
        except Failure:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
            raise BadInput(f"{self._path}: {cause}.") from None
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self._path]
            where = f", line {lines[-1]}: {type(error).__name__}" if lines else ""
            raise BadInput(f"{self._path}{where}: {error}.") from None

    def _advance(self, match: Any, action: str | None, swapped: int) -> tuple[int, Any]:
        """Steps a match. Returns the next seat and its observation, or -1 and the payoffs."""
        if not isinstance(match, Generator):
            raise ValueError("play(rng) must yield (seat, observation) for each decision")
        try:
            step = match.send(action)
        except StopIteration as end:
            return -1, self._payoffs(end.value)[:: -1 if swapped else 1]
        match step:
            case (0 | 1 as seat, dict(observation)):
                side = self.sides[-int(seat)]
                row = side.encode(observation)
                allowed = {*observation.get(LEGAL, side.actions), *side.sometimes_illegal}
                for name in set(side.actions) - allowed:
                    raise ValueError(f"{name!r} is not always legal: list it in SOMETIMES_ILLEGAL")
                return int(seat) ^ swapped, row
        raise ValueError(f"play yielded {step!r}, and must yield (0 or 1, an observation's dict)")

    def _payoffs(self, returned: Any) -> tuple[float, float]:
        match returned:
            case (first, second) if math.isfinite(first + second):
                if self.zero_sum and abs(first + second) > 1e-6:
                    raise ValueError(f"the payoffs {first} and {second} need ZERO_SUM = False")
                return float(first), float(second)
        raise ValueError(f"play returned {returned!r}, and must return both seats' payoffs")

    def play(self, seeds: Array) -> Play:
        """Plays the matches. With one population, the players take the file's seat 0 in turn."""
        swapped = [index % 2 * (len(self.sides) == 1) for index in range(len(seeds))]
        with self._user_errors():
            matches = [self._play(random.Random(seed)) for seed in seeds.tolist()]
            states = [self._advance(m, None, s) for m, s in zip(matches, swapped, strict=True)]
        for _ in range(MAX_MOVES):
            if all(seat < 0 for seat, _ in states):
                return np.array([payoffs for _, payoffs in states])
            for seat in (0, 1):
                if rows := [index for index, state in enumerate(states) if state[0] == seat]:
                    obs = np.array([states[index][1] for index in rows], float).T
                    actions = yield Turn(seat, obs, np.array(rows))
                    with self._user_errors():
                        for index, action in zip(rows, actions.tolist(), strict=True):
                            name = self.sides[-seat].actions[action]
                            states[index] = self._advance(matches[index], name, swapped[index])
        raise BadInput(f"{self._path}: a match has not ended after {MAX_MOVES:,} moves.")

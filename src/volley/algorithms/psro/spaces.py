"""Describes what a side observes and which actions it has, and the turns that a game yields.

A batch of observations, `obs`, is an array `[column, row]`. It has a column for each field, and
then one for each action, which is 1 where that action is legal. A policy's code sees one row of it
as named values.
"""

import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from volley.plugin import Array

Value = str | float | bool | None
Observation = dict[str, Any]
Probs = tuple[float, ...]  # A weight for each action. The weights need not sum to 1.

LEGAL, HISTORY = "legal", "history"


@dataclass(frozen=True)
class Field:
    """Describes one named value of an observation.

    Attributes:
        name: The attribute of `obs` that a policy reads it from. Each item of a list is a field of
            its own, with a name such as `board[3]`.
        meaning: Explains it to a person or a language model.
        values: The values of a categorical field. A field without any is a number.
        low: The lower end of a number's usual range, which is not enforced.
        high: The upper end of that range.
        whole: Whether the number is an integer.
    """

    name: str
    meaning: str
    values: tuple[Value, ...] = ()
    low: float = 0
    high: float = 1
    whole: bool = False

    def encode(self, value: Any) -> float:
        """Returns a value as a number: itself, or its index in `values`."""
        if value in self.values:
            return self.values.index(value)
        number = isinstance(value, int | float | np.number) and math.isfinite(value)
        if self.values or not number or (self.whole and value % 1):
            raise ValueError(f"{self.name} is {value!r}, and must be {self.range()}")
        return float(value)

    def decode(self, number: float) -> Value:
        if self.values:
            return self.values[int(number)]
        return int(number) if self.whole else number

    def range(self) -> str:
        """Describes the values in words, for prompts and error messages."""
        if self.values:
            return "one of " + ", ".join(map(repr, self.values))
        return f"a {'whole ' * self.whole}number from {self.low:g} to {self.high:g}"


@dataclass(frozen=True, eq=False)
class SideSpec:
    """Describes the observations and actions of the policies of one population.

    Attributes:
        name: The side's name in reports, and for `--side`.
        fields: The fields of its observations.
        actions: The names of its actions.
        failure_payoff: The payoff of a match in which its policy fails.
        sometimes_illegal: The actions that are not always legal.
        passive: The audit flags a policy that takes only these actions as idle.
        maps: Named maps from action to action, such as from a throw to the one that beats it.
            Each lists its results in the order of `actions`.
        history_fields: The fields that a step of `obs.history` keeps, if not all of them.
    """

    name: str
    fields: tuple[Field, ...]
    actions: tuple[str, ...]
    failure_payoff: float
    sometimes_illegal: tuple[str, ...] = ()
    passive: tuple[str, ...] = ()
    maps: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    history_fields: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> dict[str, int]:
        return {each.name: column for column, each in enumerate(self.fields)}

    @cached_property
    def attributes(self) -> dict[str, int | slice]:
        """Returns the column of each attribute of `obs`, or the columns of one that is a list."""
        found: dict[str, int | slice] = {}
        for column, each in enumerate(self.fields):
            name, is_item, index = each.name.rstrip("]").partition("[")
            found[name] = slice(column - int(index), column + 1) if is_item else column
        return found

    @cached_property
    def step_fields(self) -> list[str] | None:
        """Returns the fields of a step of `obs.history`, or None if a field has that name."""
        if HISTORY in self.attributes:
            return None
        return [name for name in self.history_fields or self.attributes if name != "action"]

    def describe_fields(self) -> list[str]:
        """Returns a line for each attribute of `obs`, with its meaning and its values."""
        lines = []
        for name, at in self.attributes.items():
            first = self.fields[at.start if isinstance(at, slice) else at]
            many = f"a list of {at.stop - at.start}, each " if isinstance(at, slice) else ""
            lines.append(f"{name}: {first.meaning} ({many}{first.range()})")
        return lines

    @cached_property
    def always_legal(self) -> list[int]:
        return [n for n, action in enumerate(self.actions) if action not in self.sometimes_illegal]

    def pure(self, action: int) -> Probs:
        """Returns the probabilities of always taking that action."""
        return tuple(float(other == action) for other in range(len(self.actions)))

    def blank(self, rows: int) -> Array:
        """Returns observations whose fields are all 0, and in which every action is legal."""
        obs = np.zeros((len(self.fields) + len(self.actions), rows))
        self.legal(obs)[:] = 1
        return obs

    def legal(self, obs: Array) -> Array:
        """Returns a view of the observations' legal-action mask, `[action, row]`."""
        return obs[len(self.fields) :]

    def encode(self, observation: Mapping[str, Any]) -> list[float]:
        """Returns an observation as one row. Raises `ValueError` if it does not fit this side."""
        observation = self._flattened(observation)
        if mismatched := (observation.keys() - {LEGAL}) ^ self.columns.keys():
            name = min(mismatched, key=str)
            known = f"{name} is not a field. The fields are {', '.join(self.attributes)}"
            raise ValueError(f"the field {name} is missing" if name in self.columns else known)
        legal = observation.get(LEGAL, self.actions)
        is_list = isinstance(legal, list | tuple)
        if not is_list or not legal or any(action not in self.actions for action in legal):
            raise ValueError(f"{LEGAL} is {legal!r}, and must list some of {list(self.actions)}")
        numbers = [each.encode(observation[each.name]) for each in self.fields]
        return numbers + [action in legal for action in self.actions]

    def _flattened(self, observation: Mapping[str, Any]) -> Mapping[str, Any]:
        """Replaces each list by its items, under their own names."""
        if self.attributes.keys() == self.columns.keys():
            return observation
        flat = dict(observation)
        for name, at in self.attributes.items():
            if isinstance(at, slice) and name in flat:
                items, names = flat.pop(name), [each.name for each in self.fields[at]]
                if not isinstance(items, list | tuple | np.ndarray) or len(items) != len(names):
                    raise ValueError(f"{name} is {items!r}, and must be a list of {len(names)}")
                flat.update(zip(names, items, strict=True))
        return flat

    def decode(self, row: Sequence[float], *, flat: bool = False) -> Observation:
        """Reverses `encode`. With `flat`, the items of a list stay fields of their own."""
        values = [each.decode(n) for each, n in zip(self.fields, row, strict=False)]
        places: Mapping[str, int | slice] = self.columns if flat else self.attributes
        named: Observation = {name: values[at] for name, at in places.items()}
        flags = zip(self.actions, row[len(self.fields) :], strict=True)
        return named | {LEGAL: [action for action, legal in flags if legal]}


@dataclass(frozen=True)
class Turn:
    """Asks one seat for a batch of decisions.

    Attributes:
        seat: The seat that is to act, 0 or 1.
        obs: Its observations, `[column, row]`.
        matches: The match of each row. None means that row `i` belongs to match `i`.
        agent: Which agent of a team is to act.
        earned: The seat's payoff so far in each row, if the game pays before its end.
    """

    seat: int
    obs: Array
    matches: Array | None = None
    agent: int = 0
    earned: Array | None = None


Play = Generator[Turn, Array, Array]
"""Yields turns, is sent the action index of each row, and returns the payoffs `[match, seat]`."""

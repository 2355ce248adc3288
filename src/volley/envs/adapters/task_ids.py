"""Numbers an env's tasks, whose ids in `info["task_id"]` may be whole numbers or names."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from volley.envs.flattener import InvalidEnvData

_LIMIT = 1 << 31  # A time step holds a task as an int32.
_NAMES: defaultdict[str, dict[int, str]] = defaultdict(dict)
"""The names that each env has used in this process, by their numbers."""


class TaskIds:
    """Gives a name its index in `metadata["task_ids"]`, or else its checksum.

    Every process thus finds the same number, in whatever order it meets the tasks.
    """

    def __init__(self, env_name: str, listed: Iterable[Any]) -> None:
        self._listed = {name: i for i, name in enumerate(listed) if isinstance(name, str)}
        self._names = _NAMES[env_name]
        self._names |= {number: name for name, number in self._listed.items()}
        self._named = bool(self._listed)

    def number_of(self, task: Any) -> int:
        if isinstance(task, str):
            number = self._listed.get(task, zlib.crc32(task.encode()) % _LIMIT)
            self._names[number], self._named = task, True
            return number
        if not isinstance(task, int | np.integer) or not 0 <= task < _LIMIT:
            raise InvalidEnvData(
                f"info['task_id'] is {task!r}, and must be a string or a whole number from 0 up"
            )
        return int(task)

    def name_of(self, number: int) -> str | int | None:
        """Returns the env's own id for a task, or None if that is a name that it has not shown."""
        return self._names.get(number) if self._named else number

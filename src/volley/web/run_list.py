"""Keeps the list of the runs that a dashboard shows, which grows as seeds start."""

import threading
from collections.abc import Sequence
from pathlib import Path

from volley.store.run import RunFolder
from volley.telemetry.seed_runs import expand_seeds

_ITSELF = Path()


class RunList:
    """Lists the runs in some folders. A run keeps its index, since pages name it by that."""

    def __init__(self, folders: Sequence[RunFolder]) -> None:
        self._folders = folders
        self._entries: list[tuple[int, Path]] = []  # a folder's index, and a path within it
        self._lock = threading.Lock()
        self.refresh()

    def refresh(self) -> list[RunFolder]:
        """Adds the seeds that have started since the last call, and returns all the runs."""
        with self._lock:
            for index, folder in enumerate(Path(str(each)) for each in self._folders):
                for path in expand_seeds([folder]):
                    self._add(index, path.relative_to(folder))
        return self.current()

    def current(self) -> list[RunFolder]:
        """Returns the runs by their present paths, since a live one may have been moved."""
        return [RunFolder(Path(str(self._folders[at]), path)) for at, path in self._entries]

    def _add(self, index: int, path: Path) -> None:
        if (index, path) in self._entries:
            return
        if (index, _ITSELF) in self._entries:  # The folder that was waited for holds seeds.
            self._entries[self._entries.index((index, _ITSELF))] = index, path
        else:
            self._entries.append((index, path))

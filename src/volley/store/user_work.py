"""Keeps what a user makes with a run in the dashboard, such as games and drafts of policies.

It is in the user's state folder, under the run's id. A browser's own storage would lose it when the
port changes, and a run's folder may be read-only or somebody else's.
"""

import hashlib
import logging
import threading
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from volley.store.files import write_atomically
from volley.store.run import RunFolder
from volley.store.user_state import make_state_subfolder, state_folder

log = logging.getLogger(__name__)

ItemT = TypeVar("ItemT", bound=BaseModel)


class UserWork(Generic[ItemT]):
    """Stores one kind of item, each in a file of its own. The caller checks the items' names."""

    lock = threading.RLock()
    """Is held for each write, since two pages may save one item through one temporary file."""

    def __init__(self, run: RunFolder, kind: str, model: type[ItemT]) -> None:
        # The id is hashed, since somebody else's `run.json` may have any text in it.
        hashed_id = hashlib.sha256(run.manifest().id.encode()).hexdigest()[:16]
        self._kind, self._model, self._folder = kind, model, state_folder() / kind / hashed_id

    def read_all(self) -> dict[str, ItemT]:
        names = sorted(path.stem for path in self._folder.glob("*.json"))
        return {name: item for name in names if (item := self.read(name))}

    def read(self, name: str) -> ItemT | None:
        path = self._folder / f"{name}.json"
        try:
            return self._model.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            log.warning("%s cannot be read, and is left out", path)
            return None

    def write(self, name: str, item: ItemT | None) -> str:
        """Stores an item, or deletes it for None. Returns why it could not, or an empty string."""
        path = self._folder / f"{name}.json"
        try:
            with self.lock:
                make_state_subfolder(self._kind)
                self._folder.mkdir(exist_ok=True)
                if item:
                    write_atomically(path, item.model_dump_json().encode())
                else:
                    path.unlink(missing_ok=True)
        except OSError as error:
            return f"{state_folder()} cannot be written: {error.strerror}."
        return ""

"""Files that a command writes where the user says."""

import os
from pathlib import Path

from volley.errors import BadInput
from volley.store.files import write_atomically


def check_output(path: Path) -> None:
    """Refuses a path before the work that would fill it. Its folder may be new."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a plain file. Give the name of a file to write.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadInput(f"{path} cannot be written: {folder} is not a folder that you may write to.")


def write_output(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None

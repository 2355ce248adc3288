"""Libraries that are extras, and the command that installs one that is missing."""

from importlib import import_module
from typing import Any

from volley.errors import BadInput


def openspiel() -> Any:
    try:
        return import_module("pyspiel")
    except ModuleNotFoundError:
        raise BadInput(
            "OpenSpiel is not installed. In Volley's checkout, run: "
            ".venv/bin/pip install -e '.[openspiel]'"
        ) from None

"""What an algorithm adds to the dashboard. Its `report.py` offers `views(config) -> Views`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call
from pydantic_core import to_json

from volley import plugin
from volley.errors import BadInput
from volley.store.run import RunFolder

Handler = Callable[..., object]
"""Takes the run, then the page's arguments by name, which are checked against its annotations.

It returns what pydantic can write as JSON. The message of a `Failure` is shown on the page.
"""


@dataclass(frozen=True)
class Views:
    folder: Path | None = None  # of static files
    tabs: Mapping[str, str] = field(default_factory=dict)  # titles; tab NAME is drawn by NAME.js
    quick: Mapping[str, Handler] = field(default_factory=dict)  # run on a thread of the server
    slow: Mapping[str, Handler] = field(default_factory=dict)  # run as `thinking.py` says
    more_folders: tuple[Path, ...] = ()

    def __or__(self, other: "Views") -> "Views":
        """The tabs of both."""
        return Views(
            tabs={**self.tabs, **other.tabs},
            quick={**self.quick, **other.quick},
            slow={**self.slow, **other.slow},
            more_folders=(*self.folders(), *other.folders()),
        )

    def folders(self) -> list[Path]:
        return [folder for folder in (self.folder, *self.more_folders) if folder]


def views_of(run: RunFolder) -> Views:
    config = run.config()
    try:
        offer: Callable[..., Views] = plugin.part(config.algorithm, "report").views
    except (BadInput, AttributeError):
        return Views()
    return offer(config)


def as_json(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null")


def answer(handler: Handler, run: RunFolder, arguments: dict[str, Any]) -> bytes:
    try:
        return as_json(validate_call(handler)(run, **arguments))
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(": ".join([*map(str, fault["loc"][:1]), f"{fault['msg']}."])) from None

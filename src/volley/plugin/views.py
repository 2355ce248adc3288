"""Defines the contract for what an algorithm adds to the dashboard."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

Handler = Callable[..., object]
"""Answers a page. It takes the `Run`, and then the page's arguments by name.

The arguments are checked against its annotations, and it returns anything that pydantic can write
as JSON. The message of a `Failure` is shown on the page.
"""


@dataclass(frozen=True)
class Download:
    """Names a format of `Algorithm.export` that is one file, for the dashboard's Download button.

    Attributes:
        format: The value of `volley export --format`.
        suffix: The end of the file's name, such as `.onnx`.
        title: What the list of choices calls it.
        takes: A sentence on how long it takes to make, if that is more than seconds.
    """

    format: str
    suffix: str
    title: str
    takes: str = ""


@dataclass(frozen=True)
class ScoreMetric:
    """Names a metric that tells how good a run is, so that the dashboard can lead with it.

    Attributes:
        name: A key of `ReportsMetrics.statistics`. `NAME_low` and `NAME_high`, if they are reported
            too, are its 95% interval.
        title: The heading of its chart.
        lower_is_better: Whether it falls as the run improves.
    """

    name: str
    title: str
    lower_is_better: bool = False


@dataclass(frozen=True)
class Views:
    """Declares an algorithm's dashboard tabs, with their static files and request handlers.

    Attributes:
        folder: The folder of its static files.
        tabs: Each tab's title by its name. The tab NAME is drawn by the module NAME.js.
        quick: Handlers that run on a thread of the server.
        slow: Handlers that run one at a time, in a process of low priority, with a time limit.
        more_folders: Further folders of static files.
    """

    folder: Path | None = None
    tabs: Mapping[str, str] = field(default_factory=dict)
    quick: Mapping[str, Handler] = field(default_factory=dict)
    slow: Mapping[str, Handler] = field(default_factory=dict)
    more_folders: tuple[Path, ...] = ()

    def __or__(self, other: "Views") -> "Views":
        """Returns the tabs of both."""
        return Views(
            tabs={**self.tabs, **other.tabs},
            quick={**self.quick, **other.quick},
            slow={**self.slow, **other.slow},
            more_folders=(*self.folders(), *other.folders()),
        )

    def folders(self) -> list[Path]:
        return [folder for folder in (self.folder, *self.more_folders) if folder]

"""Describes an env from above as vector drawings, for GIFs and the dashboard.

Coordinates are in the env's own units, with y upwards. The field names are also the keys that the
dashboard's Replay tab reads.
"""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    """Describes one shape: a disc at each point, a line through them all, or their polygon."""

    shape: Literal["discs", "line", "polygon"]
    points: list[Point]
    colour: str  # "#rrggbb" or "#rrggbbaa"
    size: float = 0  # a disc's radius, or a line's width


@dataclass(frozen=True)
class Closeup:
    """Asks the dashboard to follow the agents at these points, with a view of this size."""

    agents: list[Point]
    width: float
    height: float


@dataclass(frozen=True)
class Scene:
    """Describes one frame of a rendered episode: the area in view, its shapes and its duration."""

    view: tuple[float, float, float, float]  # left, bottom, right, top
    marks: list[Mark]  # later ones lie on top
    seconds: float  # for how long to show it
    closeup: Closeup | None = None  # for a scene in which the agents are too small to see

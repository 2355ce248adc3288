"""A drawing of an env from above, in its own units with y upwards, for GIFs and the dashboard."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    """Discs around each point, a line through them all, or the polygon that they enclose."""

    shape: Literal["discs", "line", "polygon"]
    points: list[Point]
    colour: str  # "#rrggbb" or "#rrggbbaa"
    size: float = 0  # a disc's radius, or a line's width


@dataclass(frozen=True)
class Scene:
    view: tuple[float, float, float, float]  # left, bottom, right, top
    marks: list[Mark]  # later ones lie on top
    seconds: float  # for how long to show it

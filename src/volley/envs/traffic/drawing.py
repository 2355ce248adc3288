"""Roads, vehicles and radio links from above."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from volley.envs.native import worlds
from volley.envs.scene import Mark, Point
from volley.envs.traffic.settings import FAR

View = tuple[float, float, float, float]

ASPHALT, _PAINT = "#ced4da", "#ffffff"
_SOLID, _BUILDING = "#495057", "#f1ece4"
_CONTROLLED, _CONNECTED, _OTHER, _WRECKED = "#1c5fd4", "#0c8599", "#5c636a", "#e03131"
_LINK = "#f08c00"
# A stop line's colour and width, by C++'s `Signal`. A road with priority has none.
_SIGNALS = {1: (_SOLID, 0.4), 2: ("#2f9e44", 1.2), 3: ("#fab005", 1.2), 4: ("#e03131", 1.2)}
_LANE: float = worlds.TRAFFIC["lane_width"]
_VERGE = 14.0
_BOW = 11.0  # metres by which a long link leaves the straight line
_OLD = 1.5  # seconds at which a link has faded most


class Road(NamedTuple):
    origin: Point
    heading: Point
    lanes: int
    length: float
    solid_until: float
    ramp_end: float
    stop_line: float
    signal: int

    def points(self, *points: Point) -> list[Point]:
        """From metres along it and to the left of its right edge."""
        (x, y), (cos, sin) = self.origin, self.heading
        return [(x + a * cos - b * sin, y + a * sin + b * cos) for a, b in points]


class Vehicle(NamedTuple):
    id: int
    corners: list[Point]  # anticlockwise from the front left
    slot: int
    connected: bool
    wrecked: bool
    heard: dict[int, float]  # the age of the last message, by sender


def roads(described: Sequence[Any], clearing: float) -> tuple[View, list[Mark]]:
    found = [Road(*road) for road in described]
    if len(found) == 1:
        (road,) = found
        return (0, -_VERGE, road.length, road.lanes * _LANE + _VERGE), [*_surface(road)]
    # A junction's lanes are drawn on past the point at which vehicles arrive.
    marks = [mark for road in found for mark in _surface(road._replace(length=2 * road.length))]
    for road in found:
        if road.signal in _SIGNALS:
            stop = road.points((road.stop_line, 0), (road.stop_line, _LANE))
            marks.append(Mark("line", stop, *_SIGNALS[road.signal]))
    near, far = clearing + _LANE / 2, 70.0
    for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        block = [(x * a, y * b) for a, b in ((near, near), (far, near), (far, far), (near, far))]
        marks.append(Mark("polygon", block, _BUILDING))
    return (-far, -far, far, far), marks


def _surface(road: Road) -> Iterator[Mark]:
    end, top = road.length, road.lanes * _LANE
    right = [(0.0, 0.0), (end, 0.0)]
    if road.ramp_end < FAR:
        right[1:] = (road.ramp_end, 0), (road.ramp_end, _LANE), (end, _LANE)
    yield Mark("polygon", road.points(*right, (end, top), (0, top)), ASPHALT)
    for lane in range(1, road.lanes):
        y, until = lane * _LANE, min(end, road.ramp_end) if lane == 1 else end
        yield Mark("line", road.points((0, y), (until, y)), _PAINT, 0.2)
    if road.solid_until > 0:
        yield Mark("line", road.points((0, _LANE), (road.solid_until, _LANE)), _SOLID, 0.3)


def vehicles(described: Sequence[Any]) -> list[Mark]:
    """A link runs from a sender to the vehicle that heard it, and fades as its message ages."""
    found = [Vehicle(*vehicle) for vehicle in described]
    centres = {one.id: _rounded(np.mean([one.corners], axis=1))[0] for one in found}
    marks = []
    for one in found:
        for sender in one.heard.keys() & centres.keys():
            opacity = round(100 - 80 * min(one.heard[sender] / _OLD, 1))
            link = _arc(centres[sender], centres[one.id])
            marks.append(Mark("line", link, f"{_LINK}{opacity:02x}", 0.15))
    for one in found:
        colour = _CONTROLLED if one.slot >= 0 else _CONNECTED if one.connected else _OTHER
        marks.append(Mark("polygon", _rounded(one.corners), _WRECKED if one.wrecked else colour))
    return marks


def _arc(start: Point, end: Point) -> list[Point]:
    """It bows to the left, so that links along a lane and in both directions can be told apart."""
    shares, (x, y) = np.linspace(0, 1, 9)[:, None], np.subtract(end, start)
    bow = 4 * _BOW / (np.hypot(x, y) + 8 * _BOW) * shares * (1 - shares)
    return _rounded(start + shares * (x, y) + bow * (-y, x))


def _rounded(points: Any) -> list[Point]:
    return [(x, y) for x, y in np.round(points, 2).tolist()]

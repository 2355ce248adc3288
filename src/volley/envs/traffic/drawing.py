"""Draws roads, vehicles and radio messages from above, as the marks of a `Scene`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from volley.envs.native import bindings
from volley.envs.scene import Closeup, Mark, Point, Scene
from volley.envs.traffic.settings import FAR

View = tuple[float, float, float, float]

ASPHALT, _PAINT = "#ced4da", "#ffffff"
_SOLID, _BUILDING = "#495057", "#f1ece4"
_CONTROLLED, _CONNECTED, _OTHER, _WRECKED = "#1c5fd4", "#0c8599", "#5c636a", "#e03131"
_MESSAGE = "#f08c00"
# A stop line's colour and width, by C++'s `Signal`. A road with priority has none.
_SIGNALS = {1: (_SOLID, 0.4), 2: ("#2f9e44", 1.2), 3: ("#fab005", 1.2), 4: ("#e03131", 1.2)}
_LANE_WIDTH: float = bindings.TRAFFIC["lane_width"]
_VERGE = 14.0
_CLOSEUP = 75.0, 26.0  # its width and height in metres
_BOW = 11.0  # the metres by which a long arc leaves the straight line
_FADE_SECONDS = 1.5  # the age at which a message's arc is faintest


class Road(NamedTuple):
    """Holds one straight road as the C++ simulator describes it, in metres."""

    origin: Point
    heading: Point
    lanes: int
    length: float
    solid_until: float
    ramp_end: float
    stop_line: float
    signal: int

    def points(self, *points: Point) -> list[Point]:
        """Converts points, given as metres along the road and left of its right edge, to x, y."""
        (x, y), (cos, sin) = self.origin, self.heading
        return [(x + a * cos - b * sin, y + a * sin + b * cos) for a, b in points]


class Vehicle(NamedTuple):
    """Holds one vehicle as the C++ simulator describes it.

    `slot` is -1 unless an agent drives it.
    """

    id: int
    corners: list[Point]  # anticlockwise from the front left
    slot: int
    connected: bool
    wrecked: bool
    heard: dict[int, float]  # the age of the last message, by sender


def roads(rows: Sequence[Any], clearing: float) -> tuple[View, list[Mark]]:
    """Returns the view and the marks of a scenario's roads.

    `clearing` is the distance in metres from a junction's lanes to the buildings on its corners.
    """
    found = [Road(*road) for road in rows]
    if len(found) == 1:
        (road,) = found
        return (0, -_VERGE, road.length, road.lanes * _LANE_WIDTH + _VERGE), [*_surface(road)]
    # A junction's lanes are drawn on past the point at which vehicles arrive.
    marks = [mark for road in found for mark in _surface(road._replace(length=2 * road.length))]
    for road in found:
        if road.signal in _SIGNALS:
            stop = road.points((road.stop_line, 0), (road.stop_line, _LANE_WIDTH))
            marks.append(Mark("line", stop, *_SIGNALS[road.signal]))
    near, far = clearing + _LANE_WIDTH / 2, 70.0
    for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        block = [(x * a, y * b) for a, b in ((near, near), (far, near), (far, far), (near, far))]
        marks.append(Mark("polygon", block, _BUILDING))
    return (-far, -far, far, far), marks


def _surface(road: Road) -> Iterator[Mark]:
    end, top = road.length, road.lanes * _LANE_WIDTH
    right = [(0.0, 0.0), (end, 0.0)]
    if road.ramp_end < FAR:
        right[1:] = (road.ramp_end, 0), (road.ramp_end, _LANE_WIDTH), (end, _LANE_WIDTH)
    yield Mark("polygon", road.points(*right, (end, top), (0, top)), ASPHALT)
    for lane in range(1, road.lanes):
        y, until = lane * _LANE_WIDTH, min(end, road.ramp_end) if lane == 1 else end
        yield Mark("line", road.points((0, y), (until, y)), _PAINT, 0.2)
    if road.solid_until > 0:
        line = road.points((0, _LANE_WIDTH), (road.solid_until, _LANE_WIDTH))
        yield Mark("line", line, _SOLID, 0.3)


def scene(view: View, ground: list[Mark], rows: Sequence[Any], seconds: float) -> Scene:
    """Returns the vehicles on their roads. A long road gets a close-up of the controlled ones."""
    found = [Vehicle(*vehicle) for vehicle in rows]
    centres = {v.id: _rounded(np.mean([v.corners], axis=1))[0] for v in found}
    agents = [centres[vehicle.id] for vehicle in found if vehicle.slot >= 0]
    closeup = Closeup(agents, *_CLOSEUP) if view[2] - view[0] > 2 * _CLOSEUP[0] else None
    return Scene(view, ground + _vehicles(found, centres), seconds, closeup)


def _vehicles(found: list[Vehicle], centres: dict[int, Point]) -> list[Mark]:
    """Returns the vehicles' marks, with an arc for each message heard that fades with its age."""
    marks = []
    for vehicle in found:
        for sender in vehicle.heard.keys() & centres.keys():
            opacity = round(100 - 80 * min(vehicle.heard[sender] / _FADE_SECONDS, 1))
            arc = _arc(centres[sender], centres[vehicle.id])
            marks.append(Mark("line", arc, f"{_MESSAGE}{opacity:02x}", 0.15))
    for vehicle in found:
        colour = _CONTROLLED if vehicle.slot >= 0 else _CONNECTED if vehicle.connected else _OTHER
        colour = _WRECKED if vehicle.wrecked else colour
        marks.append(Mark("polygon", _rounded(vehicle.corners), colour))
    return marks


def _arc(start: Point, end: Point) -> list[Point]:
    """Returns a curve that bows to the left, so that arcs along one lane can be told apart."""
    shares, (x, y) = np.linspace(0, 1, 9)[:, None], np.subtract(end, start)
    bow = 4 * _BOW / (np.hypot(x, y) + 8 * _BOW) * shares * (1 - shares)
    return _rounded(start + shares * (x, y) + bow * (-y, x))


def _rounded(points: Any) -> list[Point]:
    return [(x, y) for x, y in np.round(points, 2).tolist()]

"""What a vehicle reads off SUMO's network: its lanes, how far they lead, and the next signal."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from volley.envs.scene import Point
from volley.envs.traffic.settings import FAR

_HORIZON = 400.0  # metres past the present lane, beyond which an observation says nothing
_END = 0.2  # SUMO itself stops a vehicle this close to a dead end
_PRIORITY, _GIVE_WAY, _GREEN, _AMBER, _RED = range(5)
# By SUMO's link states. All others mean that a vehicle has to give way.
_SIGNALS = {"M": _PRIORITY, "O": _PRIORITY, "G": _GREEN}
_SIGNALS |= {"y": _AMBER, "Y": _AMBER, "r": _RED, "u": _RED}

Route = tuple[str, ...]  # the edges that are still to come


class Place(NamedTuple):
    """As `Place` in `vehicle.hpp`, with the middle of the lane from behind to ahead."""

    lane_width: float
    limit: float
    ends: list[float]
    opens: float
    turn: int
    remaining: float
    line: float
    signal: int
    shape: list[Point]


@dataclass(frozen=True)
class Lane:
    edge: str
    length: float
    width: float
    shape: list[Point]
    beside: dict[int, str]  # those that it may change to, at -1 on the right and 1 on the left


@dataclass(frozen=True)
class Way:
    """As far as a lane leads along a route without a lane change. Distances run from its start."""

    lanes: list[tuple[float, Lane]]
    gates: list[tuple[float, str, int]]  # stop lines, each with the lane and link that it guards
    end: float = FAR
    turn: int = 0  # out of that dead end


class Network:
    """For one of SUMO's vehicle classes. What does not change is asked for only once."""

    def __init__(self, sumo: Any, vehicle_class: str) -> None:
        self._sumo, self._class = sumo, vehicle_class
        self.lane, self._way = cache(self._read_lane), cache(self._follow)

    def place(self, name: str, behind: str) -> Place:
        """`behind` is the lane that the vehicle came from, if any."""
        vehicle = self._sumo.vehicle
        lane_id, along = vehicle.getLaneID(name), vehicle.getLanePosition(name)
        edges, lane = vehicle.getRoute(name), self.lane(lane_id)
        route = edges[vehicle.getRouteIndex(name) + 1 :]
        way, ends = self._way(lane_id, route, _HORIZON + lane.length), []
        for one in (lane.beside.get(-1), lane_id, lane.beside.get(1)):
            end = self._way(one, route, _HORIZON + lane.length).end if one else 0
            ends.append(end if end == FAR else max(end - along - _END, 0))
        wider = (at for at, later in way.lanes if later.beside.keys() - lane.beside.keys())
        line, signal = FAR, _PRIORITY
        if way.gates:
            at, guarded, link = way.gates[0]
            state = self._sumo.lane.getLinks(guarded)[link][5]
            line, signal = at - along, _SIGNALS.get(state, _GIVE_WAY)
        goal = self.lane(f"{edges[-1]}_0")
        remaining = vehicle.getDrivingDistance(name, goal.edge, goal.length)
        shape = self.lane(behind).shape if behind else []
        return Place(
            lane_width=lane.width,
            limit=max(self._sumo.lane.getMaxSpeed(lane_id), 1),
            ends=ends,
            opens=next(wider, FAR + along) - along,
            turn=way.turn,
            remaining=remaining if remaining >= 0 else FAR,
            line=line,
            signal=signal,
            shape=shape + [point for _, later in way.lanes for point in later.shape],
        )

    def _allows(self, lane_id: str) -> bool:
        return self._class not in self._sumo.lane.getDisallowed(lane_id)

    def _read_lane(self, lane_id: str) -> Lane:
        lanes, (edge, _, index) = self._sumo.lane, lane_id.rpartition("_")
        beside = {
            side: f"{edge}_{int(index) + side}"
            for side in (-1, 1)
            if 0 <= int(index) + side < self._sumo.edge.getLaneNumber(edge)
            and self._allows(f"{edge}_{int(index) + side}")
            and self._class in lanes.getChangePermissions(lane_id, side)
        }
        shape = list(lanes.getShape(lane_id))
        return Lane(edge, lanes.getLength(lane_id), lanes.getWidth(lane_id), shape, beside)

    def _links(self, lane_id: str, edge: str) -> list[tuple[int, Any]]:
        links = enumerate(self._sumo.lane.getLinks(lane_id))
        return [(i, to) for i, to in links if self.lane(to[0]).edge == edge and self._allows(to[0])]

    def _follow(self, lane_id: str, route: Route, horizon: float) -> Way:
        lane = self.lane(lane_id)
        if not route or horizon < lane.length:
            return Way([(0, lane)], [])
        ways = []
        for index, (target, _, _, _, via, state, *_) in self._links(lane_id, route[0]):
            rest = self._follow(via or target, route if via else route[1:], horizon - lane.length)
            # Lanes inside a junction have names that start with a colon.
            guarded = state != "M" and not lane_id.startswith(":")
            gates = [(0.0, lane_id, index)] * guarded + rest.gates
            ways.append(
                Way(
                    [(0, lane), *((at + lane.length, later) for at, later in rest.lanes)],
                    [(at + lane.length, before, link) for at, before, link in gates],
                    min(rest.end + lane.length, FAR),
                    rest.turn,
                )
            )
        if ways:
            return max(ways, key=lambda way: way.end)
        own, count = int(lane_id.rpartition("_")[2]), self._sumo.edge.getLaneNumber(lane.edge)
        exits = [i - own for i in range(count) if self._links(f"{lane.edge}_{i}", route[0])]
        nearest = min(exits, key=abs, default=0)
        return Way([(0, lane)], [], lane.length, (nearest > 0) - (nearest < 0))

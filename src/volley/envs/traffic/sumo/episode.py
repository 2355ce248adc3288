"""One episode in a running SUMO, kept in step with the C++ `Mirror` that observes and rewards."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from volley.envs.traffic.settings import BUILDS, FAR, TICK, Sumo
from volley.envs.traffic.sumo.network import Network
from volley.errors import BadInput

# SUMO's vehicle classes that an agent can drive, as indices of the kinds.
_KINDS = dict.fromkeys(["passenger", "private", "taxi", "hov", "evehicle", "delivery"], 0)
_KINDS |= {"truck": 1, "trailer": 1, "bus": 2, "coach": 2}
# No safe speed, no right of way, no braking for red, and no lane change but those that are ordered.
_UNCHECKED_SPEED, _UNCHECKED_LANES = 0b1100000, 0
_LONGEST_WAIT = 3600  # seconds, for a first vehicle


@dataclass
class _Driven:
    id: int
    network: Network
    lane: str
    behind: str = ""


class Episode:
    """It starts after the warm-up, when the first vehicle that an agent can drive is due."""

    def __init__(
        self, sumo: Any, mirror: Any, settings: Sumo, seed: int, network: Callable[[str], Network]
    ) -> None:
        self._sumo, self._mirror, self._settings = sumo, mirror, settings
        self._seed, self._network = seed, network
        self._ids: dict[str, int] = {}
        self._slots: dict[str, int] = {}
        self._driven: dict[str, _Driven] = {}
        if settings.warmup_seconds:
            sumo.simulationStep(sumo.simulation.getTime() + settings.warmup_seconds)
        self._due = {*sumo.vehicle.getIDList(), *sumo.simulation.getPendingVehicles()}
        latest = sumo.simulation.getTime() + _LONGEST_WAIT
        while not self._slots:
            if sumo.simulation.getTime() > latest or not sumo.simulation.getMinExpectedNumber():
                raise BadInput(
                    "No car, truck or bus without stops departs after the first "
                    f"{settings.warmup_seconds:g} seconds of {settings.config or 'merge.sumocfg'}. "
                    "Add some to its routes, or lower env.arguments.warmup_seconds."
                )
            sumo.simulationStep()
            self._enrol(0)
        self._sight(ticked=False)

    def tick(self) -> None:
        sumo, mirror = self._sumo, self._mirror
        for name, driven in self._driven.items():
            self._drive(name, driven)
        sumo.simulationStep()
        for name in self._driven.keys() & sumo.simulation.getArrivedIDList():
            mirror.end(self._driven.pop(name).id, True)
        for name in sorted(self._driven.keys() & sumo.simulation.getCollidingVehiclesIDList()):
            mirror.end(self._driven[name].id, False)
            self._remove(name)
        if mirror.now() < self._settings.entry_seconds:
            self._enrol(mirror.now() + TICK)
        self._sight(ticked=True)

    def report(self) -> bool:
        """Writes the frame, and returns whether the episode has ended."""
        for name, driven in list(self._driven.items()):
            if not self._locate(name, driven):
                self._remove(name)
        full = len(self._slots) == self._settings.vehicles
        closed = full or self._mirror.now() >= self._settings.entry_seconds
        return bool(self._mirror.report() and closed)

    def _connected(self, name: str) -> bool:
        """By its name and the seed, so that every driver gets the same vehicles."""
        drawn = hashlib.blake2b(f"{self._seed} {name}".encode(), digest_size=4).digest()
        return int.from_bytes(drawn) < self._settings.connected * 2**32

    def _enrol(self, now: float) -> None:
        simulation, vehicle = self._sumo.simulation, self._sumo.vehicle
        due = {*simulation.getDepartedIDList(), *simulation.getPendingVehicles()} - self._due
        self._due |= due
        for name in sorted(due):
            kind = _KINDS.get(vehicle.getVehicleClass(name))
            if (
                kind is None
                or vehicle.getStops(name)
                or (self._slots and not self._connected(name))
            ):
                continue
            if (slot := self._mirror.enrol(now)) >= 0:
                self._slots[name] = slot
                vehicle.setLength(name, BUILDS[kind][0])
                vehicle.setWidth(name, BUILDS[kind][1])

    def _sight(self, *, ticked: bool) -> None:
        vehicle, ids = self._sumo.vehicle, self._ids
        names = vehicle.getIDList()
        joined = [name for name in names if name not in ids]
        for name in joined:
            self._join(name)
        where, angle, speed = vehicle.getPosition, vehicle.getAngle, vehicle.getSpeed
        self._mirror.sight([(ids[n], where(n), angle(n), speed(n)) for n in names], ticked)
        for name in self._driven.keys() & joined:
            self._locate(name, self._driven[name])

    def _join(self, name: str) -> None:
        vehicle, slot = self._sumo.vehicle, self._slots.get(name, -1)
        vehicle_class, size = (
            vehicle.getVehicleClass(name),
            (vehicle.getLength(name), vehicle.getWidth(name)),
        )
        connected = slot >= 0 or self._connected(name)
        kind, speed = _KINDS.get(vehicle_class, 0), vehicle.getSpeed(name)
        self._ids[name] = self._mirror.join(kind, size, speed, connected, slot)
        if slot >= 0:
            vehicle.setSpeedMode(name, _UNCHECKED_SPEED)
            vehicle.setLaneChangeMode(name, _UNCHECKED_LANES)
            vehicle.setMaxSpeed(name, FAR)
            network = self._network(vehicle_class)
            self._driven[name] = _Driven(self._ids[name], network, vehicle.getLaneID(name))

    def _drive(self, name: str, driven: _Driven) -> None:
        """It is in another of SUMO's lanes from the moment that its centre is."""
        vehicle = self._sumo.vehicle
        speed, offset = self._mirror.advance(driven.id)
        if (lane_id := vehicle.getLaneID(name)) != driven.lane:
            driven.behind, driven.lane = driven.lane, lane_id
        lane, side = driven.network.lane(lane_id), 1 if offset > 0 else -1
        if abs(offset) > lane.width / 2 and (beside := lane.beside.get(side)):
            other = driven.network.lane(beside)
            vehicle.moveTo(name, beside, min(vehicle.getLanePosition(name), other.length))
            offset -= side * (lane.width + other.width) / 2
            self._mirror.set_offset(driven.id, offset)
            behind = driven.behind and driven.network.lane(driven.behind).beside.get(side, "")
            driven.behind, driven.lane = behind, beside
        vehicle.setLateralLanePosition(name, offset)
        vehicle.setSpeed(name, speed)

    def _locate(self, name: str, driven: _Driven) -> bool:
        """Whether it is still on the road."""
        return bool(self._mirror.locate(driven.id, driven.network.place(name, driven.behind)))

    def _remove(self, name: str) -> None:
        del self._driven[name]
        self._sumo.vehicle.remove(name)

"""Runs one episode in SUMO, in step with the C++ `CoSimulation` that observes and rewards."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from volley.envs.scene import Point
from volley.envs.traffic.settings import FAR, TICK_SECONDS, VEHICLE_SIZES, SumoSettings
from volley.envs.traffic.sumo.junctions import SIGHT
from volley.envs.traffic.sumo.nearby import AGENT_TYPES, NearbyVehicles
from volley.envs.traffic.sumo.network import Network
from volley.envs.traffic.sumo.roads import Roads
from volley.errors import BadInput

# These modes turn off SUMO's safe speed, right of way, braking for red and own lane changes.
_UNCHECKED_SPEED, _UNCHECKED_LANES = 0b1100000, 0
_MAX_WAIT_SECONDS = 3600  # for the first vehicle that an agent can drive
_JAM_SHARE = 1 / 3  # of the time limit. A longer wait to enter counts as a jam.


@dataclass
class _Controlled:
    """Tracks a vehicle that an agent drives.

    `id` is the co-simulation's, and the lanes are SUMO's ids.
    """

    id: int
    network: Network
    lane: str
    previous_lane: str = ""


class Episode:
    """Starts after the warm-up, when the first vehicle that an agent can drive is due.

    Args:
        sumo: The libsumo module, with a simulation that has just been loaded.
        cosim: The C++ `CoSimulation`, which has just been reset.
        settings: The env's arguments.
        seed: Decides the length of the warm-up, and which vehicles have a radio.
        roads: What is known of the network.
    """

    def __init__(
        self, sumo: Any, cosim: Any, settings: SumoSettings, seed: int, roads: Roads
    ) -> None:
        self._sumo, self._cosim, self._settings, self._roads = sumo, cosim, settings, roads
        self._nearby = NearbyVehicles(sumo, cosim, settings, seed, roads.coordinates)
        self._slots: dict[str, int] = {}
        self._waiting: set[str] = set()  # These have a slot, and are not yet on the road.
        self._controlled: dict[str, _Controlled] = {}
        extra = np.random.default_rng(seed).uniform(0, settings.warmup_spread)
        if warmup := settings.warmup_seconds + round(extra, 1):
            sumo.simulationStep(sumo.simulation.getTime() + warmup)
        self._due = set(sumo.simulation.getPendingVehicles())
        # Where SUMO has a long queue of vehicles to insert, a new one might never get its turn.
        waits = (sumo.vehicle.getDepartDelay(name) for name in self._due)
        self._jammed = max(waits, default=0) > _JAM_SHARE * settings.seconds
        latest = sumo.simulation.getTime() + _MAX_WAIT_SECONDS
        while not self._slots:
            if sumo.simulation.getTime() > latest or not sumo.simulation.getMinExpectedNumber():
                lower = "warmup_spread or warmup_seconds" if extra else "warmup_seconds"
                raise BadInput(
                    "No car, truck or bus without stops departs after the first "
                    f"{warmup:g} seconds of {settings.config or 'merge.sumocfg'}. "
                    f"Add some to its routes, or lower env.arguments.{lower}."
                )
            sumo.simulationStep()
            self._assign_slots(0)
        self._sync_cosim(search=True, ticked=False)

    def step(self) -> None:
        """Advances SUMO and the co-simulation to the next decision."""
        for left in reversed(range(self._settings.action_repeat)):
            self._tick()
            self._sync_cosim(search=not left, ticked=True)

    def report(self) -> bool:
        """Writes the time step, and returns whether the episode has ended."""
        pedestrians: set[tuple[Point, Point]] = set()
        junctions, sight = self._roads.junctions, self._settings.sensor_range
        junctions.forget_vehicles()
        for name, controlled in list(self._controlled.items()):
            position, path, along = controlled.network.position(name, controlled.previous_lane)
            if not self._cosim.locate(controlled.id, position):
                self._remove(name)
                continue
            others = self._nearby.within(name, 2 * SIGHT)
            self._cosim.add_conflicts(controlled.id, junctions.conflicts(path, along, others))
            if blocked := junctions.pedestrian(path, along, sight):
                pedestrians.add(blocked)
        for point, direction in sorted(pedestrians):
            self._cosim.add_obstacle(point, direction)
        full = len(self._slots) == self._settings.vehicles
        closed = full or self._cosim.now() >= self._settings.entry_seconds
        return bool(self._cosim.report() and closed)

    def _tick(self) -> None:
        sumo, cosim = self._sumo, self._cosim
        for name, controlled in self._controlled.items():
            self._drive(name, controlled)
        sumo.simulationStep()
        self._nearby.forget(arrived := sumo.simulation.getArrivedIDList())
        cosim.count_passed(len(arrived))
        for name in self._controlled.keys() & arrived:
            cosim.end(self._controlled.pop(name).id, True)
        for name in sorted(self._controlled.keys() & sumo.simulation.getCollidingVehiclesIDList()):
            cosim.end(self._controlled[name].id, False)
            self._remove(name)
        for name in self._controlled:
            if not sumo.vehicle.getLaneID(name):
                raise BadInput(
                    f"SUMO took the controlled vehicle {name!r} off the road, as a rerouter does "
                    "to park it. Agents cannot park, so take that rerouter out."
                )
        if cosim.now() < self._settings.entry_seconds:
            self._assign_slots(cosim.now() + TICK_SECONDS)

    def _assign_slots(self, now: float) -> None:
        """Gives an agent's slot to each connected vehicle that has just become due.

        In a jam, a vehicle counts as due when it enters.
        """
        if len(self._slots) == self._settings.vehicles:
            return
        simulation, vehicle = self._sumo.simulation, self._sumo.vehicle
        due = set(simulation.getDepartedIDList())
        if not self._jammed:
            due = due.union(simulation.getPendingVehicles()) - self._due
            self._due |= due
        for name in sorted(due):
            agent_type = AGENT_TYPES.get(vehicle.getVehicleClass(name))
            if agent_type is None or vehicle.getStops(name):
                continue
            # The first vehicle counts as connected, so that every episode has an agent.
            connected = not self._slots or self._nearby.is_connected(name)
            if connected and (slot := self._cosim.add_trip(now)) >= 0:
                self._slots[name] = slot
                self._waiting.add(name)
                vehicle.setLength(name, VEHICLE_SIZES[agent_type][0])
                vehicle.setWidth(name, VEHICLE_SIZES[agent_type][1])

    def _sync_cosim(self, *, search: bool, ticked: bool) -> None:
        """Takes over the agents' vehicles that have entered, and copies the traffic around all."""
        departed = self._sumo.simulation.getDepartedIDList() if self._waiting else ()
        entered = sorted(self._waiting.intersection(departed))
        for name in entered:
            self._take_over(name)
        self._nearby.sync(self._controlled, search=search or bool(entered), ticked=ticked)
        for name in entered:
            controlled = self._controlled[name]
            self._cosim.locate(controlled.id, controlled.network.position(name, "")[0])

    def _take_over(self, name: str) -> None:
        vehicle, tracked = self._sumo.vehicle, self._nearby.add(name, self._slots[name])
        vehicle.setSpeedMode(name, _UNCHECKED_SPEED)
        vehicle.setLaneChangeMode(name, _UNCHECKED_LANES)
        vehicle.setMaxSpeed(name, FAR)
        if vehicle.getActionStepLength(name) > 1.5 * TICK_SECONDS:
            vehicle.setActionStepLength(name, TICK_SECONDS)
        network = self._roads.network(tracked.vehicle_class)
        self._controlled[name] = _Controlled(tracked.id, network, vehicle.getLaneID(name))
        self._waiting.remove(name)

    def _drive(self, name: str, controlled: _Controlled) -> None:
        """Has SUMO follow the C++ bicycle model. A vehicle changes lane as its centre does."""
        vehicle = self._sumo.vehicle
        speed, offset = self._cosim.advance(controlled.id)
        if (lane_id := vehicle.getLaneID(name)) != controlled.lane:
            controlled.previous_lane, controlled.lane = controlled.lane, lane_id
        lane, side = controlled.network.lane(lane_id), 1 if offset > 0 else -1
        if abs(offset) > lane.width / 2 and (beside := lane.beside.get(side)):
            other = controlled.network.lane(beside)
            vehicle.moveTo(name, beside, min(vehicle.getLanePosition(name), other.length))
            offset -= side * (lane.width + other.width) / 2
            self._cosim.set_offset(controlled.id, offset)
            previous = controlled.previous_lane
            previous = previous and controlled.network.lane(previous).beside.get(side, "")
            controlled.previous_lane, controlled.lane = previous, beside
        vehicle.setLateralLanePosition(name, offset)
        vehicle.setSpeed(name, speed)

    def _remove(self, name: str) -> None:
        del self._controlled[name]
        self._nearby.forget([name])
        self._sumo.vehicle.remove(name)

"""What real SUMO networks have: size, roundabouts, turns, pedestrians and left-hand traffic."""

import gzip
import math
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sumolib

from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import run_episodes
from volley.envs.traffic.baseline import RuleBasedDriver, constant_speed
from volley.envs.traffic.sumo.simulator import MERGE_CONFIG
from volley.errors import BadInput

libsumo = pytest.importorskip("libsumo", exc_type=ImportError)

MERGE = MERGE_CONFIG.with_name("merge.net.xml")
ROUNDABOUT = Path(__file__).parents[3] / "examples/roundabout/roundabout.net.xml"
# It has arms of 500 m, footways, and lights that are green for east and west in the first 31 s.
CROSSROADS = Path(sumolib.__file__).parent / "scenario/scenarios/RiLSA1/rilsa1.net.xml"
AHEAD, FROM_THE_RIGHT, FROM_THE_LEFT, SENSED = 38, 67, 75, 117  # columns of an observation


def trip(name, start, end, depart=0, **attributes):
    given = {"departSpeed": "max", "departLane": "best"} | attributes
    listed = " ".join(f'{key}="{value}"' for key, value in given.items())
    return f'<trip id="{name}" depart="{depart}" from="{start}" to="{end}" {listed}/>'


def flow(name, start, end, period, until=100):
    ends = f'from="{start}" to="{end}" departSpeed="max" departLane="best"'
    return f'<flow id="{name}" {ends} begin="0" end="{until}" period="{period}"/>'


@pytest.fixture
def network(tmp_path):
    """The env of a network and its demand. An agent drives the first vehicle by name."""

    def write(net, *demand, options="", **arguments):
        (tmp_path / "routes.xml").write_text(f"<routes>{''.join(demand)}</routes>")
        files = f'<net-file value="{net}"/><route-files value="routes.xml"/>'
        (tmp_path / "town.sumocfg").write_text(f"<configuration>{files}{options}</configuration>")
        given = {"config": "town.sumocfg", "warmup_seconds": 0, "entry_seconds": 0, "vehicles": 1}
        return EnvConfig(name="sumo", arguments=given | arguments, folder=str(tmp_path))

    return write


def once(env, driver, seed=0):
    return {name: values[0] for name, values in run_episodes(env, driver, [seed]).metrics.items()}


def outcome(metrics):
    return "crashed" if metrics["collision_rate"] else "arrived" * int(metrics["arrival_rate"])


def test_reading_only_the_vehicles_nearby_changes_no_observation(network, monkeypatch):
    arms = ("nmp", "ms"), ("emp", "mw"), ("smp", "mw"), ("wmp", "me")
    flows = (flow(start, start, end, 4) for start, end in arms)
    radio = {"connected": 1, "loss": 0, "delay_ms": 300, "neighbours": 32}
    env = network(CROSSROADS, *flows, warmup_seconds=55, seconds=36, **radio)

    def play():
        rows, counts = [], []

        def driver(envs):
            row = envs.timestep.observations[0, 0]
            messages = np.sort(row[SENSED:].reshape(32, -1), axis=0)  # Their order is arbitrary.
            rows.append([*row[:SENSED], *messages.ravel(), *envs.timestep.state[0, 0]])
            counts.append(len(envs.batch.vehicles(0)) / libsumo.vehicle.getIDCount())
            return RuleBasedDriver()(envs)

        once(env, driver)
        return rows, np.mean(counts)

    near, share = play()
    monkeypatch.setattr("volley.envs.traffic.sumo.nearby.reach", lambda _: math.inf)
    everything, whole = play()
    np.testing.assert_allclose(near, everything, atol=1e-5)
    assert share < 0.5 and whole == 1


@pytest.mark.parametrize(("leaves_by", "conflicts"), [("to_east", True), ("to_south", False)])
def test_a_vehicle_on_a_roundabout_is_in_the_way_unless_it_leaves_first(
    network, leaves_by, conflicts
):
    ours = trip("a", "from_south", "to_north", departPos=70, departSpeed=0)
    env = network(ROUNDABOUT, ours, trip("b", "ring_ws", leaves_by))
    with closing(catalog.make(env, 1, 0)) as envs:
        row = envs.timestep.observations[0, 0]
        assert not row[FROM_THE_RIGHT] and bool(row[FROM_THE_LEFT]) == conflicts
        if conflicts:
            # The two paths are one by the start of that edge, and come close a few metres before.
            joined = libsumo.vehicle.getDrivingDistance("b", "ring_se", 0)
            assert joined - 12 < 50 * (1 - row[FROM_THE_LEFT]) < joined - 2


def test_the_baseline_and_the_shield_give_way_at_a_roundabout(network):
    ring, hasty = flow("ring", "ring_nw", "to_east", 1, until=6), []
    for start in range(0, 30, 6):
        env = network(ROUNDABOUT, trip("a", "from_south", "to_east", departPos=start), ring)
        assert outcome(once(env, RuleBasedDriver())) == "arrived"
        hasty.append(outcome(once(env, constant_speed)))
        if hasty[-1] == "crashed":
            assert outcome(once(env.with_arguments({"shield": True}), constant_speed)) != "crashed"
    assert "crashed" in hasty


def test_a_vehicle_has_slowed_by_the_time_it_enters_a_slower_lane(network):
    speeds = {}

    def driver(envs):
        speeds.setdefault(libsumo.vehicle.getRoadID("a"), libsumo.vehicle.getSpeed("a"))
        return constant_speed(envs)

    once(network(ROUNDABOUT, trip("a", "from_south", "to_east", departSpeed=13)), driver)
    # The limit of the way into the ring is 8.71 m/s, and one decision's slowing is 0.6.
    assert speeds["from_south"] == 13 and 8 < speeds[":s_0"] < 8.71 + 0.7


def test_a_lane_that_narrows_does_not_put_a_vehicle_off_the_road(network):
    env = network(ROUNDABOUT, trip("a", "ring_se", "to_east"))
    with closing(catalog.make(env, 1, 0)) as envs:
        # This is on the road in the ring of 4.5 m, and would not be in the exit of 3.5 m.
        envs.batch.set_offset(0, 1.6)
        while not envs.timestep.ended[0]:
            envs.step(constant_speed(envs))
        assert envs.timestep.figures[0, envs.spec.figures.index("arrival_rate")] == 1


def test_a_leader_stays_one_though_its_route_will_meet_ours_again(network):
    ours = trip("a", "from_south", "to_east", departSpeed=0)
    lap = 'edges="from_south ring_se ring_en ring_nw ring_ws ring_se to_east"'
    leader = f'<vehicle id="b" depart="0" departPos="85"><route {lap}/></vehicle>'
    with closing(catalog.make(network(ROUNDABOUT, ours, leader), 1, 0)) as envs:
        gap = libsumo.vehicle.getLanePosition("b") - 5 - libsumo.vehicle.getLanePosition("a")
        assert envs.timestep.observations[0, 0, AHEAD] == pytest.approx(1 - gap / 100, abs=0.01)


def test_the_baseline_turns_left_after_the_oncoming_traffic(network):
    oncoming = flow("oncoming", "em", "mw", 1, until=12)
    env = network(CROSSROADS, trip("a", "wm", "mn", arrivalPos=20), oncoming)
    assert outcome(once(env, constant_speed)) == "crashed"
    assert outcome(waited := once(env, RuleBasedDriver())) == "arrived"
    assert waited["travel_time"] > 12 + 87 / 13.9  # when the last of them reaches the junction


@pytest.mark.parametrize(
    ("net", "ours", "walk"),
    [
        (CROSSROADS, ("wm", "ms"), 'departPos="1"><walk from="ms" to="sm" arrivalPos="80"/>'),
        (MERGE, ("ramp", "weave"), 'departPos="60"><walk edges="ramp" arrivalPos="75"/>'),
    ],
    ids=["on a crossing", "in the lane"],
)
def test_the_baseline_waits_for_a_pedestrian(network, net, ours, walk):
    ours = trip("a", *ours, departSpeed=13, arrivalPos=20)
    alone = once(network(net, ours), RuleBasedDriver())
    env = network(net, f'<person id="p" depart="0" {walk}</person>', ours)
    assert outcome(waited := once(env, RuleBasedDriver())) == "arrived"
    assert waited["travel_time"] > alone["travel_time"] + 1


def test_a_left_hand_network_far_from_the_origin_drives_as_its_mirror_image(network, tmp_path):
    def moved(found):
        numbers = np.array(re.split("[ ,]", found[2]), float).reshape(-1, 2) * (1, -1) + (5e5, 6e6)
        if found[1] == "convBoundary":
            return f'convBoundary="{",".join(map(str, np.sort(numbers, axis=0).ravel()))}"'
        return f'shape="{" ".join(f"{x},{y}" for x, y in numbers)}"'

    text = re.sub(r'(shape|convBoundary)="([^"]+)"', moved, MERGE.read_text())
    mirrored = tmp_path / "left.net.xml.gz"
    mirrored.write_bytes(gzip.compress(text.replace("<net ", '<net lefthand="true" ').encode()))
    demand = trip("a", "ramp", "exit"), flow("main", "main", "exit", 1.5)
    right, left = (once(network(net, *demand), RuleBasedDriver()) for net in (MERGE, mirrored))
    assert outcome(right) == "arrived" and left == pytest.approx(right, abs=1e-3, nan_ok=True)


def test_a_spread_of_the_warm_up_gives_a_fixed_timetable_different_episodes(network):
    timetable, starts = [trip(n, "main", "exit", depart=2 * n) for n in range(30)], set()
    with closing(catalog.make(network(MERGE, *timetable, warmup_spread=40), 1, 0)) as envs:
        for seed in range(6):
            envs.reset([seed])
            starts.add(libsumo.simulation.getTime())
    assert len(starts) > 3 and max(starts) < 43


def test_throughput_counts_every_vehicle_that_arrives(network):
    ours = trip("a", "main", "exit", departPos=20, departSpeed=20, departLane=0)
    other = trip("b", "exit", "exit", departLane=1)
    metrics = once(network(MERGE, ours, other), constant_speed)
    assert metrics["throughput"] == pytest.approx(2 / (300 / 20) * 3600, rel=0.03)
    for seconds, arrivals in (10, 1), (30, 2):
        metrics = once(network(MERGE, ours, other, throughput_seconds=seconds), constant_speed)
        assert metrics["throughput"] == pytest.approx(arrivals / seconds * 3600)


def test_the_picture_of_a_large_network_follows_a_controlled_vehicle(network):
    with closing(catalog.make(network(CROSSROADS, trip("a", "nmp", "ms")), 1, 0)) as envs:
        (left, bottom, right, top), (x, y) = envs.scene(0).view, libsumo.vehicle.getPosition("a")
    assert left < x < right < left + 300 and bottom < y < top


@pytest.mark.parametrize(
    ("option", "message"),
    [("mesosim", "Take mesosim out"), ("no-internal-links", "no lanes inside its junctions")],
)
def test_a_model_that_agents_cannot_drive_in_is_refused(network, option, message):
    env = network(
        ROUNDABOUT, trip("a", "from_east", "to_west"), options=f'<{option} value="true"/>'
    )
    with pytest.raises(BadInput, match=message):
        catalog.make(env, 1, 0).close()
    assert not libsumo.simulation.isLoaded()


def test_a_learned_message_reaches_a_vehicle_on_another_arm(network):
    demand = trip("a", "from_south", "to_north"), trip("b", "from_west", "to_east")
    radio = {"vehicles": 2, "connected": 1, "loss": 0, "message_bytes": 2, "radio_range": 300}
    with closing(catalog.make(network(ROUNDABOUT, *demand, **radio), 1, 0)) as envs:
        for _ in range(20):
            envs.step(np.array([[[0, 0, 0.5, -1], [0, 0, -0.25, 1]]], np.float32))
        heard = envs.timestep.observations[0, :, SENSED + 10 : SENSED + 12]
    np.testing.assert_allclose(heard, [[-0.25, 1], [0.5, -1]], atol=1 / 255)


@pytest.mark.parametrize(("delay_ms", "known"), [(0, True), (2000, False)])
def test_a_change_of_route_is_not_known_before_a_message_could_tell_of_it(network, delay_ms, known):
    trips = trip("a", "from_south", "to_north"), trip("b", "from_west", "to_east")
    env = network(ROUNDABOUT, *trips, connected=1, sensor_range=0, loss=0, delay_ms=delay_ms)

    def observed(target):
        with closing(catalog.make(env, 1, 0)) as envs:
            for step in range(12):
                if step == 10:
                    libsumo.vehicle.changeTarget("b", target)
                envs.step(constant_speed(envs))
            return envs.timestep.observations[0, 0].copy()

    crossing, leaving = observed("to_east"), observed("to_south")
    assert crossing[101:109].any() and np.array_equal(crossing, leaving) != known


def test_in_a_queue_to_enter_the_agents_drive_those_whose_turn_has_come(network):
    env = network(ROUNDABOUT, flow("f", "from_west", "to_east", 0.2, 300), warmup_seconds=60)
    assert outcome(once(env, RuleBasedDriver())) == "arrived"


def test_an_episode_in_which_nobody_can_enter_does_not_count_as_safe(network):
    stop = '<stop lane="from_west_0" endPos="8" duration="100"/>'
    parked = trip("a", "from_west", "to_east", departSpeed=0).replace("/>", f">{stop}</trip>")
    env = network(ROUNDABOUT, parked, trip("b", "from_west", "to_east", 1), seconds=5)
    metrics = once(env, RuleBasedDriver())
    assert metrics["arrival_rate"] == 0 and math.isnan(metrics["collision_rate"])


def test_the_scale_multiplies_the_configurations_own(network):
    demand = flow("f", "from_west", "to_east", 1)
    env = network(ROUNDABOUT, demand, options='<scale value="0.25"/>', scale=2)
    with closing(catalog.make(env, 1, 0)):
        assert libsumo.simulation.getScale() == 0.5

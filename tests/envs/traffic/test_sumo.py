import shutil
import sys
from contextlib import closing
from pathlib import Path

import libsumo
import numpy as np
import pytest
import sumolib
from pettingzoo.test import parallel_api_test

from volley.envs import catalog
from volley.envs.catalog import Env
from volley.envs.episodes import play
from volley.envs.traffic import parallel_env
from volley.envs.traffic.baseline import Manner, straight_on
from volley.envs.traffic.sumo.envs import MERGE
from volley.errors import BadInput

CAR = '<vehicle id="{}" depart="{}" departLane="{}" departPos="{}" departSpeed="{}">{}</vehicle>'
THROUGH, JOINING = '<route edges="main weave exit"/>', '<route edges="ramp weave exit"/>'
PARKED = THROUGH + '<stop lane="weave_1" endPos="50" duration="100"/>'


@pytest.fixture
def own(tmp_path):
    """The env of a user's configuration, with these vehicles on the merge's network."""

    def write(*vehicles, **arguments):
        for name in "merge.sumocfg", "merge.net.xml":
            shutil.copy(MERGE.with_name(name), tmp_path)
        listed = "".join(CAR.format(*vehicle) for vehicle in vehicles)
        (tmp_path / "merge.rou.xml").write_text(f"<routes>{listed}</routes>")
        given = {"config": "merge.sumocfg", "warmup_seconds": 0, "entry_seconds": 0}
        return Env(name="sumo", arguments=given | arguments, folder=str(tmp_path))

    return write


def once(env, driver):
    return {name: values[0] for name, values in play(env, driver, [0]).measures.items()}


def test_sumo_does_not_keep_a_controlled_vehicle_from_crashing(own):
    env = own(("parked", 0, 0, 70, 0, PARKED), ("ours", 10, 0, 5, 20, THROUGH))
    straight, ruled = once(env, straight_on), once(env, Manner())
    # Its front has 120 m to go to the parked car's rear, at 6 m a step.
    assert (straight["collision_rate"], straight["episode_steps"]) == (1, pytest.approx(20, abs=1))
    assert (ruled["collision_rate"], ruled["arrival_rate"]) == (0, 1)


def test_the_end_of_the_ramp_is_off_the_road_and_steering_changes_sumos_lane(own):
    env = own(("ours", 0, 0, 5, 20, JOINING))
    assert once(env, straight_on)["collision_rate"] == 1
    lanes = []

    def watched(envs):
        lanes.append(libsumo.vehicle.getLaneID("ours"))
        return Manner()(envs)

    assert once(env, watched)["arrival_rate"] == 1
    normal = [lane for lane in dict.fromkeys(lanes) if not lane.startswith(":")]
    assert normal == ["ramp_0", "weave_0", "weave_1", "exit_0"]


def test_a_steady_trip_takes_its_length_over_its_speed(own):
    measures = once(own(("ours", 0, 1, 20, 20, THROUGH)), straight_on)
    assert (measures["travel_time"], measures["jerk"]) == pytest.approx((15, 0), abs=0.15)


def test_a_vehicle_waits_at_a_red_light_and_turns_along_its_route(own, tmp_path):
    env = own(("ours", 0, 1, 10, 13, '<route edges="nm mw"/>'), seconds=90)
    signalled = Path(sumolib.__file__).parent / "scenario/scenarios/RiLSA1/rilsa1.net.xml"
    shutil.copy(signalled, tmp_path / "merge.net.xml")
    hasty, ruled = once(env, straight_on), once(env, Manner())
    assert (hasty["red_lights"], hasty["arrival_rate"]) == (1, 1)
    assert (ruled["red_lights"], ruled["arrival_rate"]) == (0, 1)
    # The light is red for 45 s, and 489 m at up to 13.9 m/s follow it.
    assert 0 < ruled["travel_time"] - (45 + 489 / 13.9) < 8


def test_the_same_actions_give_the_same_observations_in_both_simulators(own):
    arguments = {"vehicles": 1, "heavy": 0, "density": 1, "sensor_range": 0, "loss": 1}
    ours = catalog.make(Env(name="merge", arguments=arguments), 1, 0)
    front = ours.batch.vehicles(0)[0][1][0][0]
    env = own(("ours", 0, 0, front, 15, JOINING), vehicles=1)
    with closing(catalog.make(env, 1, 0)) as sumo:
        assert sumo.spec == ours.spec
        for _ in range(30):
            rows = [envs.frame.observations[0, 0, :24] for envs in (ours, sumo)]
            # In SUMO the next lane opens when the front has passed the solid line, not the rear.
            same = np.r_[:9, 10, 11, 13:17, 19:24]
            np.testing.assert_allclose(rows[0][same], rows[1][same], atol=0.03)
            actions = Manner(swerve=1)(ours)
            ours.step(actions)
            sumo.step(actions)
        assert ours.frame.observations[0, 0, 16] == 0  # it has left the ramp


def test_a_seed_repeats_and_the_shipped_merge_passes_pettingzoos_test():
    env = Env(name="sumo", arguments={"seconds": 12, "warmup_seconds": 5})
    returns = play(env, Manner(), [4, 5, 4]).measures["return"]
    assert returns[0] == returns[2] != returns[1]
    with closing(parallel_env("sumo", vehicles=2, **env.arguments)) as parallel:
        parallel_api_test(parallel, num_cycles=50)


def test_a_configuration_is_also_found_in_the_current_folder_or_as_a_path(own, monkeypatch):
    env = own(("ours", 0, 1, 20, 20, THROUGH))
    monkeypatch.chdir(env.folder)
    assert once(env.model_copy(update={"folder": "elsewhere"}), straight_on)["arrival_rate"] == 1
    with closing(parallel_env("sumo", config=Path("merge.sumocfg"), warmup_seconds=0)) as parallel:
        assert [*parallel.reset(seed=0)[0]] == ["vehicle_0"]


def test_a_second_simulation_is_refused_and_the_first_goes_on(own):
    env = own(("ours", 0, 1, 20, 20, THROUGH))
    with closing(catalog.make(env, 4, 0)) as first:
        with pytest.raises(BadInput, match="one simulation in each process"):
            catalog.make(env, 1, 0)
        first.step(straight_on(first))
        assert libsumo.vehicle.getLanePosition("ours") == pytest.approx(26)


@pytest.mark.parametrize(
    ("route", "arguments", "message"),
    [
        (THROUGH, {"config": "other.sumocfg"}, r"there is no file .*other\.sumocfg"),
        (THROUGH, {"warmup_seconds": 5}, "No car, truck or bus without stops departs after"),
        ('<route edges="main nowhere"/>', {}, "SUMO cannot run .*nowhere"),
        (THROUGH, {"config": "merge.net.xml"}, "SUMO cannot run"),
    ],
)
def test_a_configuration_that_cannot_run_says_why(own, route, arguments, message):
    with pytest.raises(BadInput, match=message):
        catalog.make(own(("ours", 0, 0, 5, 20, route), **arguments), 1, 0)
    assert not libsumo.simulation.isLoaded()


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "libsumo", None)
    with pytest.raises(BadInput, match=r"pip install -e '\.\[sumo\]'"):
        catalog.make(Env(name="sumo"), 1, 0)

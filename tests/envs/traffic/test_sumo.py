"""The traffic env on SUMO networks, and the private copy of a user's configuration."""

import gc
import shutil
import socket
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sumolib
from pettingzoo.test import parallel_api_test

from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import run_episodes
from volley.envs.traffic import parallel_env
from volley.envs.traffic.baseline import RuleBasedDriver, constant_speed
from volley.envs.traffic.sumo.simulator import MERGE_CONFIG
from volley.errors import BadInput

libsumo = pytest.importorskip(
    "libsumo", reason="needs: sudo apt install libgl1 libxext6 libxrender1", exc_type=ImportError
)

CAR = '<vehicle id="{}" depart="{}" departLane="{}" departPos="{}" departSpeed="{}">{}</vehicle>'
THROUGH, JOINING = '<route edges="main weave exit"/>', '<route edges="ramp weave exit"/>'
PARKED = THROUGH + '<stop lane="weave_1" endPos="50" duration="100"/>'


@pytest.fixture
def user_env(tmp_path):
    """The env of a user's configuration, with these vehicles on the merge's network."""

    def write(*vehicles, **arguments):
        for name in "merge.sumocfg", "merge.net.xml":
            shutil.copy(MERGE_CONFIG.with_name(name), tmp_path)
        listed = "".join(CAR.format(*vehicle) for vehicle in vehicles)
        (tmp_path / "merge.rou.xml").write_text(f"<routes>{listed}</routes>")
        given = {"config": "merge.sumocfg", "warmup_seconds": 0, "entry_seconds": 0}
        return EnvConfig(name="sumo", arguments=given | arguments, folder=str(tmp_path))

    return write


def once(env, driver):
    return {name: values[0] for name, values in run_episodes(env, driver, [0]).metrics.items()}


def test_sumo_does_not_keep_a_controlled_vehicle_from_crashing(user_env):
    env = user_env(("parked", 0, 0, 70, 0, PARKED), ("ours", 10, 0, 5, 20, THROUGH))
    straight, baseline = once(env, constant_speed), once(env, RuleBasedDriver())
    # Its front has 120 m to go to the parked car's rear, at 6 m a step.
    assert (straight["collision_rate"], straight["episode_steps"]) == (1, pytest.approx(20, abs=1))
    assert (baseline["collision_rate"], baseline["arrival_rate"]) == (0, 1)


def test_the_end_of_the_ramp_is_off_the_road_and_steering_changes_sumos_lane(user_env):
    env = user_env(("ours", 0, 0, 5, 20, JOINING))
    assert once(env, constant_speed)["collision_rate"] == 1
    lanes = []

    def watched(envs):
        lanes.append(libsumo.vehicle.getLaneID("ours"))
        return RuleBasedDriver()(envs)

    assert once(env, watched)["arrival_rate"] == 1
    normal = [lane for lane in dict.fromkeys(lanes) if not lane.startswith(":")]
    assert normal == ["ramp_0", "weave_0", "weave_1", "exit_0"]


def test_a_steady_trip_takes_its_length_over_its_speed(user_env):
    metrics = once(user_env(("ours", 0, 1, 20, 20, THROUGH)), constant_speed)
    assert (metrics["travel_time"], metrics["jerk"]) == pytest.approx((15, 0), abs=0.15)


def test_a_vehicle_waits_at_a_red_light_and_turns_along_its_route(user_env, tmp_path):
    env = user_env(("ours", 0, 1, 10, 13, '<route edges="nm mw"/>'), seconds=90)
    signalled = Path(sumolib.__file__).parent / "scenario/scenarios/RiLSA1/rilsa1.net.xml"
    shutil.copy(signalled, tmp_path / "merge.net.xml")
    hasty, baseline = once(env, constant_speed), once(env, RuleBasedDriver())
    assert (hasty["red_lights"], hasty["arrival_rate"]) == (1, 1)
    assert (baseline["red_lights"], baseline["arrival_rate"]) == (0, 1)
    # The light is red for 45 s, and 489 m at up to 13.9 m/s follow it.
    assert 0 < baseline["travel_time"] - (45 + 489 / 13.9) < 8


def test_the_same_actions_give_the_same_observations_in_both_simulators(user_env):
    arguments = {"vehicles": 1, "heavy": 0, "density": 1, "sensor_range": 0, "loss": 1}
    ours = catalog.make(EnvConfig(name="merge", arguments=arguments), 1, 0)
    front = ours.batch.vehicles(0)[0][1][0][0]
    env = user_env(("ours", 0, 0, front, 15, JOINING), vehicles=1)
    with closing(catalog.make(env, 1, 0)) as sumo:
        assert sumo.spec == ours.spec
        for _ in range(30):
            rows = [envs.timestep.observations[0, 0, :24] for envs in (ours, sumo)]
            # In SUMO the next lane opens when the front has passed the solid line, not the rear.
            same = np.r_[:9, 10, 11, 13:17, 19:24]
            np.testing.assert_allclose(rows[0][same], rows[1][same], atol=0.03)
            actions = RuleBasedDriver(swerve=1)(ours)
            ours.step(actions)
            sumo.step(actions)
        assert ours.timestep.observations[0, 0, 16] == 0  # it has left the ramp


def test_a_seed_repeats_and_the_shipped_merge_passes_pettingzoos_test():
    env = EnvConfig(name="sumo", arguments={"seconds": 12, "warmup_seconds": 5})
    returns = run_episodes(env, RuleBasedDriver(), [4, 5, 4]).metrics["return"]
    assert returns[0] == returns[2] != returns[1]
    with closing(parallel_env("sumo", vehicles=2, **env.arguments)) as parallel:
        parallel_api_test(parallel, num_cycles=50)


def test_a_configuration_is_also_found_in_the_current_folder_or_as_a_path(user_env, monkeypatch):
    env = user_env(("ours", 0, 1, 20, 20, THROUGH))
    monkeypatch.chdir(env.folder)
    assert once(env.model_copy(update={"folder": "elsewhere"}), constant_speed)["arrival_rate"] == 1
    with closing(parallel_env("sumo", config=Path("merge.sumocfg"), warmup_seconds=0)) as parallel:
        assert [*parallel.reset(seed=0)[0]] == ["vehicle_0"]


def test_a_second_simulation_is_refused_and_the_first_goes_on(user_env):
    env = user_env(("ours", 0, 1, 20, 20, THROUGH))
    with closing(catalog.make(env, 4, 0)) as first:
        with pytest.raises(BadInput, match="one simulation in each process"):
            catalog.make(env, 1, 0)
        first.step(constant_speed(first))
        assert libsumo.vehicle.getLanePosition("ours") == pytest.approx(26)


@pytest.mark.parametrize(
    ("route", "arguments", "message"),
    [
        (THROUGH, {"config": "other.sumocfg"}, r"there is no file .*other\.sumocfg"),
        (THROUGH, {"warmup_seconds": 5}, "No car, truck or bus without stops departs after"),
        ('<route edges="main nowhere"/>', {}, "SUMO cannot run .*nowhere"),
        (THROUGH, {"config": "merge.net.xml"}, r"is a <net> file\. Give the \.sumocfg"),
    ],
)
def test_a_configuration_that_cannot_run_says_why(user_env, route, arguments, message):
    with pytest.raises(BadInput, match=message):
        catalog.make(user_env(("ours", 0, 0, 5, 20, route), **arguments), 1, 0)
    assert not libsumo.simulation.isLoaded()


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "libsumo", None)
    with pytest.raises(BadInput, match=r"pip install -e '\.\[sumo\]'"):
        catalog.make(EnvConfig(name="sumo"), 1, 0)


def test_a_missing_system_library_names_the_packages(monkeypatch, tmp_path):
    (tmp_path / "libsumo.py").write_text("raise ImportError('libGL.so.1: no such file')")
    monkeypatch.delitem(sys.modules, "libsumo")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(BadInput, match=r"libGL\.so\.1.*apt install libgl1"):
        catalog.make(EnvConfig(name="sumo"), 1, 0)


def configure(folder, options="", additional=""):
    """Adds options, and an additional file, to the configuration that `user_env` wrote."""
    (folder / "town.add.xml").write_text(f"<additional>{additional}</additional>")
    added = f'<a v="town.add.xml"/>{options}</configuration>'
    (folder / "merge.sumocfg").write_text(
        MERGE_CONFIG.read_text().replace("</configuration>", added)
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_configurations_outputs_leave_the_users_files_alone(
    user_env, tmp_path, tmp_path_factory, monkeypatch, capfd
):
    device = '<param key="has.ssm.device" value="true"/><param key="device.ssm.file" value="a"/>'
    env = user_env(("ours", 0, 1, 20, 20, THROUGH + device))
    (tmp_path / "out").mkdir()
    files = "tripinfo-output", "summary", "fcd-output", "vtk-output", "l", "error-log"
    files += "device.rerouting.output", "save-configuration", "save-template", "save-state.prefix"
    options = "".join(f'<{option} value="out/{option}"/>' for option in files)
    options += '<save-state.period value="1"/><queue-output value="stdout"/>'
    (tmp_path / "more.add.xml").write_text('<additional><edgeData id="e" file="b"/></additional>')
    additional = f"""
        <inductionLoop id="i" lane="main_1" pos="50" period="1" file="{tmp_path}/out/loop"/>
        <variableSpeedSign id="v" lanes="exit_0"><step time="0" speed="7"/></variableSpeedSign>
        <include href="more.add.xml"/>"""
    configure(tmp_path, options, additional)
    for name in "a", "b", "out/loop", *(f"out/{option}" for option in files):
        (tmp_path / name).write_text("last week's results")
    before, temporary = contents(tmp_path), tmp_path_factory.mktemp("temporary")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))

    def driver(envs):
        assert libsumo.lane.getMaxSpeed("exit_0") == 7  # the additional file still applies
        return constant_speed(envs)

    assert run_episodes(env, driver, [0, 1]).metrics["arrival_rate"].tolist() == [1, 1]
    assert contents(tmp_path) == before and capfd.readouterr().out == ""
    gc.collect()
    assert not list(temporary.iterdir())


def test_a_configuration_neither_listens_nor_connects(user_env, tmp_path):
    env = user_env(("ours", 0, 1, 20, 20, THROUGH))
    # The port is taken, so a SUMO that tried to listen there would fail instead of hanging.
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        port = server.getsockname()[1]
        configure(tmp_path, f'<remote-port value="{port}"/><summary value="127.0.0.1:{port}"/>')
        assert once(env, constant_speed)["arrival_rate"] == 1

        configure(tmp_path, additional=f'<edgeData id="e" file="127.0.0.1:{port}"/>')
        with pytest.raises(BadInput, match=r"town\.add\.xml: <edgeData> would send"):
            catalog.make(env, 1, 0)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_configuration_downloads_no_schemas_and_may_lie_in_any_folder(user_env, tmp_path):
    env = user_env(("ours", 0, 1, 20, 20, THROUGH))
    configure(tmp_path, '<xml-validation value="auto"/><xml-validation.routes value="never"/>')
    folder = tmp_path / "my Straße; 2"
    shutil.copytree(tmp_path, folder)
    with closing(catalog.make(env.model_copy(update={"folder": str(folder)}), 1, 0)):
        assert libsumo.simulation.getOption("xml-validation") == "local"
        assert libsumo.simulation.getOption("xml-validation.routes") == "never"

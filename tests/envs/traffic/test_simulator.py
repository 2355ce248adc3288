import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from volley.envs import catalog
from volley.envs.catalog import Env
from volley.envs.episodes import play
from volley.envs.frame import ACTING
from volley.envs.traffic import identify, parallel_env
from volley.envs.traffic.baseline import TUNED, Manner, fastest_safe, straight_on
from volley.errors import BadInput

SCENARIOS = ["merge", "platoon", "junction"]
MESSAGES = slice(83, None)


def means(name, driver, episodes=40, **arguments):
    return play(Env(name=name, arguments=arguments), driver, range(episodes)).figures()


def braking(envs):
    return straight_on(envs) + np.float32([-0.5, 0])


@pytest.mark.filterwarnings("ignore:No agents present")  # an episode need not fill every slot
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_passes_pettingzoos_own_tests(name):
    parallel_api_test(parallel_env(name), num_cycles=300)
    parallel_seed_test(lambda: parallel_env(name))


def test_vehicles_join_and_leave_during_an_episode_and_show_their_kind():
    env, teams, kinds = parallel_env("merge", heavy=0.7, connected=1.0), [], set()
    spec = catalog.make(Env(name="merge"), 1, 0).spec
    observations, infos = env.reset(seed=3)
    while env.agents:
        teams.append(set(env.agents))
        for agent, seen in observations.items():
            assert env.observation_space(agent).contains(seen)
            assert spec.kinds[identify(spec, agent, seen)[1]].name == infos[agent]["kind"]
            kinds.add(infos[agent]["kind"])
        assert env.state_space.contains(env.state())
        observations, rewards, *_, infos = env.step(dict.fromkeys(env.agents, (0, 0)))
        assert rewards == {agent: sum(infos[agent]["rewards"].values()) for agent in rewards}
    assert set.union(*teams) > teams[0] and not teams[0] <= teams[-1]
    assert kinds == {"car", "truck", "bus"}
    assert all(info["figures"]["collision_rate"] == 1 for info in infos.values())


@pytest.mark.parametrize("name", SCENARIOS)
def test_driving_straight_on_fails_in_most_episodes_and_the_baseline_in_few(name):
    assert means(name, straight_on)["collision_rate"] > 0.6
    _, played = fastest_safe(Env(name=name), range(50))
    tuned, everyday = played.figures(), means(name, Manner(), 50)
    assert tuned["collision_rate"] <= 0.02 and tuned["arrival_rate"] > 0.8
    assert tuned["travel_time"] < everyday["travel_time"]


def test_the_baseline_drives_more_carefully_where_its_tuned_manner_crashes():
    env = Env(name="platoon", arguments={"action_repeat": 5, "heavy": 0.5})
    manner, played = fastest_safe(env, range(30))
    assert play(env, TUNED["platoon"], range(30)).figures()["collision_rate"] > 0.02
    assert manner.headway > TUNED["platoon"].headway
    assert played.figures()["collision_rate"] <= 0.02


def test_a_vehicle_that_never_arrives_counts_with_the_whole_time_limit():
    figures = means("merge", braking, 10, seconds=30)
    assert (figures["arrival_rate"], figures["travel_time"]) == (0, pytest.approx(30))


def test_a_lone_car_takes_the_time_that_its_speed_gives():
    # Each starts at 11 m/s, and observes how far it has to go.
    envs = catalog.make(Env(name="junction", arguments={"vehicles": 1, "heavy": 0}), 20, 0)
    remaining, times = 400 * (1 - envs.frame.observations[:, 0, 10]), {}
    for _ in range(45):
        envs.step(straight_on(envs))
        for index in np.flatnonzero(envs.frame.ended):
            times.setdefault(index, envs.frame.figures[index].copy())
    arrived = {index: figures[2] for index, figures in times.items() if figures[1] == 1}
    assert len(arrived) > 5
    assert [*arrived.values()] == pytest.approx(remaining[[*arrived]] / 11, abs=0.01)


def test_steering_off_the_road_is_a_collision_that_safety_pays_for():
    figures = means("merge", lambda envs: straight_on(envs) + np.float32([0, -1]), 10, vehicles=1)
    assert figures["collision_rate"] == 1 and figures["episode_steps"] < 6
    assert -11 < figures["reward/safety"] < -10 and figures["reward/comfort"] < 0


def test_the_baseline_stops_for_red_lights_and_driving_straight_on_does_not():
    assert means("junction", Manner(), lights=True)["red_lights"] == 0
    assert means("junction", straight_on, lights=True)["red_lights"] > 1
    assert means("junction", straight_on)["red_lights"] == 0


def test_density_and_the_share_of_connected_vehicles_are_as_set():
    def start(**arguments):
        envs = catalog.make(Env(name="merge", arguments=arguments), 200, 0)
        found = [vehicle for index in range(200) for vehicle in envs.batch.vehicles(index)]
        main = [connected for _, corners, _, connected, *_ in found if corners[0][1] > 3.5]
        return len(main) / (200 * 2 * 0.32), np.mean(main)

    assert start(density=30, connected=0.8) == pytest.approx((30, 0.8), rel=0.1)
    assert start(density=20, connected=0.3) == pytest.approx((20, 0.3), rel=0.15)


def test_the_channel_changes_the_messages_and_nothing_else():
    channels = {"loss": 0, "delay_ms": 300}, {"loss": 1}
    late, deaf = (catalog.make(Env(name="merge", arguments=given), 8, 0) for given in channels)
    for _ in range(20):
        for envs in late, deaf:
            envs.step(Manner()(envs))
    heard, unheard = (envs.frame.observations[envs.frame.status == ACTING] for envs in (late, deaf))
    assert np.array_equal(heard[:, : MESSAGES.start], unheard[:, : MESSAGES.start])
    assert not unheard[:, MESSAGES].any()
    there, age = heard[:, MESSAGES].reshape(-1, 10)[:, :2].T
    assert there.mean() > 0.9 and np.median(age[there == 1]) / 2 == pytest.approx(0.3)


def test_wild_actions_leave_every_number_finite():
    rng = np.random.default_rng(0)
    for name in SCENARIOS:
        envs = catalog.make(Env(name=name, arguments={"density": 50, "connected": 1}), 8, 0)
        for _ in range(300):
            envs.step(rng.choice(np.float32([np.nan, np.inf, -1e9, 0.1, 0, 0, 0]), (8, 8, 2)))
            frame = envs.frame
            assert max(abs(a).max() for a in (frame.observations, frame.state, frame.rewards)) < 30


def test_a_picture_shows_the_road_the_controlled_vehicles_and_their_links():
    env = parallel_env("merge", render_mode="rgb_array", delay_ms=0)
    env.reset(seed=0)
    red, _, blue = env.render().astype(int).transpose(2, 0, 1)
    assert (blue - red > 120).any() and (red - blue > 40).any()


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("roundabout", {}, "no scenario 'roundabout'"),
        ("merge", {"los": 0.5}, "Did you mean env.arguments.loss"),
        ("merge", {"loss": 10}, "loss = 10 is not allowed"),
        ("merge", {"lights": True}, "lights is not a setting"),
        ("merge", {"seconds": 5}, "must be more than env.arguments.entry_seconds"),
    ],
)
def test_a_bad_argument_is_named(name, arguments, message):
    with pytest.raises(BadInput, match=message):
        parallel_env(name, **arguments)


def test_a_bad_seed_or_a_list_of_actions_is_named():
    env = parallel_env("merge")
    with pytest.raises(BadInput, match="The seed must be"):
        env.reset(seed=-1)
    env.reset(seed=0)
    with pytest.raises(BadInput, match="dict of actions"):
        env.step([[0, 0]])


@pytest.mark.parametrize("action", [None, [0], [0, np.nan], "left"])
def test_a_bad_action_names_its_vehicle(action):
    env = parallel_env("merge")
    env.reset(seed=0)
    with pytest.raises(BadInput, match="The action for vehicle_0 must be two finite numbers"):
        env.step(dict.fromkeys(env.agents, (0, 0)) | {"vehicle_0": action})

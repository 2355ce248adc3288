"""The rule-based driver that policies are compared with."""

import pytest

from volley.envs.catalog import EnvConfig
from volley.envs.episodes import run_episodes
from volley.envs.traffic.baseline import TUNED, RuleBasedDriver, constant_speed, fastest_safe_driver

SCENARIOS = ["merge", "platoon", "junction"]


def means(name, driver, episodes=40, **arguments):
    return run_episodes(
        EnvConfig(name=name, arguments=arguments), driver, range(episodes)
    ).summary()


@pytest.mark.parametrize("name", SCENARIOS)
def test_driving_straight_on_fails_in_most_episodes_and_the_baseline_in_few(name):
    assert means(name, constant_speed)["collision_rate"] > 0.6
    _, results = fastest_safe_driver(EnvConfig(name=name), range(50))
    tuned, everyday = results.summary(), means(name, RuleBasedDriver(), 50)
    assert tuned["collision_rate"] <= 0.02 and tuned["arrival_rate"] > 0.8
    assert tuned["travel_time"] < everyday["travel_time"]


def test_the_baseline_drives_more_carefully_where_its_tuned_parameters_crash():
    env = EnvConfig(name="platoon", arguments={"action_repeat": 5, "heavy": 0.5})
    driver, results = fastest_safe_driver(env, range(30))
    assert run_episodes(env, TUNED["platoon"], range(30)).summary()["collision_rate"] > 0.02
    assert driver.headway > TUNED["platoon"].headway
    assert results.summary()["collision_rate"] <= 0.02


def test_the_baseline_stops_for_red_lights_and_driving_straight_on_does_not():
    assert means("junction", RuleBasedDriver(), lights=True)["red_lights"] == 0
    assert means("junction", constant_speed, lights=True)["red_lights"] > 1
    assert means("junction", constant_speed)["red_lights"] == 0


def test_advice_at_the_junction_follows_the_speed_plan_which_gains_by_the_radio():
    advice, shielded = TUNED["junction"].advise, {"shield": True, "leader_braking": 6}
    heard, deaf = (means("junction", advice, 100, loss=loss, **shielded) for loss in (0.1, 1))
    baseline = means("junction", TUNED["junction"], 100, **shielded)
    assert heard["travel_time"] + 0.15 < min(deaf["travel_time"], baseline["travel_time"])
    with_lights = means("junction", advice, lights=True, **shielded)
    assert heard["collision_rate"] == with_lights["collision_rate"] == 0
    assert with_lights["red_lights"] == 0 and with_lights["arrival_rate"] == 1

"""Collects an actor's rollouts for MAPPO, in the run's env."""

from volley.algorithms.mappo.config import MappoConfig
from volley.algorithms.ppo.collector import RolloutCollector
from volley.envs import catalog
from volley.envs.vector import Arguments, VectorEnv


def make_collector(config: MappoConfig, seed: int) -> RolloutCollector:
    """Returns a collector whose envs start with the arguments that the schedules begin at."""

    def make_envs(arguments: Arguments, count: int, seed: int) -> VectorEnv:
        make = catalog.make if config.schedules.env else catalog.make_for_training
        return make(config.env_at(0).with_arguments(arguments), count, seed)

    return RolloutCollector(config, make_envs, config.env_at(0).arguments, seed)

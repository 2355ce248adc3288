"""Steps the run's env."""

from volley.envs import catalog
from volley.envs.frame import Arguments, Envs
from volley.mappo.config import Config
from volley.plugin import Group
from volley.ppo.collector import Collector


def group(config: Config, seed: int) -> Group:
    def make(arguments: Arguments, count: int, seed: int) -> Envs:
        return catalog.make(config.env.with_arguments(arguments), count, seed)

    return Collector(config, make, config.env_at(0).arguments, seed)

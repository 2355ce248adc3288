"""Collects an actor's rollouts for MAPPO, in the run's env."""

import numpy as np

from volley.algorithms.mappo.config import MappoConfig
from volley.algorithms.ppo.collector import RolloutCollector
from volley.algorithms.ppo.seed_replay import SeedReplay
from volley.algorithms.ppo.stagger import EpisodeStagger
from volley.envs import catalog
from volley.envs.vector import Arguments, VectorEnv


def make_collector(config: MappoConfig, seed: int) -> RolloutCollector:
    """Returns a collector whose envs start with the arguments that the schedules begin at."""
    env = config.training_env(0)

    def make_envs(arguments: Arguments, count: int, seed: int) -> VectorEnv:
        make = catalog.make if config.schedules.env else catalog.make_for_training
        return make(env.with_arguments(arguments), count, seed)

    replay = _seed_replay(config, seed)
    # A replay reads the cost of each episode that ends, and one that is cut short has none.
    stagger = None if replay else EpisodeStagger(config.ppo.rollout_steps)
    return RolloutCollector(config, make_envs, env.arguments, seed, replay, stagger)


def _seed_replay(config: MappoConfig, seed: int) -> SeedReplay | None:
    replays, share = config.constraint.replays, config.constraint.replay_share
    if (limit := config.cost_limit()) is None or not (replays and share):
        return None
    rng = np.random.default_rng([seed, 1])  # The collector has the seed's own stream.
    return SeedReplay(config.constraint.metric, limit, replays=replays, share=share, rng=rng)

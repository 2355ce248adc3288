"""Scores a policy against a random player, for `volley eval --set opponent=random`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from volley.algorithms.ppo.trained import TrainedPolicy
from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import Episodes, run_episodes
from volley.envs.vector import ACTING, VectorEnv
from volley.errors import BadInput
from volley.plugin import Array


class AgainstRandom:
    """Plays one team greedily, and draws the others' actions uniformly from those allowed."""

    def __init__(self, trained: TrainedPolicy, team: int, seed: int) -> None:
        self._trained, self._team, self._rng = trained, team, np.random.default_rng([seed, team])

    def __call__(self, envs: VectorEnv) -> Array:
        now, dist, actions = envs.timestep, self._trained.distribution, self._trained(envs)
        others = (now.status == ACTING) & (np.array(envs.spec.slot_teams()) != self._team)
        if len(types := now.kinds[others]):
            outputs = np.zeros((len(types), self._trained.policy.output_width), np.float32)
            drawn = dist.sample(outputs, types, now.masks[others], self._rng)[0]
            continuous = drawn[:, len(dist.logits) :]
            continuous[:] = self._rng.uniform(-1, 1, continuous.shape)
            actions[others] = dist.to_env_units(drawn, types)
        return actions


def play_against_random(env: EnvConfig, trained: TrainedPolicy, seeds: Sequence[int]) -> Episodes:
    """Gives the policy each team in turn. It wins if no other team's return is as high.

    `return` is the mean over the agents of the policy's team.
    """
    with closing(catalog.make(env, 1, 0)) as envs:
        teams = envs.spec.slot_teams()
    if (count := max(teams) + 1) < 2:
        raise BadInput("--set opponent=random: this env has only one team.")
    members, parts = np.arange(count) == np.array(teams)[:, None], []
    for team in range(min(count, len(seeds))):
        played = run_episodes(env, AgainstRandom(trained, team, seeds[0]), seeds[team::count])
        returns = played.agent_returns @ (members / members.sum(0).clip(1))
        lead = returns[:, team] - np.delete(returns, team, axis=1).max(1)
        metrics = {"return": returns[:, team], "win_rate": 1.0 * (lead > 0)}
        metrics |= {"draw_rate": 1.0 * (lead == 0), "loss_rate": 1.0 * (lead < 0)}
        metrics["episode_steps"] = played.metrics["episode_steps"]
        parts.append(replace(played, metrics=metrics))
    return Episodes.concatenate(parts)

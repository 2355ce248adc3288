"""Scores a policy against a random player, in `volley eval` and during training."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import Episodes, run_episodes
from volley.envs.vector import ACTING, VectorEnv
from volley.errors import BadInput
from volley.plugin import Array


class RandomOpponents:
    """Draws the actions of all teams but one uniformly from those that are allowed.

    Args:
        distribution: The layout of the actions.
        team: The team that is left alone, as one index or as one for each env.
        rng: The source of randomness.
    """

    def __init__(
        self, distribution: ActionDistribution, team: int | Array, rng: np.random.Generator
    ) -> None:
        self._distribution, self._team, self._rng = distribution, np.reshape(team, (-1, 1)), rng

    def overwrite(self, envs: VectorEnv, actions: Array) -> Array:
        """Writes their actions into `[env, agent, action]`, and returns that."""
        now, dist = envs.timestep, self._distribution
        others = (now.status == ACTING) & (np.array(envs.spec.slot_teams()) != self._team)
        if len(types := now.kinds[others]):
            outputs = np.zeros((len(types), dist.log_stds.stop), np.float32)
            drawn = dist.sample(outputs, types, now.masks[others], self._rng)[0]
            continuous = drawn[:, len(dist.logits) :]
            continuous[:] = self._rng.uniform(-1, 1, continuous.shape)
            actions[others] = dist.to_env_units(drawn, types)
        return actions


class AgainstRandom:
    """Plays one team greedily, and the others at random."""

    def __init__(self, trained: TrainedPolicy, team: int, seed: int) -> None:
        self._trained, rng = trained, np.random.default_rng([seed, team])
        self._opponents = RandomOpponents(trained.distribution, team, rng)

    def reset(self) -> None:
        self._trained.reset()

    def __call__(self, envs: VectorEnv) -> Array:
        return self._opponents.overwrite(envs, self._trained(envs))


def team_scores(played: Episodes, slot_teams: Sequence[int], team: int | Array) -> Episodes:
    """Returns the results of one team, which may be another in each episode.

    Its `return` is the mean over its agents, and it wins if no other team's is as high.
    """
    teams = np.arange(max(slot_teams) + 1)
    members = teams == np.array(slot_teams)[:, None]
    returns = played.agent_returns @ (members / members.sum(0).clip(1))
    ours = teams == np.reshape(team, (-1, 1))
    own = (returns * ours).sum(1)
    lead = own - np.where(ours, -np.inf, returns).max(1)
    metrics = {"return": own, "win_rate": 1.0 * (lead > 0)}
    metrics |= {"draw_rate": 1.0 * (lead == 0), "loss_rate": 1.0 * (lead < 0)}
    return replace(played, metrics=metrics | {"episode_steps": played.metrics["episode_steps"]})


def play_against_random(env: EnvConfig, trained: TrainedPolicy, seeds: Sequence[int]) -> Episodes:
    """Gives the policy each team in turn, and returns its `team_scores`."""
    with closing(catalog.make(env, 1, 0)) as envs:
        teams = envs.spec.slot_teams()
    if (count := max(teams) + 1) < 2:
        raise BadInput("--set opponent=random: this env has only one team.")
    parts = []
    for team in range(min(count, len(seeds))):
        played = run_episodes(env, AgainstRandom(trained, team, seeds[0]), seeds[team::count])
        parts.append(team_scores(played, teams, team))
    return Episodes.concatenate(parts)

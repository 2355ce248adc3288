"""Evaluates a policy: runs one episode for each seed, and summarises the results."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol, Self, runtime_checkable

import numpy as np
from rich.console import Console
from rich.progress import track

from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.vector import ABSENT, ACTING, VectorEnv
from volley.plugin import Array

BatchPolicy = Callable[[VectorEnv], Array]
"""Returns the actions for the present time step: `[env, agent, action]`, in the env's own units."""

MAX_EPISODE_STEPS = 10_000  # An env need not have a time limit of its own.
_MAX_ENVS = 250
_ENDLESS_EPISODES = 16  # If the first so many are all cut off, no more are played.


@runtime_checkable
class RemembersEpisodes(Protocol):
    """Marks a `BatchPolicy` that must be told when its envs are reset."""

    def reset(self) -> None:
        """Forgets the episodes so far."""


def start_episodes(envs: VectorEnv, policy: BatchPolicy, seeds: Sequence[int]) -> None:
    """Resets the envs, and with them the policy's memory if it has one."""
    envs.reset(seeds)
    if isinstance(policy, RemembersEpisodes):
        policy.reset()


@dataclass(frozen=True)
class Episodes:
    """Holds the metrics of some episodes, with the names and meanings of a run's statistics.

    Each metric has one value for each episode, which is NaN where it does not apply. `return` is
    the mean over the agents that took part. `cut_off` counts the episodes that had not ended after
    `MAX_EPISODE_STEPS`. `agent_returns` is `[episode, agent]`.
    """

    metrics: dict[str, Array]
    cut_off: int = 0
    agent_returns: Array = field(default_factory=lambda: np.zeros((0, 0)))

    @property
    def count(self) -> int:
        return len(self.metrics["return"])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        names = [name for name in parts[0].metrics if all(name in p.metrics for p in parts)]
        columns = {name: np.concatenate([p.metrics[name] for p in parts]) for name in names}
        returns = np.concatenate([part.agent_returns for part in parts])
        return cls(columns, sum(part.cut_off for part in parts), returns)

    def summary(self) -> dict[str, float | None]:
        """Returns each metric's mean, and its 95% interval as `NAME_low` and `NAME_high`."""
        from scipy.special import betaincinv, stdtrit

        summary: dict[str, float | None] = {}
        for name, values in self.metrics.items():
            summary |= dict.fromkeys([name, f"{name}_low", f"{name}_high"])
            if count := len(values := values[np.isfinite(values)]):
                summary[name] = mean = float(values.mean())
            if count and name.endswith("_rate") and np.isin(values, (0, 1)).all():
                # This is the Clopper-Pearson interval. Student's t goes below 0 for rare events.
                hits, misses = values.sum(), count - values.sum()
                low = betaincinv(hits, misses + 1, 0.025) if hits else 0
                high = betaincinv(hits + 1, misses, 0.975) if misses else 1
                summary |= {f"{name}_low": float(low), f"{name}_high": float(high)}
            elif count > 1:
                margin = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count))
                summary |= {f"{name}_low": mean - margin, f"{name}_high": mean + margin}
        return summary

    def table(self) -> str:
        """Returns the summary as text, with a line for each metric."""
        summary, column = self.summary(), max(map(len, self.metrics))
        lines = [f"{'':{column}}  {'mean':>10}  95% interval"]
        for name in self.metrics:
            mean, low, high = (summary[name + end] for end in ("", "_low", "_high"))
            if mean is not None:
                interval = "" if low is None else f"  {low:,.3f} to {high:,.3f}"
                lines.append(f"{name:{column}}  {mean:10,.3f}{interval}")
        if self.cut_off:
            lines.append(f"{self.cut_off:,} were cut off after {MAX_EPISODE_STEPS:,} steps.")
        return "\n".join(lines)


class EpisodeTracker:
    """Accumulates the metrics of the episodes that have just started, and ignores later ones."""

    def __init__(self, envs: VectorEnv) -> None:
        self._spec, self._timestep = envs.spec, envs.timestep
        count, types = len(envs.timestep.ended), len(envs.spec.kinds)
        self.running = np.ones(count, bool)
        self._rewards = np.zeros((count, types, len(envs.spec.rewards)))
        self._agents, self._steps = np.zeros((count, types)), np.zeros(count)
        self._metrics = np.full(envs.timestep.figures.shape, np.nan)
        self._counted = np.zeros(envs.timestep.status.shape, bool)
        self._agent_returns = np.zeros(envs.timestep.status.shape)
        self._accumulate()

    def record_step(self) -> None:
        """Adds the step that the envs have just taken."""
        self._accumulate()
        self._steps += self.running
        ended = self.running & self._timestep.ended
        self._metrics[ended] = self._timestep.figures[ended]
        self.running &= ~ended

    def results(self, count: int) -> Episodes:
        """Returns the metrics of the first `count` episodes, as far as they have got."""
        spec, agents = self._spec, self._agents.sum(1)
        totals = [("return", self._rewards.sum((1, 2)), agents)]
        if len(spec.kinds) > 1:
            names = [f"return/{agent_type.name}" for agent_type in spec.kinds]
            totals += zip(names, self._rewards.sum(2).T, self._agents.T, strict=True)
        if len(spec.rewards) > 1:
            components = zip(spec.rewards, self._rewards.sum(1).T, strict=True)
            totals += [(f"reward/{name}", total, agents) for name, total in components]
        metrics = {name: total / np.where(n, n, np.nan) for name, total, n in totals}
        metrics |= dict(zip(spec.figures, self._metrics.T, strict=True))
        metrics["episode_steps"] = self._steps
        first = {name: values[:count].copy() for name, values in metrics.items()}
        return Episodes(first, int(self.running[:count].sum()), self._agent_returns[:count].copy())

    def _accumulate(self) -> None:
        """Adds the rewards by agent type, and counts the agents that have just joined."""
        timestep = self._timestep
        present = (timestep.status != ABSENT) & self.running[:, None]
        types = (timestep.kinds[..., None] == np.arange(len(self._spec.kinds))) & present[..., None]
        self._rewards += types.swapaxes(1, 2) @ timestep.rewards
        self._agent_returns += timestep.rewards.sum(2) * present
        # A slot of a Python env is always the same agent. A built-in env reuses it for new ones.
        counted = self._counted | present if self._spec.forms else timestep.status == ACTING
        self._agents += (types & (counted & ~self._counted)[..., None]).sum(1)
        self._counted = counted


def run_episodes(env: EnvConfig, policy: BatchPolicy, seeds: Sequence[int]) -> Episodes:
    """Makes the env, and runs one episode for each seed."""
    with closing(catalog.make(env, min(len(seeds), _MAX_ENVS), seeds[0])) as envs:
        return run_episodes_in(envs, policy, seeds)


def run_episodes_in(envs: VectorEnv, policy: BatchPolicy, seeds: Sequence[int]) -> Episodes:
    """Runs one episode for each seed in existing envs, with a progress bar on a terminal.

    It stops early if episodes never end, and adds `reward_per_step` if any is cut off.
    """
    size, parts, quiet = len(envs.timestep.ended), [], not sys.stderr.isatty()
    firsts, console = range(0, len(seeds), size), Console(stderr=True)
    for first in track(firsts, "episodes", console=console, transient=True, disable=quiet):
        batch = list(seeds[first : first + size])
        start_episodes(envs, policy, batch + batch[-1:] * (size - len(batch)))
        tracker = EpisodeTracker(envs)
        for _ in range(MAX_EPISODE_STEPS):
            if not tracker.running[: len(batch)].any():
                break
            envs.step(policy(envs))
            tracker.record_step()
        parts.append(tracker.results(len(batch)))
        if sum(part.cut_off for part in parts) == first + len(batch) >= _ENDLESS_EPISODES:
            break
    played = Episodes.concatenate(parts)
    if played.cut_off:
        metrics = played.metrics
        metrics["reward_per_step"] = metrics["return"] / metrics["episode_steps"]
    return played

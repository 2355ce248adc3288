"""Plays one episode for each of some seeds, and sums up how they went."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import numpy as np
from rich.console import Console
from rich.progress import track

from volley.envs import catalog
from volley.envs.catalog import Env
from volley.envs.frame import ABSENT, ACTING, Envs
from volley.plugin import Array

Driver = Callable[[Envs], Array]
"""Gives the actions for a batch as it stands: `[env, agent, action]`, in the env's own units."""

MOST_STEPS = 10_000  # of an episode, since an env need not have a time limit
_BATCH = 250


@dataclass(frozen=True)
class Episodes:
    """Each measure has a number for each episode, which is NaN where it does not apply.

    They have the names and meanings of a run's statistics: `return` is for each agent.
    """

    measures: dict[str, Array]
    cut_off: int = 0  # episodes that had not ended after `MOST_STEPS`

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = {n: np.concatenate([p.measures[n] for p in parts]) for n in parts[0].measures}
        return cls(columns, sum(part.cut_off for part in parts))

    def figures(self) -> dict[str, float | None]:
        """Each measure's mean, and the ends of its 95% interval as `NAME_low` and `NAME_high`."""
        from scipy.special import betaincinv, stdtrit

        figures: dict[str, float | None] = {}
        for name, values in self.measures.items():
            figures |= dict.fromkeys([name, f"{name}_low", f"{name}_high"])
            if count := len(values := values[np.isfinite(values)]):
                figures[name] = mean = float(values.mean())
            if count and name.endswith("_rate") and np.isin(values, (0, 1)).all():
                # Clopper and Pearson's, since Student's goes below 0 for what seldom happens.
                yes, no = values.sum(), count - values.sum()
                figures[f"{name}_low"] = float(betaincinv(yes, no + 1, 0.025)) if yes else 0.0
                figures[f"{name}_high"] = float(betaincinv(yes + 1, no, 0.975)) if no else 1.0
            elif count > 1:
                reach = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count))
                figures |= {f"{name}_low": mean - reach, f"{name}_high": mean + reach}
        return figures

    def table(self) -> str:
        figures, column = self.figures(), max(map(len, self.measures))
        lines = [f"{'':{column}}  {'mean':>10}  95% interval"]
        for name in self.measures:
            mean, low, high = (figures[name + end] for end in ("", "_low", "_high"))
            if mean is not None:
                interval = "" if low is None else f"  {low:,.3f} to {high:,.3f}"
                lines.append(f"{name:{column}}  {mean:10,.3f}{interval}")
        if self.cut_off:
            lines.append(
                f"{self.cut_off:,} had not ended after {MOST_STEPS:,} steps, and were cut off."
            )
        return "\n".join(lines)


class Score:
    """Of the episodes that a batch has just started. Those that follow them count for nothing."""

    def __init__(self, envs: Envs) -> None:
        self._spec, self._frame = envs.spec, envs.frame
        count, kinds = len(envs.frame.ended), len(envs.spec.kinds)
        self.going = np.ones(count, bool)
        self._rewards = np.zeros((count, kinds, len(envs.spec.rewards)))
        self._agents, self._steps = np.zeros((count, kinds)), np.zeros(count)
        self._figures = np.full(envs.frame.figures.shape, np.nan)
        self._acting = np.zeros(envs.frame.status.shape, bool)
        self._take()

    def count(self) -> None:
        """Takes in a step."""
        self._take()
        self._steps += self.going
        ended = self.going & self._frame.ended
        self._figures[ended] = self._frame.figures[ended]
        self.going &= ~ended

    def episodes(self, count: int) -> Episodes:
        """The first `count`, as far as they have got."""
        spec, agents = self._spec, self._agents.sum(1)
        shares = [("return", self._rewards.sum((1, 2)), agents)]
        if len(spec.kinds) > 1:
            names = [f"return/{kind.name}" for kind in spec.kinds]
            shares += zip(names, self._rewards.sum(2).T, self._agents.T, strict=True)
        if len(spec.rewards) > 1:
            layers = zip(spec.rewards, self._rewards.sum(1).T, strict=True)
            shares += [(f"reward/{name}", total, agents) for name, total in layers]
        measures = {name: total / np.where(n, n, np.nan) for name, total, n in shares}
        measures |= dict(zip(spec.figures, self._figures.T, strict=True))
        measures["episode_steps"] = self._steps
        first = {name: values[:count].copy() for name, values in measures.items()}
        return Episodes(first, int(self.going[:count].sum()))

    def _take(self) -> None:
        frame, acting = self._frame, self._frame.status == ACTING
        there = (frame.status != ABSENT) & self.going[:, None]
        kinds = (frame.kinds[..., None] == np.arange(len(self._spec.kinds))) & there[..., None]
        self._rewards += kinds.swapaxes(1, 2) @ frame.rewards
        self._agents += (kinds & (acting & ~self._acting)[..., None]).sum(1)
        self._acting = acting


def play(env: Env, driver: Driver, seeds: Sequence[int]) -> Episodes:
    with closing(catalog.make(env, min(len(seeds), _BATCH), seeds[0])) as envs:
        return play_in(envs, driver, seeds)


def play_in(envs: Envs, driver: Driver, seeds: Sequence[int]) -> Episodes:
    """Shows its progress on a terminal."""
    size, parts, quiet = len(envs.frame.ended), [], not sys.stderr.isatty()
    firsts, screen = range(0, len(seeds), size), Console(stderr=True)
    for first in track(firsts, "episodes", console=screen, transient=True, disable=quiet):
        some = list(seeds[first : first + size])
        envs.reset(some + some[-1:] * (size - len(some)))
        score = Score(envs)
        for _ in range(MOST_STEPS):
            if not score.going[: len(some)].any():
                break
            envs.step(driver(envs))
            score.count()
        parts.append(score.episodes(len(some)))
    return Episodes.joined(parts)

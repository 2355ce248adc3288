"""Decides, by a randomised trial on a share of the episodes, whether a version takes over.

Both versions play at the same time, so a change in the world affects them alike. The trial is group
sequential: it looks at the first n episodes to have *begun*, for a few doubling n. Taking the first
to have ended would favour a version whose episodes are short, or whose bad news comes late.
"""

import math
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.special import stdtrit

from volley.algorithms.online.config import CanaryConfig
from volley.plugin import Array, Deployment

_LOOKS = 6
_MAX_WAITING_SHARE = 0.1  # A look is put off while more of its episodes than this await rewards.
_MIN_EPISODES = 5  # It is skipped if either version has fewer than this.
_MAX_RESULTS = 100
_FORMER_VERSIONS = 5  # So many of the versions that were live last are kept, to roll back to.


class Comparison(BaseModel):
    """Compares the mean returns of two versions. `low` bounds the candidate's gain from below."""

    episodes: int
    live_return: float
    candidate_return: float
    low: float

    def would_pass(self, times: float) -> bool:
        """Returns whether the same gain would be proven by so many times the episodes."""
        gain = self.candidate_return - self.live_return
        return gain > (gain - self.low) / math.sqrt(times)


class Takeover(BaseModel):
    """Records that a version became the live one, and the evidence if it passed a trial."""

    version: int
    seconds: float
    cause: Literal["start", "trial", "rollback"]
    comparison: Comparison | None = None


class Trial(BaseModel):
    """Tracks the episodes of one candidate's trial, in the order in which they began.

    Attributes:
        patience: The canary's `steady` when it began.
        canary: For each episode, whether the candidate played it.
        returns: Each one's return, or None if it has none, as yet or for good.
        waiting: The index of each episode that may still get a return, by its id in hexadecimal.
    """

    candidate: int
    share: float
    patience: int = 0
    canary: list[bool] = []
    returns: list[float | None] = []
    waiting: dict[str, int] = {}


class CanaryState(BaseModel):
    """Holds what the canary saves in a checkpoint.

    Attributes:
        takeovers: The latest ones, of which the last is the live version's.
        untried: The newest published version, unless it has been a candidate.
        steady: The episodes that have begun since the live version or the world last changed.
        lowest: The least return that the run has seen.
        highest: The greatest.
    """

    takeovers: list[Takeover] = []
    trial: Trial | None = None
    untried: int = 0
    steady: int = 0
    promotions: int = 0
    rejections: int = 0
    lowest: float | None = None
    highest: float | None = None

    @property
    def live(self) -> int:
        return self.takeovers[-1].version if self.takeovers else 0


class Canary:
    """Tries the newest version against the live one, one trial after another.

    While learning is fast, a long trial of a slightly better version would hold up far better ones.
    So a trial of long episodes may take only as many as have passed without a change.

    Args:
        settings: Those of the trials.
        state: Is updated in place.
        episode_steps: The most decisions in an episode.
    """

    def __init__(self, settings: CanaryConfig, state: CanaryState, episode_steps: int) -> None:
        self._settings, self.state, self._changed = settings, state, False
        self._episode_steps = episode_steps
        if state.trial and state.trial.share != settings.share:
            state.trial = None

    def deployment(self) -> Deployment:
        if trial := self.state.trial:
            return Deployment(live=self.state.live, candidate=trial.candidate, share=trial.share)
        return Deployment(live=self.state.live)

    def pinned_versions(self) -> set[int]:
        former = {takeover.version for takeover in self.state.takeovers[-1 - _FORMER_VERSIONS :]}
        return former | self.deployment().versions() | {self.state.untried} - {0}

    def take_over(self, takeover: Takeover) -> None:
        """Makes a version the live one, which ends any trial."""
        self.state.takeovers = [*self.state.takeovers, takeover][-_MAX_RESULTS:]
        self.state.trial, self.state.steady = None, 0

    def give_up(self) -> None:
        """Rejects the candidate, if there is one."""
        self.state.rejections += self.state.trial is not None
        self.state.trial = None

    def on_new_world(self) -> None:
        """Drops the candidate and the next in line, which were trained for the world before."""
        self.give_up()
        self.state.untried = self.state.steady = 0

    def on_began(self, episode: bytes, trial_version: int, *, canary: bool) -> None:
        trial, self.state.steady = self.state.trial, self.state.steady + 1
        if not trial or trial.candidate != trial_version:
            return
        if len(trial.canary) < self._looks(trial)[-1]:
            trial.waiting[episode.hex()] = len(trial.canary)
            trial.canary.append(canary)
            trial.returns.append(None)

    def on_closed(self, episode: bytes, total: float | None) -> None:
        state = self.state
        if total is not None:
            state.lowest = total if state.lowest is None else min(state.lowest, total)
            state.highest = total if state.highest is None else max(state.highest, total)
        if state.trial and (index := state.trial.waiting.pop(episode.hex(), None)) is not None:
            state.trial.returns[index], self._changed = total, True

    def step(self, seconds: float) -> None:
        """Ends the trial if its result is clear, and starts the next if there is a candidate."""
        state = self.state
        if state.trial and self._changed:
            self._changed = False
            self._judge(state.trial, seconds)
        if not state.trial and state.untried and self._settings.share:
            state.trial = Trial(
                candidate=state.untried, share=self._settings.share, patience=state.steady
            )
            state.untried = 0

    def _looks(self, trial: Trial) -> list[int]:
        """Returns the looks within its patience, or within as many decisions as the last has."""
        first = math.ceil(self._settings.episodes / self._settings.share)
        looks = [first << look for look in range(_LOOKS)]
        limit = max(first, trial.patience, looks[-1] // self._episode_steps)
        return [size for size in looks if size <= limit]

    def _judge(self, trial: Trial, seconds: float) -> None:
        """Promotes only if that would hold however the awaited returns fell, in the known range."""
        state, looks = self.state, self._looks(trial)
        canary, returns = np.array(trial.canary), np.array(trial.returns, float)
        waiting = np.isin(np.arange(len(canary)), list(trial.waiting.values()))
        worst_guess = np.where(canary, state.lowest or 0.0, state.highest or 0.0)
        error_rate = (1 - self._settings.confidence) / _LOOKS  # Each look could err (Bonferroni).
        for size in looks:
            if size > len(canary) or waiting[:size].mean() > _MAX_WAITING_SHARE:
                return
            so_far, worst = (
                compare(each[:size], canary[:size], error_rate)
                for each in (returns, np.where(waiting, worst_guess, returns))
            )
            if worst and worst.low > 0:
                state.promotions += 1
                passed = Takeover(
                    version=trial.candidate, seconds=seconds, cause="trial", comparison=worst
                )
                return self.take_over(passed)
            # Giving up early cannot let a worse version through, and makes way for a newer one.
            promising = so_far.would_pass(looks[-1] / size) if so_far else size < looks[-1]
            if not promising:
                return self.give_up()


def compare(returns: Array, canary: Array, error_rate: float) -> Comparison | None:
    """Bounds the difference of two means by Student's t. A return that is NaN is left out.

    A few lucky episodes can show no spread at all. So each version's variance counts as at least
    that of all the episodes, which is the true one if the versions play alike.
    """
    known = ~np.isnan(returns)
    arms = live, candidate = returns[known & ~canary], returns[known & canary]
    if (fewest := min(map(len, arms))) < _MIN_EPISODES:
        return None
    overall = returns[known].var(ddof=1)
    error = math.sqrt(sum(max(arm.var(ddof=1), overall) / len(arm) for arm in arms))
    low = candidate.mean() - live.mean() - stdtrit(fewest - 1, 1 - error_rate) * error
    means = {"live_return": float(live.mean()), "candidate_return": float(candidate.mean())}
    return Comparison(episodes=int(known.sum()), low=float(low), **means)

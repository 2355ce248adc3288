"""Decides which version `RUN@best` means, from noisy returns.

The champion plays the same new episodes as each challenger, so a lucky score is never kept and
compared with again. Evaluations may be far apart, so the return in training is watched as well,
for a collapse in between. With several agent types, a version counts as worse only if it is so for
every type: between opposing teams, a fall in one's return is the other's progress.
"""

from collections.abc import Mapping

from pydantic import BaseModel

from volley.algorithms.mappo.constraint import mean_cost
from volley.envs.episodes import Episodes
from volley.plugin import LATEST, Array

# A collapse loses both of these shares: of all that the return in training has risen, and of its
# size. Without the second, noise would count in a run that starts out trained.
_SHARE_OF_RISE, _SHARE_OF_SIZE = 0.25, 0.1


class TrainingPeak(BaseModel):
    """Follows the returns in training, and remembers the version that played at their highest."""

    version: int = 0
    highest: dict[str, float] = {}
    lowest: dict[str, float] = {}
    collapsed_at: int = 0  # the version that the present collapse began with, if there is one

    def observe(self, version: int, metrics: Mapping[str, float]) -> bool:
        """Takes the run's metrics after that version has played. Returns whether it is the peak."""
        if not (now := {name: metrics[name] for name in _by_type(metrics)}):
            return False
        self.lowest |= {name: min(r, self.lowest.get(name, r)) for name, r in now.items()}
        if any(value >= self.highest.get(name, value) for name, value in now.items()):
            self.version, self.highest = version, now
        collapsed = all(value < self._threshold(name) for name, value in now.items())
        self.collapsed_at = (self.collapsed_at or version) if collapsed else 0
        return self.version == version

    def _threshold(self, name: str) -> float:
        top, bottom = self.highest[name], self.lowest[name]
        return top - max(_SHARE_OF_RISE * (top - bottom), _SHARE_OF_SIZE * abs(top))


class Champion(BaseModel):
    """Keeps the best version so far. A checkpoint stores it.

    Attributes:
        version: The version that the evaluations favour, or 0 before the first of them.
        ahead: Whether the last challenger was worse beyond the noise, with no new peak since.
        peak: The best that training has shown.
    """

    version: int = 0
    ahead: bool = False
    peak: TrainingPeak = TrainingPeak()

    def observe(self, version: int, metrics: Mapping[str, float]) -> None:
        """Takes the run's metrics after that version has played in training."""
        if self.peak.observe(version, metrics):
            self.ahead = False

    def challenger(self, newest: int) -> int:
        """Returns the version to evaluate next. After a collapse, the peak goes first."""
        return self.peak.version if self._peak_is_untested() else newest

    def challenge(self, version: int, gains: Mapping[str, Array]) -> None:
        """Crowns a challenger if the 95% interval of its gain has no part below 0.

        A peak has its returns in training to speak for it, and need only not be shown worse.

        Args:
            version: The challenger.
            gains: By the name of the return, how much more than the champion it got in each
                episode. It is empty if there is no champion yet.
        """
        summary = Episodes(dict(gains)).summary()
        bounds = [(summary[f"{name}_low"], summary[f"{name}_high"]) for name in _by_type(gains)]
        worse = bool(bounds) and all(high is not None and high < 0 for _, high in bounds)
        better = not bounds or any(low is not None and low >= 0 for low, _ in bounds)
        if self._peak_is_untested() and version == self.peak.version:
            self.version = self.peak.version = self.version if worse else version
            return
        self.ahead = worse
        if better:
            if 0 < self.peak.collapsed_at <= version:
                self.peak = TrainingPeak()  # Greedy play shows that nothing was lost.
            self.version = version

    def challenge_within(
        self, limit: float, version: int, gains: Mapping[str, Array], costs: Array, theirs: Array
    ) -> None:
        """Does what `challenge` does, but lets the returns decide only if both keep to a limit.

        Args:
            limit: The most that an episode may cost on average.
            version: The challenger.
            gains: As for `challenge`.
            costs: The challenger's cost in each episode, which is NaN if that was cut off.
            theirs: The champion's.
        """
        (cost, least, _), (their_cost, _, _) = mean_cost(costs), mean_cost(theirs)
        self.peak = TrainingPeak()  # One from before the run had a limit says nothing of costs.
        if cost is None or their_cost is None:
            self.ahead = False
        elif max(cost, their_cost) <= limit:
            self.challenge(version, gains)
        elif their_cost <= limit:
            self.ahead = least is not None and least > limit
        elif cost <= their_cost or _is_above_zero(gains["return"]):
            # Where the limit is out of reach, the cheapest version may be one that does nothing.
            self.version, self.ahead = version, False
        else:
            self.ahead = _is_above_zero(costs - theirs)

    def best_version(self) -> int:
        """Returns `LATEST` unless there is a sign that training has fallen back.

        The newest versions have yet to be evaluated, and while a run improves they are its best.
        """
        if self.peak.collapsed_at:
            return max(self.version, self.peak.version)
        return self.version if self.ahead else LATEST

    def _peak_is_untested(self) -> bool:
        return bool(self.peak.collapsed_at) and self.peak.version > self.version


def _is_above_zero(differences: Array) -> bool:
    low = Episodes({"difference": differences}).summary()["difference_low"]
    return low is not None and low > 0


def _by_type(metrics: Mapping[str, object]) -> list[str]:
    """Returns the names of the agent types' returns among these metrics, or else just `return`."""
    typed = [name for name in metrics if name.startswith("return/")]
    return typed or [name for name in metrics if name == "return"]

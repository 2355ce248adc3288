"""Steers the Lagrange multiplier of a constraint, by the costs of the episodes in training.

It is a PI controller, as in Stooke et al. (2020), with two changes that let one set of gains suit
a limit of 0.003 as well as one of 25. It acts on the multiplier's logarithm, by the cost's relative
error. And it counts time in *windows*, each with enough episodes to estimate that error, so it
moves slowly where costs are rare.
"""

import logging
import math

from pydantic import BaseModel

from volley.algorithms.mappo.constraint import ConstraintConfig

log = logging.getLogger(__name__)

_WINDOW_COSTS = 8  # A window expects this many costly episodes, for a standard error of 25%.
_WINDOW_UPDATES = 5  # It has at least so many updates, since the policy takes time to respond.
_MAX_WINDOWS = 2  # Long episodes may all end in one batch, which counts for at most so many.
_PROPORTIONAL_GAIN = 0.5
_RAMP_POWER = 4


class MultiplierState(BaseModel):
    """Holds what a checkpoint saves of the multiplier.

    Attributes:
        metric: The name of the cost that all this is about.
        integral: The integral term, which is the multiplier's logarithm while the error is 0.
        error: The relative error of the cost, from -1 to 1.
        episodes: The decayed number of recent episodes.
        total: The decayed sum of their costs.
        squares: The decayed sum of their costs' squares.
        highest: The highest estimate of the cost so far, where the ramp begins.
        ramp_left: The share of the ramp that is left. It stays so if the horizon moves away.
        idle_updates: The updates since an episode last ended.
    """

    metric: str
    integral: float
    error: float = 0
    episodes: float = 0
    total: float = 0
    squares: float = 0
    highest: float = 0
    ramp_left: float = 1
    idle_updates: int = 0


class LagrangeMultiplier:
    """Rises while the mean cost of an episode is too high, and falls while it is lower than needed.

    Args:
        settings: The run's constraint.
        limit: Its limit.
    """

    def __init__(self, settings: ConstraintConfig, limit: float) -> None:
        self._settings, self._limit = settings, limit
        self._bounds = math.log(settings.min_multiplier), math.log(settings.max_multiplier)
        first = math.log(settings.initial_multiplier)
        self.state = MultiplierState(metric=settings.metric, integral=first)
        self._new_episodes, self._warned = 0.0, False

    @property
    def value(self) -> float:
        return math.exp(self._bounded(self.state.integral + _PROPORTIONAL_GAIN * self.state.error))

    def load_state(self, state: MultiplierState) -> None:
        """Continues from a checkpoint, unless that had a limit on another metric."""
        if state.metric == self._settings.metric:
            self.state = state

    def observe(self, episodes: float, total: float, squares: float) -> None:
        """Takes the number of episodes that have ended, and the sums of their costs and squares."""
        self._new_episodes += episodes
        self.state.episodes += episodes
        self.state.total += total
        self.state.squares += squares

    def update(self, progress: float) -> None:
        """Moves the multiplier once, before an update of the policy."""
        state, settings = self.state, self._settings
        episodes, self._new_episodes = self._new_episodes, 0.0
        state.idle_updates += 1
        left = max(0.0, 1 - progress / settings.ramp) if settings.ramp else 0.0
        state.ramp_left = min(state.ramp_left, left)
        if not episodes:
            return
        cost, aim = max(0.0, state.total / state.episodes), (1 - settings.margin) * self._limit
        state.highest = max(state.highest, cost)
        windows = min(state.idle_updates / _WINDOW_UPDATES, _MAX_WINDOWS)
        state.idle_updates = 0
        if cost > 0 and state.squares > 0:
            # An untrained policy fails whatever that costs. If the multiplier rose all that while,
            # doing nothing would be the first thing learned. So a cost that is falling may pass.
            allowed = aim + max(0.0, state.highest - aim) * state.ramp_left**_RAMP_POWER
            target = min(max(cost, aim), allowed)
            state.error = (cost - target) / max(cost, target)
            costly_share = max(cost, aim) * state.total / state.squares
            windows = min(windows, episodes * costly_share / _WINDOW_COSTS)
            state.integral = self._bounded(state.integral + settings.rate * windows * state.error)
            self._warn_at_maximum(cost)
        decay = math.exp(-windows)
        state.episodes, state.total = decay * state.episodes, decay * state.total
        state.squares *= decay

    def statistics(self) -> dict[str, float]:
        state = self.state
        estimate = {"cost_estimate": state.total / state.episodes} if state.episodes else {}
        return {"cost_multiplier": self.value, "cost_limit": self._limit, **estimate}

    def _bounded(self, logarithm: float) -> float:
        return min(max(logarithm, self._bounds[0]), self._bounds[1])

    def _warn_at_maximum(self, cost: float) -> None:
        if not self._warned and self.state.integral == self._bounds[1] and cost > self._limit:
            self._warned = True
            log.warning(
                "The multiplier has reached constraint.max_multiplier, and %s is still %.3g. "
                "If that lasts, the limit of %g is out of reach, or needs a higher maximum.",
                self._settings.metric,
                cost,
                self._limit,
            )

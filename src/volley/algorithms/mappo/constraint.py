"""Defines a limit on the mean cost of an episode, and judges evaluations by it."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from volley.envs.episodes import Episodes
from volley.envs.spec import COST_METRIC, EnvSpec
from volley.errors import BadInput
from volley.plugin import Array, ConfigSection, Evaluation


class ConstraintConfig(ConfigSection):
    """States the limit and tunes its Lagrange multiplier, in the `constraint` section."""

    limit: Annotated[float, Field(ge=0)] | Literal["none"] = "none"
    metric: str = COST_METRIC
    component: str = ""
    margin: float = Field(default=0.1, ge=0, lt=1)
    ramp: float = Field(default=0.3, ge=0, le=1)
    initial_multiplier: float = Field(default=1.0, gt=0, le=1e9)
    min_multiplier: float = Field(default=0.01, gt=0, le=1e9)
    max_multiplier: float = Field(default=100.0, gt=0, le=1e9)
    rate: float = Field(default=0.25, ge=0, le=10)
    replays: int = Field(default=8, ge=0, le=1000)
    replay_share: float = Field(default=0.25, ge=0, le=0.9)

    @model_validator(mode="after")
    def _check_multipliers(self) -> Self:
        if not self.min_multiplier <= self.initial_multiplier <= self.max_multiplier:
            raise ValueError(
                f"constraint.initial_multiplier ({self.initial_multiplier:g}) must be from "
                f"constraint.min_multiplier ({self.min_multiplier:g}) to "
                f"constraint.max_multiplier ({self.max_multiplier:g})"
            )
        return self

    def check_env(self, spec: EnvSpec) -> None:
        """Raises `BadInput` unless the env reports the metric, and a cost for each step."""
        if not (self.component or spec.cost):
            raise BadInput(
                "constraint.limit needs a cost, and this env gave none in the run's first step. "
                'Give info["cost"] in every step, also where it is 0, or name one of the reward '
                f"components ({', '.join(spec.rewards)}) in constraint.component."
            )
        if self.component and self.component not in spec.rewards:
            raise BadInput(
                f"constraint.component: the env has no reward component {self.component!r}. "
                f"It has {', '.join(spec.rewards)}."
            )
        if self.metric not in spec.figures:
            raise BadInput(
                f"constraint.metric: the env has no episode metric {self.metric!r}. "
                f"It has {', '.join(spec.figures) or 'none'}."
            )
        if self.metric.endswith("_rate") and (limit := float(self.limit)) > 1:
            raise BadInput(
                f"constraint.limit must be at most 1, since {self.metric} is a share. "
                f"For {limit:g}%, write {limit / 100:g}."
            )


def mean_cost(costs: Array) -> tuple[float | None, float | None, float | None]:
    """Returns the mean of the costs that are known, and the ends of its 95% interval."""
    # By this name, costs that are all 0 or 1 get the interval that suits rare events.
    mean, low, high = Episodes({"cost_rate": costs}).summary().values()
    return mean, low, high


def verdict(metric: str, limit: float, played: Episodes) -> Evaluation:
    """Returns what `volley eval` adds about the limit."""
    mean, low, high = mean_cost(played.metrics.get(metric, np.empty(0)))
    metrics = {"cost_metric": metric, "cost_limit": limit}
    if mean is None:
        text = f"No episode gave {metric}, so its limit of {limit:g} was not checked."
        return Evaluation(metrics | {"within_limit": None}, text)
    side = "within" if mean <= limit else "OVER"
    text = f"The mean of {metric} is {mean:.4g}, which is {side} the limit of {limit:g}."
    if low is None or high is None or low <= limit < high:
        text += " That may be chance, and more --episodes would tell."
    return Evaluation(metrics | {"within_limit": mean <= limit}, text)

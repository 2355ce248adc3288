"""What a batch of envs shows after each step, and what such a batch can do.

An agent that has just ended keeps its slot for one more frame, which holds its last observation
and reward, and in which it does not act. So a time limit never hides the state that it cut off. An
env whose episode has ended ignores its next actions, and shows the first frame of a new episode.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from volley.envs.scene import Scene
from volley.envs.spec import Spec
from volley.plugin import Array

ABSENT, ACTING, TERMINATED, TRUNCATED = range(4)

Arguments = Mapping[str, Any]


@dataclass(frozen=True)
class Frame:
    """Every step overwrites these arrays. Those of an absent agent are finite, and mean nothing."""

    observations: Array  # [env, agent, observation]
    state: Array  # [env, agent or 1, state]
    rewards: Array  # [env, agent, layer], for the actions that led here
    status: Array  # [env, agent]
    kinds: Array  # [env, agent], as indices of `Spec.kinds`
    masks: Array  # [env, agent, option], true where allowed; no options unless `Spec.masked`
    task: Array  # [env], for envs that are several tasks
    ended: Array  # [env]
    figures: Array  # [env, figure], of the episode that has ended; NaN where one does not apply

    @classmethod
    def empty(cls, spec: Spec, count: int) -> Self:
        agents = count, len(spec.agents)
        return cls(
            observations=np.zeros((*agents, spec.observation), np.float32),
            state=np.zeros((*(agents if spec.own_state else (count, 1)), spec.state), np.float32),
            rewards=np.zeros((*agents, len(spec.rewards)), np.float32),
            status=np.zeros(agents, np.int8),
            kinds=np.zeros(agents, np.int8),
            masks=np.ones((*agents, sum(spec.choices) * spec.masked), bool),
            task=np.zeros(count, np.int32),
            ended=np.zeros(count, bool),
            figures=np.zeros((count, len(spec.figures)), np.float32),
        )


class Envs(Protocol):
    """They start with an episode each, drawn from the seed that they were made with."""

    spec: Spec
    frame: Frame

    def reset(self, seeds: Sequence[int]) -> None:
        """Starts in each env the episode that its seed stands for."""

    def step(self, actions: Array) -> None:
        """`actions` is float32 `[env, agent, action]`, in the env's own units."""

    def tune(self, arguments: Arguments) -> None:
        """Replaces the arguments, for the episodes that start from now on."""

    def scene(self, index: int) -> Scene | None:
        """A drawing of one env as it stands, if it can be drawn."""

    def close(self) -> None: ...

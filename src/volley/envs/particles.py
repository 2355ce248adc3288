"""`simple_spread` and `simple_adversary`, with mpe2's arguments, names and seeded starts."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from volley.envs.catalog import Env
from volley.envs.native import NativeEnvs, Settings
from volley.envs.scene import Mark, Scene
from volley.envs.spec import Kind, Plane, Points, Spec

_MOVES = 5
_RADIUS = 0.15
_VIEW = 1.4
_BLUE, _RED, _GREEN, _GREY = "#4c6ef5c0", "#e8590cc0", "#2f9e44", "#495057"


class _Particles(Settings):
    N: int = Field(ge=1, le=256)
    max_cycles: int = Field(default=25, ge=1, le=1 << 20)
    continuous_actions: bool = False
    start_area: float = Field(default=1.0, gt=0, le=100)

    def _kind(self, name: str, observation: int) -> Kind:
        if self.continuous_actions:
            return Kind(name=name, observation=observation, bounds=[[0.0, 1.0]] * _MOVES)
        return Kind(name=name, observation=observation, choices=[_MOVES])

    def _team(self) -> list[str]:
        return [f"agent_{index}" for index in range(self.N)]


class _Spread(_Particles):
    N: int = Field(default=3, ge=1, le=256)
    local_ratio: float = Field(default=0.5, ge=0, le=1)

    def spec(self) -> Spec:
        landmarks = Points(start=4, count=self.N)
        others = Points(start=4 + 2 * self.N, count=self.N - 1)
        return Spec(
            agents=self._team(),
            kinds=[self._kind("agent", 6 * self.N)],
            rewards=["distance", "collision"],
            figures=["coverage", "collisions"],
            plane=Plane(points=[landmarks, others], vectors=[0, 2], moves=1),
        )


class _Adversary(_Particles):
    N: int = Field(default=2, ge=1, le=256)

    def spec(self) -> Spec:
        return Spec(
            agents=["adversary_0", *self._team()],
            kinds=[self._kind("adversary", 4 * self.N), self._kind("agent", 4 * self.N + 2)],
            figures=["team_distance", "adversary_distance"],
        )


class Spread(NativeEnvs):
    WORLD = "Spread"
    SETTINGS: ClassVar[type[_Particles]] = _Spread
    settings: _Particles

    def reset(self, seeds: Sequence[int]) -> None:
        """Draws what mpe2's `reset(seed)` draws, in its order."""
        super().reset(seeds)
        bodies, area = len(self.spec.agents) + self.settings.N, self.settings.start_area
        for index, seed in enumerate(seeds):
            rng = np.random.default_rng(seed)
            goal = self._draw_goal(rng)
            self.batch.place(index, area * rng.uniform(-1, 1, (bodies, 2)), goal)

    def _draw_goal(self, rng: np.random.Generator) -> int:
        return 0

    def scene(self, index: int) -> Scene:
        places, goal = self.batch.places(index)
        agents = len(self.spec.agents)
        marks = [Mark("discs", places[agents:], _GREY, 0.05)]
        marks += self._marks(places[:agents], places[agents + goal])
        edge = _VIEW * max(1, self.settings.start_area)
        return Scene((-edge, -edge, edge, edge), marks, seconds=0.1)

    def _marks(self, agents: list[tuple[float, float]], goal: tuple[float, float]) -> list[Mark]:
        return [Mark("discs", agents, _BLUE, _RADIUS)]


class Adversary(Spread):
    WORLD = "Adversary"
    SETTINGS = _Adversary

    def _draw_goal(self, rng: np.random.Generator) -> int:
        return int(rng.integers(self.settings.N))

    def _marks(self, agents: list[tuple[float, float]], goal: tuple[float, float]) -> list[Mark]:
        return [
            Mark("discs", [goal], _GREEN, 0.08),
            Mark("discs", agents[1:], _BLUE, _RADIUS),
            Mark("discs", agents[:1], _RED, _RADIUS),
        ]


def make(env: Env, count: int, seed: int) -> NativeEnvs:
    return (Spread if env.name == "simple_spread" else Adversary)(env.arguments, count, seed)

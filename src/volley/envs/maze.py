"""`moving-exit`: a grid maze whose open exit is an argument, and is never observed."""

from typing import Self

from pydantic import Field, model_validator

from volley.config.settings import validate_section
from volley.envs.catalog import Env
from volley.envs.frame import Arguments
from volley.envs.native import NativeEnvs, Settings
from volley.envs.scene import Mark, Scene
from volley.envs.spec import Kind, Spec
from volley.errors import BadInput

NAME = "moving-exit"

_MOVES = 4
# The ends of the wall that blocks each move, from a cell's lower left corner.
_WALLS = ((0, 0), (0, 1)), ((1, 0), (1, 1)), ((0, 0), (1, 0)), ((0, 1), (1, 1))
_WALL, _WALKER, _EXIT = "#495057", "#4c6ef5", "#2f9e44"


class _Maze(Settings):
    size: int = Field(default=6, ge=2, le=64)
    layout: int = Field(default=0, ge=0, lt=1 << 32)  # the seed of the walls
    exits: int = Field(default=5, ge=1, le=100)
    exit: int = Field(default=0, ge=0)
    cue: int = Field(default=0, ge=0)  # which is also the task's id
    max_steps: int = Field(default=0, ge=0, le=1 << 20)  # 0: twice the longest way to an exit

    @model_validator(mode="after")
    def _within_the_maze(self) -> Self:
        if self.exits > self.size**2:
            raise ValueError(f"a maze of size {self.size} has no room for {self.exits} exits")
        if max(self.exit, self.cue) >= self.exits:
            raise ValueError(f"the maze's exit and cue must be from 0 to {self.exits - 1}")
        return self

    def spec(self) -> Spec:
        walker = Kind(
            name="agent", observation=2 * self.size + _MOVES + self.exits, choices=[_MOVES]
        )
        return Spec(
            agents=["agent"], kinds=[walker], rewards=["goal", "skill"], figures=["success"]
        )


class Maze(NativeEnvs):
    WORLD = "Maze"
    SETTINGS = _Maze
    settings: _Maze

    def scene(self, index: int) -> Scene:
        walker, way_out, leads = self.batch.plan(index)
        size = self.settings.size
        walls = {
            tuple((cell % size + x, cell // size + y) for x, y in ends)
            for cell, targets in enumerate(leads)
            for ends, target in zip(_WALLS, targets, strict=True)
            if target == cell
        }
        marks = [Mark("line", list(ends), _WALL, 0.08) for ends in sorted(walls)]
        for cell, colour, radius in ((way_out, _EXIT, 0.38), (walker, _WALKER, 0.28)):
            marks.append(Mark("discs", [(cell % size + 0.5, cell // size + 0.5)], colour, radius))
        return Scene((-0.3, -0.3, size + 0.3, size + 0.3), marks, seconds=0.15)


def moves(env: Env, *, announced: bool) -> list[Arguments]:
    """The arguments that open each exit in turn, with a cue of its own if it is `announced`."""
    for key in sorted(env.arguments.keys() & {"exit", "cue"}):
        raise BadInput(
            f"env.arguments.{key}: the schedule sets it. Choose the exits with schedule.order, "
            "or list them in tasks."
        )
    exits = validate_section(_Maze, env.arguments, "env.arguments.").exits
    return [{"exit": index, "cue": index * announced} for index in range(exits)]


def make(env: Env, count: int, seed: int) -> Maze:
    return Maze(env.arguments, count, seed)

"""Batches of Volley's own scenarios, whose C++ is in `engine_cpp/include/volley/traffic/`."""

from collections.abc import Mapping

from volley.envs.native import NativeEnvs
from volley.envs.scene import Scene
from volley.envs.traffic import drawing, settings
from volley.plugin import Array


class Traffic(NativeEnvs):
    WORLD = "Traffic"
    settings: settings.Team

    def advise(self, manner: Mapping[str, float]) -> Array:
        """The actions of the rule-based driver."""
        actions: Array = self.batch.advise(manner)
        return actions

    def scene(self, index: int) -> Scene:
        view, ground = drawing.roads(*self.batch.roads(index))
        marks = ground + drawing.vehicles(self.batch.vehicles(index))
        return Scene(view, marks, self.settings.action_repeat * settings.TICK)


class Merge(Traffic):
    SETTINGS = settings.Merge


class Platoon(Traffic):
    SETTINGS = settings.Platoon


class Junction(Traffic):
    SETTINGS = settings.Junction


SCENARIOS: dict[str, type[Traffic]] = {"merge": Merge, "platoon": Platoon, "junction": Junction}

"""Validates the arguments of the traffic envs. `docs/vehicles.md` says what each does."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from volley.config.settings import validate_section
from volley.envs.catalog import EnvConfig
from volley.envs.native import EnvSettings, bindings
from volley.envs.spec import AgentType, EnvSpec, NeighbourSet

TICK_SECONDS: float = bindings.TRAFFIC["tick"]
FAR: float = bindings.TRAFFIC["far"]  # the distance to something that is not there
CONTROLS = 2  # An action has the pedal and the steering, and then any learned message.
_TYPES = ("car", "truck", "bus")
VEHICLE_SIZES: list[list[float]] = bindings.TRAFFIC["sizes"]  # each type's length and width, in m
RISK_COLUMNS = slice(
    bindings.TRAFFIC["sensed"], bindings.TRAFFIC["sensed"] + bindings.TRAFFIC["risk"]
)

# These are in the order of the C++ enums `CrashKind`, `Metric` and `RewardComponent`.
_CRASHES = "rear_end", "hit_from_behind", "lane_change", "sideswiped", "crossing", "lane_end"
CRASH_METRICS = {kind: f"crash/{kind}_rate" for kind in (*_CRASHES, "off_road")}
_FIRST_METRICS = ["collision_rate", "arrival_rate", "travel_time", "jerk", "red_lights"]
_FIRST_REWARDS = ["safety", "arrival", "efficiency", "comfort"]


class TrafficSettings(EnvSettings):
    """Holds the arguments that Volley's simulator and SUMO have in common."""

    METRICS: ClassVar[list[str]] = [
        *_FIRST_METRICS,
        "shield_rate",
        *CRASH_METRICS.values(),
        "throughput",
    ]
    REWARDS: ClassVar[list[str]] = [*_FIRST_REWARDS, "shield"]

    vehicles: int = Field(default=8, ge=1, le=256)
    connected: float = Field(default=0.5, ge=0, le=1)
    entry_seconds: float = Field(default=8.0, ge=0, le=3600)
    seconds: float = Field(default=45.0, ge=1, le=3600)
    throughput_seconds: float = Field(default=0.0, ge=0, le=3600)
    action_repeat: int = Field(default=3, ge=1, le=5)
    sensor_range: float = Field(default=80.0, ge=0, le=300)
    sensor_noise: float = Field(default=0.0, ge=0, le=5)
    radio_range: float = Field(default=200.0, ge=0, le=10_000)
    delay_ms: float = Field(default=100.0, ge=0, le=2000)
    loss: float = Field(default=0.1, ge=0, le=1)
    burst: float = Field(default=3.0, ge=1, le=1000)
    outages: float = Field(default=0.0, ge=0, le=1)
    neighbours: int = Field(default=4, ge=1, le=32)
    message_bytes: int = Field(default=0, ge=0, le=8)
    risk_features: bool = True
    shield: bool = False
    leader_braking: float = Field(default=7.0, ge=1, le=7)
    team_share: float = Field(default=0.3, ge=0, le=1)

    @classmethod
    def for_run(cls, spec: EnvSpec | None) -> type[Self]:
        """Returns the class whose defaults give a run the spec that it started with.

        A run from before the risk features has fewer observations, metrics and reward components.
        """
        if spec is None or spec.figures != _FIRST_METRICS:
            return cls

        class Earlier(cls):  # type: ignore[valid-type, misc]
            METRICS: ClassVar[list[str]] = _FIRST_METRICS
            REWARDS: ClassVar[list[str]] = _FIRST_REWARDS
            risk_features: bool = False

        return Earlier

    @model_validator(mode="after")
    def _check_time_limit(self) -> Self:
        if self.entry_seconds >= self.seconds:
            raise ValueError(
                f"env.arguments.seconds ({self.seconds:g}) must be more than "
                f"env.arguments.entry_seconds ({self.entry_seconds:g})"
            )
        return self

    def spec(self) -> EnvSpec:
        sizes, bounds = bindings.TRAFFIC, [[-1.0, 1.0]] * (CONTROLS + self.message_bytes)
        message = sizes["message"] + self.message_bytes
        size = sizes["sensed"] + self.risk_features * sizes["risk"] + self.neighbours * message
        return EnvSpec(
            agents=[f"vehicle_{slot}" for slot in range(self.vehicles)],
            kinds=[AgentType(name=name, observation=size, bounds=bounds) for name in _TYPES],
            state=sizes["state"],
            own_state=True,
            rewards=self.REWARDS,
            figures=self.METRICS,
            neighbours=NeighbourSet(count=self.neighbours, width=message),
        )

    def native_arguments(self) -> dict[str, float]:
        numbers = {name: value for name, value in self if not isinstance(value, str)}
        return numbers | {"components": len(self.REWARDS), "metrics": len(self.METRICS)}


class ScenarioSettings(TrafficSettings):
    """Adds the arguments of a scenario in Volley's simulator. `LAYOUT` is its C++ enum value."""

    LAYOUT: ClassVar[int]

    density: float = Field(default=28.0, ge=1, le=50)
    heavy: float = Field(default=0.15, ge=0, le=1)
    variety: float = Field(default=0.0, ge=0, le=1)
    # A curriculum schedules these two, and so leaves `density` and `heavy` to the user.
    density_share: float = Field(default=1.0, ge=0.01, le=1)
    extra_heavy: float = Field(default=0.0, ge=0, le=1)

    def native_arguments(self) -> dict[str, float]:
        scheduled = {
            "density": self.density * self.density_share,
            "heavy": self.heavy + self.extra_heavy,
        }
        layout = {"layout": self.LAYOUT, "lights": False, "turns": 0}
        return layout | super().native_arguments() | scheduled


class MergeSettings(ScenarioSettings):
    LAYOUT = 0


class PlatoonSettings(ScenarioSettings):
    LAYOUT = 1

    density: float = Field(default=18.0, ge=1, le=50)
    connected: float = Field(default=0.75, ge=0, le=1)
    entry_seconds: float = Field(default=3.0, ge=0, le=3600)
    seconds: float = Field(default=60.0, ge=1, le=3600)


class JunctionSettings(ScenarioSettings):
    LAYOUT = 2

    density: float = Field(default=16.0, ge=1, le=50)
    connected: float = Field(default=0.75, ge=0, le=1)
    seconds: float = Field(default=60.0, ge=1, le=3600)
    lights: bool = False
    turns: float = Field(default=0.0, ge=0, le=1)


class SumoSettings(TrafficSettings):
    config: str = ""  # the path of a .sumocfg, or empty for Volley's merge
    warmup_seconds: float = Field(default=15.0, ge=0, le=86_400)
    warmup_spread: float = Field(default=0.0, ge=0, le=86_400)
    scale: float = Field(default=1.0, gt=0, le=100)


SCENARIOS = {"merge": MergeSettings, "platoon": PlatoonSettings, "junction": JunctionSettings}


def settings_of(env: EnvConfig) -> TrafficSettings:
    """Returns an env's arguments, with the defaults of those that it leaves out."""
    schema: type[TrafficSettings] = SCENARIOS.get(env.name, SumoSettings)
    return validate_section(schema, env.arguments, "env.arguments.")

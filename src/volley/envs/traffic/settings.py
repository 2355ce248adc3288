"""The arguments of the traffic envs. `docs/vehicles.md` says what each does."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from volley.envs.native import Settings, worlds
from volley.envs.spec import Kind, Neighbours, Spec

SIZES: dict[str, int] = {name: worlds.TRAFFIC[name] for name in ("sensed", "message", "state")}
TICK: float = worlds.TRAFFIC["tick"]
FAR: float = worlds.TRAFFIC["far"]  # the distance to something that is not there
KINDS = ("car", "truck", "bus")
BUILDS: list[list[float]] = worlds.TRAFFIC["sizes"]  # the length and width of each kind


class Team(Settings):
    """What is the same in Volley's simulator and in SUMO."""

    vehicles: int = Field(default=8, ge=1, le=256)
    connected: float = Field(default=0.5, ge=0, le=1)
    entry_seconds: float = Field(default=8.0, ge=0, le=3600)
    seconds: float = Field(default=45.0, ge=1, le=3600)
    action_repeat: int = Field(default=3, ge=1, le=5)
    sensor_range: float = Field(default=80.0, ge=0, le=300)
    radio_range: float = Field(default=200.0, ge=0, le=10_000)
    delay_ms: float = Field(default=100.0, ge=0, le=2000)
    loss: float = Field(default=0.1, ge=0, le=1)
    burst: float = Field(default=3.0, ge=1, le=1000)
    neighbours: int = Field(default=4, ge=1, le=32)
    team_share: float = Field(default=0.3, ge=0, le=1)

    @model_validator(mode="after")
    def _time_to_drive(self) -> Self:
        if self.entry_seconds >= self.seconds:
            raise ValueError(
                f"env.arguments.seconds ({self.seconds:g}) must be more than "
                f"env.arguments.entry_seconds ({self.entry_seconds:g})"
            )
        return self

    def spec(self) -> Spec:
        observation = SIZES["sensed"] + self.neighbours * SIZES["message"]
        bounds = [[-1.0, 1.0]] * 2
        return Spec(
            agents=[f"vehicle_{slot}" for slot in range(self.vehicles)],
            kinds=[Kind(name=name, observation=observation, bounds=bounds) for name in KINDS],
            state=SIZES["state"],
            own_state=True,
            rewards=["safety", "arrival", "efficiency", "comfort"],
            figures=["collision_rate", "arrival_rate", "travel_time", "jerk", "red_lights"],
            neighbours=Neighbours(count=self.neighbours, width=SIZES["message"]),
        )


class Scenario(Team):
    LAYOUT: ClassVar[int]

    density: float = Field(default=28.0, ge=1, le=50)
    heavy: float = Field(default=0.15, ge=0, le=1)
    # For a curriculum, so that a schedule leaves the two above to the user.
    density_share: float = Field(default=1.0, ge=0.01, le=1)
    extra_heavy: float = Field(default=0.0, ge=0, le=1)

    def numbers(self) -> dict[str, float]:
        now = {"density": self.density * self.density_share, "heavy": self.heavy + self.extra_heavy}
        return {"layout": self.LAYOUT, "lights": False} | self.model_dump() | now


class Merge(Scenario):
    LAYOUT = 0


class Platoon(Scenario):
    LAYOUT = 1

    density: float = Field(default=18.0, ge=1, le=50)
    connected: float = Field(default=0.75, ge=0, le=1)
    entry_seconds: float = Field(default=3.0, ge=0, le=3600)
    seconds: float = Field(default=60.0, ge=1, le=3600)


class Junction(Scenario):
    LAYOUT = 2

    density: float = Field(default=16.0, ge=1, le=50)
    connected: float = Field(default=0.75, ge=0, le=1)
    seconds: float = Field(default=60.0, ge=1, le=3600)
    lights: bool = False


class Sumo(Team):
    config: str = ""  # a .sumocfg, or else Volley's merge
    warmup_seconds: float = Field(default=15.0, ge=0, le=86_400)
    scale: float = Field(default=1.0, gt=0, le=100)

    def numbers(self) -> dict[str, float]:
        return self.model_dump(exclude={"config"})

"""Defines the settings that every run has. An algorithm's config adds its own sections."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, field_validator

from volley.devices import DEVICE_PATTERN, primary_device
from volley.errors import BadInput
from volley.plugin.model import Tensors

MAX_ACTORS, MAX_THREADS = 1024, 256
MAX_GROUPS = 15  # With a job, an actor then has as many requests as a server gives credits.
MINARI_PREFIX = "minari:"
"""Marks a value of `--from` as a Minari dataset."""

Backend = Literal["auto", "native", "native-int16", "onnx", "onnx-int8", "torch", "torch-bf16"]


class ConfigSection(BaseModel):
    """Validates a table of settings. It is immutable, and refuses unknown keys and wrong types."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


@dataclass(frozen=True)
class RowSpec:
    """Fixes the shape of a model's input or output row: `width` numbers of a numpy `dtype`."""

    dtype: str
    width: int

    @cached_property
    def nbytes(self) -> int:
        return np.dtype(self.dtype).itemsize * self.width

    def view(self, data: bytes | memoryview) -> NDArray[Any]:
        """Returns raw bytes as an array `[rows, width]`, without a copy."""
        return np.frombuffer(data, self.dtype).reshape(-1, self.width)


@dataclass(frozen=True)
class Signature:
    """Describes the rows that a model takes and returns. A batch of either is `[batch, width]`."""

    inputs: RowSpec
    outputs: RowSpec


@dataclass(frozen=True)
class MemoryNeeds:
    """Estimates, in bytes, the parts of a run's memory that its algorithm's settings decide.

    Attributes:
        weights: One copy of every model.
        training: The activations and the experience of one training step.
        game: An actor's state for one game in flight.
        request: The most that one game adds to an inference request.
        net_settings: Tells the user what to lower if the weights take too much.
        training_settings: Tells the user what to lower if a training step takes too much.
    """

    weights: int = 0
    training: int = 0
    game: int = 0
    request: int = 0
    net_settings: str = "the size of the net"
    training_settings: str = "the batch size"


@dataclass(frozen=True)
class ClonedWeights:
    """Holds weights for `WarmStarts.warm_start`, and a sentence on how well they imitate a log."""

    weights: Mapping[str, Tensors]
    summary: str


def algorithm_code(algorithm: object) -> list[str]:
    """Describes, for `RunConfig.user_code`, the package that a third party's algorithm is in."""
    return [f"import the algorithm {algorithm!r}"] if set(".:") & set(str(algorithm)) else []


class FleetConfig(ConfigSection):
    """Sizes the fleet and its batches, in the `[fleet]` section.

    The settings in `sizing.SIZED` follow the machine unless they are given.
    """

    actors: int = Field(default=1, ge=0, le=MAX_ACTORS)
    dispatchers: int = Field(default=0, ge=0, le=64)
    games: int = Field(default=0, ge=0, le=1 << 20)
    groups: int = Field(default=2, ge=1, le=MAX_GROUPS)
    batch_rows: int = Field(default=1024, ge=1, le=1 << 16)
    flush_ms: float = Field(default=2.0, ge=0, le=1000)
    backend: Backend = "auto"
    worker_threads: int = Field(default=1, ge=1, le=MAX_THREADS)
    learner_threads: int = Field(default=1, ge=1, le=MAX_THREADS)
    learner_device: str = ""
    first_port: int = Field(default=0, ge=0, lt=1 << 16)
    training: bool = True

    @field_validator("learner_device")
    @classmethod
    def _one_real_device(cls, device: str) -> str:
        if device == "stub" or (device and not re.fullmatch(DEVICE_PATTERN, device)):
            raise ValueError("it must be cpu, cuda, or one card such as cuda:1")
        return device


class StoreConfig(ConfigSection):
    """Sets how often the run is saved and how much disk it takes, in the `[store]` section."""

    publish_seconds: float = Field(default=3.0, ge=0.05)
    checkpoint_seconds: float = Field(default=30.0, ge=0.05)
    weights_mb: int = Field(default=256, ge=1)
    replay_mb: int = Field(default=128, ge=1)
    metrics_mb: int = Field(default=64, ge=1)
    log_mb: int = Field(default=8, ge=1)


class LimitsConfig(ConfigSection):
    """Sets the memory, disk and stall limits past which a run saves and stops, in `[limits]`."""

    memory_mb: int = Field(default=0, ge=0)
    free_disk_mb: int = Field(default=256, ge=0)
    stall_seconds: float = Field(default=60.0, ge=2)


class RunConfig(ConfigSection):
    """Holds the settings of a run. An algorithm subclasses it, and adds its own sections.

    `docs/configuration.md` says what each setting does. Every service is sent the whole config as
    msgpack, and `run.json` records it, so its values must be plain data.
    """

    FIXED: ClassVar[tuple[str, ...]] = ("algorithm", "seed")
    """Settings, or whole sections, that a run cannot change once it has started."""
    DERIVED: ClassVar[tuple[str, ...]] = ("workers", "fixed_horizon", "step_budget")
    """Settings that Volley fills in, such as in `completed`, and that a user cannot give."""
    OUTDATED_DEFAULTS: ClassVar[Mapping[str, tuple[object, ...]]] = {}
    """By setting, the values that release 0.2 recorded unasked, and that resuming replaces."""
    ON_POLICY: ClassVar[bool] = False
    """Whether experience is good only for the weights that made it.

    If so, it is counted but not stored, the weights are published after every training step, and a
    rollout group that has sent experience waits until the learner has taken it.
    """
    SERVES_CLIENTS: ClassVar[bool] = False
    """Whether its experience comes from `volley.connect`, so that only its learner is started."""
    IN_ENVS: ClassVar[bool] = False
    """Whether to call its games episodes, and its rows and simulations env steps."""
    HALF_PRECISION: ClassVar[bool] = True
    """Whether a GPU may hold its input rows and its weights in 16 bits."""

    algorithm: str
    seed: int = Field(default=0, ge=0, lt=1 << 63)
    device: Literal["auto", "cpu", "cuda", "stub"] = "auto"
    workers: list[str] = Field(default_factory=list)  # Their devices, if `device` listed them.
    horizon_minutes: float = Field(default=60.0, gt=0)
    fixed_horizon: bool = False  # Unless the user set it, the horizon moves on with each start.
    step_budget: int = Field(default=0, ge=0)  # `--steps`, which takes the horizon's place, or 0
    fleet: FleetConfig = FleetConfig()
    store: StoreConfig = StoreConfig()
    limits: LimitsConfig = LimitsConfig()

    @property
    def learner_device(self) -> str:
        return self.fleet.learner_device or primary_device(self.workers or [self.device])

    def completed(self, folder: Path | None) -> Self:
        """Returns the config with its `DERIVED` settings filled in. It is called at each start.

        Args:
            folder: The folder of the user's TOML file, if there is one, for relative paths.
        """
        return self

    def user_code(self) -> list[str]:
        """Describes each thing that these settings would run or contact, beyond Volley's own code.

        A user trusts a run for exactly these phrases, which complete "Using it would...". So they
        must hold every setting that changes what is run.
        """
        return algorithm_code(self.algorithm)

    def has_curriculum(self) -> bool:
        """Returns whether the horizon paces stages of training, which a shorter one would skip."""
        return False

    def gains_from_gpu(self) -> bool:
        """Returns whether `device = "auto"` should take a GPU. It is asked before `completed`."""
        return True

    def cores_per_actor(self) -> int:
        """Returns how many cores of a CPU run there are for each actor beyond the first."""
        return 8  # A CPU spends over ten times as long in the net as in a C++ search.

    def memory_needs(self) -> MemoryNeeds:
        """Estimates the memory that these settings take, so that a start can refuse too much."""
        return MemoryNeeds()

    def signatures(self) -> dict[str, Signature]:
        """Returns each served model's signature, by its name. With none, no worker starts."""
        return {}

    def fits(self, games: int, rows: int, sizes: Sequence[int]) -> bool:
        """Returns whether an `Experience` is well formed. One that is not is refused unread.

        Args:
            games: The games that it claims to hold.
            rows: The rows that it claims to hold.
            sizes: The size of each of its parts, in bytes.
        """
        return max(games, rows) <= sum(sizes)

    def check_resume(self, saved: Self) -> None:
        """Raises `BadInput` for a change from the last start's config that `FIXED` cannot name."""

    def reads_weights_of(self, origin: "RunConfig") -> bool:
        """Returns whether `--from` may name that run's algorithm. `check_origin` comes next."""
        return origin.algorithm == self.algorithm

    def clone(self, source: str) -> ClonedWeights:
        """Imitates the logged decisions that `--from` names: a file, or else `minari:NAME`."""
        raise BadInput(
            f"--from: {source} is no run, and {self.algorithm} cannot clone logged decisions."
        )

    def check_origin(self, origin: Self) -> None:
        """Raises `BadInput` if `--from` cannot start this run from one with the config `origin`.

        An algorithm whose learner has `WarmStarts` overrides this, to accept the runs that fit.
        """
        raise BadInput(f"--from: {self.algorithm} cannot start from another run.")

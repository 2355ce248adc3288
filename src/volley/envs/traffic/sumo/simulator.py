"""Makes a `VectorEnv` of SUMO. It has one env, since libsumo runs one simulation a process."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from volley.envs.catalog import EnvConfig
from volley.envs.scene import Scene
from volley.envs.traffic.settings import TICK_SECONDS, SumoSettings
from volley.envs.traffic.simulator import TrafficVectorEnv
from volley.envs.traffic.sumo.configuration import PrivateConfiguration
from volley.envs.traffic.sumo.episode import Episode
from volley.envs.traffic.sumo.picture import Picture
from volley.envs.traffic.sumo.roads import Roads
from volley.errors import BadInput
from volley.plugin import Array

MERGE_CONFIG = Path(__file__).parent / "merge" / "merge.sumocfg"
# These take the place of a configuration's own.
_OPTIONS = {
    "step-length": TICK_SECONDS,
    "random": "false",
    "time-to-teleport": -1,
    "time-to-teleport.highways": 0,
    "time-to-teleport.disconnected": -1,
    "time-to-teleport.bidi": -1,
    "intermodal-collision.action": "warn",
    "collision.action": "warn",
    "collision.mingap-factor": 0,
    "collision.check-junctions": "true",
    "verbose": "false",
    "no-warnings": "true",
    "no-step-log": "true",
    "duration-log.statistics": "false",
}


def libsumo() -> Any:
    """Imports libsumo, which is an extra, or says how to install what is missing."""
    try:
        import libsumo
    except ModuleNotFoundError:
        raise BadInput(
            "SUMO is not installed. In Volley's checkout, run: .venv/bin/pip install -e '.[sumo]'"
        ) from None
    except ImportError as error:  # its wheel links OpenGL and X11, which a server may lack
        raise BadInput(
            f"SUMO cannot be loaded: {error}. On Debian or Ubuntu, it needs: "
            "sudo apt install libgl1 libxext6 libxrender1"
        ) from None
    return libsumo


def sumo_options(config: Path, seed: int, scale: float = 1) -> list[str]:
    """Returns SUMO's command-line options for one episode. `scale` multiplies the demand."""
    options = {"configuration-file": config, "seed": seed % (1 << 31), "scale": scale} | _OPTIONS
    return [f"--{name}={value}" for name, value in options.items()]


def _find_config(config: str, folder: str) -> Path:
    """Looks for a `.sumocfg` in `folder`, and then in the working directory."""
    # Path.expanduser would raise for an unknown user.
    given = os.path.expanduser(config or MERGE_CONFIG)  # noqa: PTH111
    paths = dict.fromkeys(Path(start, given).absolute() for start in (folder, ""))
    if not (found := next(filter(os.path.isfile, paths), None)):
        raise BadInput(f"env.arguments.config: there is no file {' or '.join(map(str, paths))}.")
    return found


class SumoVectorEnv(TrafficVectorEnv):
    """Lets SUMO move the traffic, while `CoSimulation` in C++ observes and rewards."""

    NATIVE_CLASS = "CoSimulation"
    settings: SumoSettings
    _next_seed: int | None = None

    def __init__(self, env: EnvConfig, seed: int) -> None:
        super().__init__(SumoSettings, env, 1, seed)
        self._sumo, self._seeds = libsumo(), np.random.default_rng(seed)
        self._config = _find_config(self.settings.config, env.folder)
        if self._sumo.simulation.isLoaded():
            raise BadInput(
                "libsumo holds one simulation in each process, and this one has it in use. "
                "Close the other env first, or for training set fleet.groups = 1."
            )
        self._open = True
        with self._sumo_errors():
            self._copy = PrivateConfiguration(self._sumo, self._config)
        self.reset([seed])

    def reset(self, seeds: Sequence[int]) -> None:
        super().reset(seeds)
        options = sumo_options(self._copy.path, seeds[0], self._copy.scale * self.settings.scale)
        self._copy.clear_outputs()
        with self._sumo_errors():
            if self._sumo.simulation.isLoaded():
                self._sumo.load(options)
            else:
                self._sumo.start(["sumo", *options])
            self._repeat = self.settings.action_repeat
            self._episode = Episode(self._sumo, self.batch, self.settings, seeds[0], self._roads)
            self.timestep.ended[0] = self._episode.report()

    def set_next_seed(self, index: int, seed: int) -> None:
        self._next_seed = seed

    def step(self, actions: Array) -> None:
        if self.timestep.ended[0]:
            seed, self._next_seed = self._next_seed, None
            self.reset([int(self._seeds.integers(1 << 62)) if seed is None else seed])
            return
        super().step(actions)
        with self._sumo_errors():
            self._episode.step()
            self.timestep.ended[0] = self._episode.report() or self.batch.time_up()

    def scene(self, index: int) -> Scene:
        return self._picture.scene(self.batch.vehicles(index), self._repeat * TICK_SECONDS)

    def close(self) -> None:
        if self._open and self._sumo.simulation.isLoaded():
            self._sumo.close()
        self._open = False

    @cached_property
    def _roads(self) -> Roads:
        return Roads(self._sumo)

    @cached_property
    def _picture(self) -> Picture:
        return Picture(self._roads)

    @contextmanager
    def _sumo_errors(self) -> Iterator[None]:
        """Closes SUMO if it fails, and raises `BadInput`.

        SUMO reads routes as it goes, so an error in them can show at any step.
        """
        try:
            yield
        except (self._sumo.TraCIException, self._sumo.FatalTraCIError) as error:
            self.close()
            cause = str(error).strip().replace("Process Error", "see the error that it printed.")
            raise BadInput(f"SUMO cannot run {self._config}: {cause}") from None
        except BadInput:
            self.close()
            raise

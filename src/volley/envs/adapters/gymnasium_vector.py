"""Trains on the vectorised implementation that a Gymnasium env has registered, if it has one."""

from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from volley.envs.adapters.factory import closed_on_error
from volley.envs.adapters.python_envs import PythonVectorEnv
from volley.envs.adapters.recorder import Recorder
from volley.envs.catalog import EnvConfig
from volley.envs.space_codec import SpaceCodec
from volley.envs.spec import EnvSpec
from volley.envs.vector import ACTING, TERMINATED, TRUNCATED, Arguments, VectorEnv
from volley.plugin import Array
from volley.plugin.factory import user_errors


class GymnasiumVectorEnv(VectorEnv):
    """Steps a Gymnasium vector env whose autoreset mode is `NEXT_STEP`.

    That mode is Volley's own: an env shows its final observation, and resets in the next step.
    """

    def __init__(self, env: EnvConfig, vector: Any, spec: EnvSpec, seed: int) -> None:
        self._name, self._vector, self.spec = env.name, vector, spec
        self._arguments, self._codec = env.arguments, SpaceCodec(spec, 0)
        self._recorder = Recorder(env, spec, spec.agents, [], vector.num_envs)
        self.timestep = self._recorder.timestep
        with closed_on_error(lambda: vector):
            self.reset([seed % (1 << 31)])

    def reset(self, seeds: Sequence[int]) -> None:
        """Resets all the envs from the first seed, since they share one generator."""
        with user_errors(self._name, lambda: "in its vector env's reset()"):
            self._record(self._vector.reset(seed=int(seeds[0]))[0], 0, False, False)

    def step(self, actions: Array) -> None:
        space = self._vector.action_space
        numbers = self._codec.action_numbers(actions[:, 0]).astype(space.dtype)
        with user_errors(self._name, lambda: "in its vector env's step()"):
            self._record(*self._vector.step(numbers.reshape(space.shape))[:4])

    def set_arguments(self, arguments: Arguments) -> None:
        if any(self._arguments.get(name) != value for name, value in arguments.items()):
            raise NotImplementedError("A vector env keeps the arguments that it was made with.")

    def close(self) -> None:
        with user_errors(self._name, lambda: "in close()"):
            self._vector.close()

    def _record(self, observations: Any, rewards: Any, terminated: Any, truncated: Any) -> None:
        timestep = self.timestep
        timestep.observations[:, 0] = np.reshape(observations, (len(timestep.ended), -1))
        timestep.rewards[:, 0, 0], timestep.ended[:] = rewards, terminated | truncated
        ongoing = np.where(truncated, TRUNCATED, ACTING)
        timestep.status[:, 0] = np.where(terminated, TERMINATED, ongoing)
        self._recorder.check_finite()


def make_registered_vector(env: EnvConfig, count: int, seed: int) -> GymnasiumVectorEnv | None:
    """Returns the env's own vector env, or None unless it can stand in for single envs."""
    if env.name != "gymnasium:make" or env.wrappers:
        return None
    with closing(PythonVectorEnv(env, 1, seed)) as single:
        spec, layout = single.spec, single.spec.forms[0]
        usable = single.plain and not (spec.figures or layout.offsets)
    if not usable or isinstance(layout.action, list):
        return None
    arguments: dict[str, Any] = dict(env.arguments)
    # It raises if there is no such env, or if that lacks one of the arguments or wrappers.
    with suppress(Exception):
        vector = gymnasium.make_vec(
            num_envs=count, vectorization_mode="vector_entry_point", **arguments
        )
        space = vector.single_observation_space
        if (
            vector.metadata.get("autoreset_mode") == AutoresetMode.NEXT_STEP
            and isinstance(space, gymnasium.spaces.Box)
            and [list(space.shape)] == [part.shape for part in layout.observation]
        ):
            return GymnasiumVectorEnv(env, vector, spec, seed)
        vector.close()
    return None

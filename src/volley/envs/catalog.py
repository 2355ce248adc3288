"""Finds an env by its name, and makes a `VectorEnv` of it.

Each env belongs to a module of this package, which is imported only when it is needed. That module
must have `make`. The other names are optional hooks, which the algorithms look up with `getattr`.

- `make(env, count, seed)` returns a `VectorEnv` of at most `count` envs. It raises `BadInput` for
  arguments that it cannot take.
- `make_for_training(env, count, seed)` may return a faster one, which need not support `reset` with
  a seed for each env, `set_arguments` or rendering.
- `benchmark(env, policy, seeds, results)` returns an `Evaluation` that `volley eval` adds to its
  own. `results` are the `Episodes` that the `BatchPolicy` got from those seeds.
- `study(env, load)` returns a `Study`, for `volley study`. `load(run)` gives an env and a policy.
- `expert(env)` returns a `BatchPolicy` for `imitation.steps`, or None. It gives the first columns
  of the actions, which must be continuous and run from -1 to 1.
- `message_columns(spec)` returns the `range` of an action that is a learned message.
- `export_notes(env)` returns the sentences that an exported policy should come with.
- `identify(spec, agent, observation)` returns the agent's slot and the index of its type, or None
  if there is no such agent. It is for envs in which an agent's name does not give its type.
- `select(spec, observation)` returns the part of an observation that a loaded policy takes.
- `rendering(env)` returns the config under which the env can be rendered.
- `EQUIPMENT` lists the arguments that a policy keeps when it is evaluated in another env.
"""

import json
import re
from importlib import import_module
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, PrivateAttr, field_validator

from volley.envs.spec import EnvSpec
from volley.envs.vector import Arguments, VectorEnv
from volley.errors import BadInput
from volley.plugin import ConfigSection

_BUILT_IN = {
    "moving-exit": "maze",
    "simple_spread": "particles",
    "simple_adversary": "particles",
    "merge": "traffic",
    "platoon": "traffic",
    "junction": "traffic",
    "sumo": "traffic",
}

MESSAGE_SETTINGS = "message_bytes", "message_delay", "message_loss"


class WrapperConfig(ConfigSection):
    """Names a wrapper as `module:name`, which is called with the env and these arguments."""

    name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)


class EnvConfig(ConfigSection):
    """Names an env and gives its arguments. This is the `[env]` section of a run's settings.

    Attributes:
        name: The name of a built-in env, or `module:factory` for a user's.
        arguments: The env's keyword arguments.
        wrappers: What a user's env is wrapped in, innermost first.
        teams: The names of the agents in each team of a user's env.
        isolation: Whether each copy of a user's env gets a process of its own. With `auto`, it
            does if copies in one process are found to disturb each other.
        message_bytes: The size of the learned message that each agent of a user's env sends with
            each action.
        message_delay: The steps that a message takes, beyond the one in which it is sent.
        message_loss: The chance that a receiver misses a message.
        folder: Where its files are looked for first, which is beside the run's TOML file.
    """

    name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    wrappers: list[WrapperConfig] = Field(default_factory=list)
    teams: list[list[str]] = Field(default_factory=list)
    isolation: Literal["auto", "process", "none"] = "auto"
    message_bytes: int = Field(default=0, ge=0, le=64)
    message_delay: int = Field(default=0, ge=0, le=1000)
    message_loss: float = Field(default=0.0, ge=0, le=1)
    folder: str = ""
    _run_spec: EnvSpec | None = PrivateAttr(default=None)

    @field_validator("wrappers", mode="before")
    @classmethod
    def _expand_names(cls, wrappers: Any) -> Any:
        if not isinstance(wrappers, list):
            return wrappers
        return [{"name": each} if isinstance(each, str) else each for each in wrappers]

    @property
    def run_spec(self) -> EnvSpec | None:
        """Returns the spec of the run that this env is made for, unless the run is new."""
        return self._run_spec

    def for_run(self, spec: EnvSpec | None) -> Self:
        """Returns a copy whose envs keep the offsets, masks and state that a run started with."""
        env = self.model_copy()
        env._run_spec = spec if spec and spec.kinds else None
        return env

    @property
    def has_files(self) -> bool:
        """Returns whether the env reads a module or a SUMO network from `folder`."""
        return ":" in self.name or self.name == "sumo"

    def user_code(self) -> list[str]:
        """Describes the call that makes the env, unless it is built in."""
        if ":" not in self.name:
            return []
        calls = []
        for each in (WrapperConfig(name=self.name, arguments=self.arguments), *self.wrappers):
            given = f" with the arguments {json.dumps(each.arguments)}" if each.arguments else ""
            calls.append(f"call {each.name!r}{given}, looking first in {self.folder or '.'!r}")
        return calls

    def with_arguments(self, arguments: Arguments) -> Self:
        """Returns a copy with these arguments replaced, and the others as they were."""
        return self.model_copy(update={"arguments": {**self.arguments, **arguments}})


def env_module(env: EnvConfig) -> Any:
    """Returns the module that makes the env and holds its hooks."""
    module = "adapters" if ":" in env.name else _BUILT_IN.get(env.name)
    if module is None and re.search(r"-v\d+$", env.name):
        raise BadInput(
            f"env.name: {env.name!r} looks like a Gymnasium id. "
            f'Give name = "gymnasium:make" and arguments = {{ id = "{env.name}" }}.'
        )
    if module is None:
        raise BadInput(
            f"env.name: there is no {env.name!r}. "
            f"Choose from {', '.join(_BUILT_IN)}, or name your own as module:factory."
        )
    for name in ("wrappers", "teams", *MESSAGE_SETTINGS):
        if module != "adapters" and getattr(env, name):
            has_radio = module == "traffic" and name in MESSAGE_SETTINGS
            advice = " Its radio takes message_bytes, delay_ms and loss in env.arguments."
            raise BadInput(
                f"env.{name} is for an env in Python, and {env.name} is built in."
                + advice * has_radio
            )
    return import_module(f"volley.envs.{module}")


def make(env: EnvConfig, count: int, seed: int) -> VectorEnv:
    """Returns a vector of at most `count` envs, each at the start of an episode."""
    envs: VectorEnv = env_module(env).make(env, count, seed)
    return envs


def make_for_training(env: EnvConfig, count: int, seed: int) -> VectorEnv:
    """Returns the fastest vector for a caller that only steps it and closes it."""
    envs: VectorEnv = getattr(env_module(env), "make_for_training", make)(env, count, seed)
    return envs

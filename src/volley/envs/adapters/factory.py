"""Calls the factory of a user's env, and then its wrappers."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from volley.envs.catalog import EnvConfig
from volley.errors import BadInput
from volley.plugin.factory import Factory


def call_factory(env: EnvConfig) -> Any:
    """Returns a new env from the user's factory, inside its wrappers."""
    made = _factory(env).call(arguments=env.arguments, given_in="env.arguments")
    with closed_on_error(lambda: made):
        for wrapper in env.wrappers:
            factory = Factory(wrapper.name, env.folder, setting="env.wrappers", makes="wrapper")
            given_in = "the env and its arguments in env.wrappers"
            if (
                wrapped := factory.call(made, arguments=wrapper.arguments, given_in=given_in)
            ) is None:
                raise BadInput(f"env.wrappers: {wrapper.name} must return the wrapped env.")
            made = wrapped
    return made


@contextmanager
def closed_on_error(env: Callable[[], Any]) -> Iterator[None]:
    """Closes what `env` returns if the block raises, and keeps the block's error as the cause."""
    try:
        yield
    except BaseException:
        with suppress(Exception):
            env().close()
        raise


def rendering(env: EnvConfig) -> EnvConfig:
    """Returns the config with `render_mode = "rgb_array"`, if the factory takes that argument."""
    parameters = inspect.signature(_factory(env).find()).parameters.values()
    takes = any(p.name == "render_mode" or p.kind is p.VAR_KEYWORD for p in parameters)
    return env.with_arguments({"render_mode": "rgb_array"} if takes else {})


def _factory(env: EnvConfig) -> Factory:
    return Factory(env.name, env.folder, setting="env.name", makes="env")

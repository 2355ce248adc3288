"""Finds out whether copies of an env in one process disturb each other.

They do if they share a simulator, as all users of libsumo do, or other state in a module.
"""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from volley.envs.adapters.python_envs import PythonVectorEnv, first_allowed_actions, seed_globals
from volley.envs.catalog import EnvConfig
from volley.errors import BadInput

log = logging.getLogger(__name__)

_MAX_STEPS, _MIN_STEPS, _SECONDS = 48, 3, 0.2  # A slow env is compared over fewer steps.
_VERDICTS: dict[str, bool] = {}


def copies_interfere(env: EnvConfig) -> bool:
    """Plays from one seed alone and then beside a second copy, and returns whether that differs.

    A process tests an env only once, so the test never runs beside copies that it could disturb.
    An env that does not repeat even when it is alone cannot be judged, and passes.
    """
    if (key := env.model_dump_json()) not in _VERDICTS:
        with ExitStack() as stack:
            # A breakpoint in the env is meant for the episodes that count.
            stack.callback(setattr, sys, "breakpointhook", sys.breakpointhook)
            sys.breakpointhook = lambda *_, **__: None
            _VERDICTS[key] = _test(env, stack)
        if _VERDICTS[key]:
            log.info("Copies of %s disturb each other, so each gets its own process.", env.name)
    return _VERDICTS[key]


def _test(env: EnvConfig, stack: ExitStack) -> bool:
    def make() -> PythonVectorEnv:
        stack.callback(_close, envs := PythonVectorEnv(env, 1, 0))
        return envs

    first = make()
    try:
        alone = _play(first, _MAX_STEPS, time.monotonic() + _SECONDS)
        if _play(first, len(alone)) != alone:
            return False
    except BadInput:
        return False  # The env fails by itself, and will say so when it is used.
    try:
        second = make()

        def disturb(step: int) -> None:
            if step:
                second.step(first_allowed_actions(second))
            else:
                second.reset([1])

        return _play(first, len(alone), disturb=disturb) != alone
    except BadInput:
        return True


def _play(
    envs: PythonVectorEnv,
    steps: int,
    deadline: float = float("inf"),
    disturb: Callable[[int], None] = lambda step: None,
) -> list[bytes]:
    """Returns the observations, rewards and statuses of each step, as bytes."""
    envs.timestep.observations[:] = 0
    envs.reset([0])
    timestep, seen = envs.timestep, []
    for step in range(steps):
        disturb(step)
        seed_globals(step)  # Drawing from the global generators is not interference.
        envs.step(first_allowed_actions(envs))
        arrays = timestep.observations, timestep.rewards, timestep.status
        seen.append(b"".join(array.tobytes() for array in arrays))
        if len(seen) >= _MIN_STEPS and time.monotonic() > deadline:
            break
    return seen


def _close(envs: PythonVectorEnv) -> None:
    with suppress(BadInput):  # The other copy may have closed their simulator already.
        envs.close()

"""Trains the runs of `volley train --seeds`, one after another."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace

from volley.config.recipe import Recipe
from volley.errors import Halt
from volley.plugin import RunConfig
from volley.runners.session import Session
from volley.runtime.clock import awake_clock
from volley.runtime.shutdown import StopRequest
from volley.store.run import RunFolder
from volley.telemetry.status import Status, last_status
from volley.wire.addresses import is_local

_REMAINDER_SECONDS = 60.0  # A seed with less than this left may well end before its next game.


def seconds_per_seed(config: RunConfig, minutes: float | None, steps: int | None) -> float:
    """Returns a seed's training time over all its starts. With neither limit, it is the horizon."""
    return 60 * (minutes or (math.inf if steps else config.horizon_minutes))


def train_seeds(
    recipe: Recipe,
    folders: dict[int, RunFolder],
    minutes: float | None,
    steps: int | None,
    origin: str | None,
    session: Session,
) -> Iterator[Status]:
    """Trains each seed in turn, and yields its final status.

    A seed trains until it has had either `minutes` or `steps` over all its starts.
    """
    stop, listen = StopRequest(), session.listen
    if listen and not is_local(listen.endpoint):  # Every seed uses the same key.
        key_file = listen.key_file or next(iter(folders.values())).path.parent / "fleet.key"
        session = replace(session, listen=replace(listen, key_file=key_file))
    for seed, folder in folders.items():
        if stop:
            return
        seeded = recipe.with_flags({"seed": seed})
        trained = last_status(folder).seconds
        extra_minutes = max(0, (minutes or 0) - trained / 60)
        opened = session.open(seeded, folder.path, extra_minutes, steps, origin)
        target_seconds = seconds_per_seed(opened.config, minutes, opened.config.step_budget)
        if (left := target_seconds - trained) > 0:
            deadline = awake_clock()() + left if left < math.inf else None
            may_idle = trained > left < _REMAINDER_SECONDS
            final = session.train(opened, stop, deadline, target_seconds, may_idle=may_idle)
        else:
            final = session.report_done(opened, f"{target_seconds / 60:g} minutes")
        os.close(opened.lock)
        if final.run != str(folder) and seed != list(folders)[-1]:
            raise Halt(
                f"{folder} was moved to {final.run}, so the other seeds were not started. "
                "Give the same command again, with --run and the folder that holds the seeds."
            )
        yield final

"""Carries out the Training tab's Pause and Resume buttons."""

from volley.errors import BadInput
from volley.runtime.pause import set_paused
from volley.store.run import RunFolder
from volley.telemetry.launch import unpause
from volley.telemetry.status import read_status


def pause_or_resume(run: RunFolder, *, paused: bool) -> None:
    if not read_status(run).live:
        raise BadInput(f"{run} is not running. `volley resume` starts it again.")
    try:
        if paused:
            set_paused(run, True)
        else:
            unpause(run)
    except OSError as error:
        raise BadInput(f"{run} cannot be changed from here: {error.strerror}.") from None

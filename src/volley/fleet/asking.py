"""How a command changes a run: through its learner, which it runs itself if the run is stopped."""

import math
import os
import time

from volley.errors import BadInput
from volley.fleet.solo import Solo
from volley.store.requests import Requests
from volley.store.run import RunFolder

_POLL_SECONDS = 0.1


def ask(run: RunFolder, request: bytes, *, seconds: float = math.inf) -> bytes | None:
    """What `Learner.answer` gives. None if a live learner needs longer; it will still do it."""
    requests, give_up_at = Requests(run), time.monotonic() + seconds
    try:
        name = requests.leave(request)
    except OSError as error:
        raise BadInput(f"{run} cannot be changed: {error.strerror}.") from None
    try:
        while (answer := requests.collect(name)) is None and time.monotonic() < give_up_at:
            try:
                lock = run.lock()
            except BadInput:  # it has a learner
                time.sleep(_POLL_SECONDS)
                continue
            try:
                return _answer_alone(run, requests, name)
            finally:
                os.close(lock)
        return answer
    except BaseException:
        requests.withdraw(name)
        raise


def _answer_alone(run: RunFolder, requests: Requests, name: str) -> bytes:
    config = run.config()
    resting = config.fleet.model_copy(update={"training": False})
    solo = Solo(run, config.model_copy(update={"fleet": resting}))
    while (answer := requests.collect(name)) is None:
        solo.turn()
    solo.finish()
    return answer

"""Starts the learner, either under a runner that has opened the run or on its own."""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from volley.runtime.listen_address import ListenAddress
from volley.runtime.process import Process
from volley.runtime.service_spec import ServiceContext
from volley.store.live_folder import LiveFolder
from volley.store.logs import log_warnings_to
from volley.store.run import RunFolder
from volley.telemetry.events import recording_failure
from volley.telemetry.launch import Launch
from volley.telemetry.metrics_server import MetricsServer
from volley.telemetry.prometheus import learner_metrics
from volley.telemetry.status import last_status
from volley.telemetry.work_done import WorkDone
from volley.training.open_run import OpenRun
from volley.wire.addresses import is_private, parse_endpoint
from volley.wire.channel import Channel
from volley.wire.keys import Key

from .service import LearnerService

log = logging.getLogger(__name__)


def run_supervised(service: ServiceContext, path: Path, also_bind: str | None) -> None:
    """Serves a run whose lock it shares with its runner. Other machines join at `also_bind`."""
    folder = LiveFolder.open(RunFolder(path))
    log_warnings_to(folder)
    with folder.explaining_errors(), closing(Channel.server("")) as channel:
        channel.listen(parse_endpoint(service.learner_address), None)
        if also_bind and service.key_file:
            channel.listen(also_bind, Key.read(service.key_file))
        LearnerService(folder, channel, service).run(None)


def run_standalone(
    service: ServiceContext, open_run: Callable[[], OpenRun], deadline: float | None
) -> None:
    """Creates or resumes a run, once its addresses are known to work, and serves whoever joins."""
    address = service.learner_address
    listen = ListenAddress.checked(address, service.key_file)
    server = MetricsServer(service.metrics_address)
    log.info("metrics are at %s", server.url)
    opened = open_run()
    folder, listen = LiveFolder.open(opened.folder), listen.with_key(opened.folder)
    if listen.key_file:
        log.info("services must be given --key with a copy of %s", listen.key_file)
    with (
        recording_failure(folder),
        folder.explaining_errors(),
        closing(Channel.server("")) as channel,
    ):
        channel.listen(listen.endpoint, None if is_private(listen.endpoint) else listen.key)
        server.source = lambda: learner_metrics(last_status(folder), refused=channel.refused)
        owner = Process.of("learner")
        Launch(address=address, metrics=server.url, owner=owner, deadline=deadline).save(folder)
        log.info("%s. Listening on %s", ". ".join(opened.notes), address)
        log_warnings_to(folder)
        before = WorkDone.read(folder)
        LearnerService(folder, channel, service).run(deadline)
        before.require_more(folder, interrupted=bool(service.stop))

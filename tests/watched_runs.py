"""Gives run folders the histories and states that the Training tab is tested on."""

import json
import zlib

from volley.runtime.process import Process
from volley.telemetry.launch import Launch
from volley.telemetry.status import Status


def write_metrics(run, lines):
    """Writes the lines as a release before restarts were counted did, with a torn one last."""
    with (run / "metrics.jsonl").open("w") as file:
        for line in lines:
            print(json.dumps(line | {"crc32": zlib.crc32(json.dumps(line).encode())}), file=file)
        file.write('{"games": 99, "torn')


def write_status(run, **fields):
    (run / "status.json.new").write_text(Status(**fields).model_dump_json())
    (run / "status.json.new").replace(run / "status.json")


def pretend_live(run, **fields):
    """Makes this process the run's learner."""
    learner = Process.of("learner")
    Launch(owner=learner).save(run)
    write_status(run, services=[learner], **fields)


def rating(elo, version, half_width=30):
    ends = {"elo_low": elo - half_width, "elo_high": elo + half_width}
    return {"elo": elo, **ends, "rated_version": version}

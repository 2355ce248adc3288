"""Trains `amazons8` with this checkout and with another installed release, in alternating turns.

python benchmarks/release.py OTHER/.venv/bin/volley [--turns 3] [--seconds 30]

Each turn is a new run with training on and no rating games. It is measured after a warm-up, from
the run's own counters and its learner's CPU time. `VOLLEY_KERNELS=avx2` holds ours to AVX2.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from volley import engine

_WARM_UP_STEPS = 300
_BATCH_SIZE = 128


class Rates(NamedTuple):
    """Holds the fleet's simulations a second, and the learner's samples per CPU-second."""

    simulations: float
    samples: float


def next_status(run: Path) -> dict[str, float]:
    """Waits until the run's status is written again, so that it is fresh, and returns it."""
    path = run / "status.json"
    before = path.read_text() if path.exists() else ""
    while not path.exists() or (text := path.read_text()) == before:
        time.sleep(0.01)
    status: dict[str, float] = json.loads(text)
    return status


def measure(volley: Path, seconds: float) -> Rates:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        command: list[str | Path] = [
            volley,
            "train",
            "amazons8",
            "--run",
            run,
            "--device",
            "cpu",
            "--minutes",
            "30",
        ]
        command += ["--set", "rating.share=0", "--set", f"train.batch_size={_BATCH_SIZE}"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            while next_status(run)["train_steps"] < _WARM_UP_STEPS:
                continue
            [learner] = [child for child in process.children() if "learner" in child.cmdline()]

            def sample() -> tuple[dict[str, float], float]:
                return next_status(run), sum(learner.cpu_times()[:2])

            first, cpu_before = sample()
            time.sleep(seconds)
            last, cpu_after = sample()
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
    simulations, steps, elapsed = (
        last[k] - first[k] for k in ("simulations", "train_steps", "seconds")
    )
    return Rates(simulations / elapsed, steps * _BATCH_SIZE / (cpu_after - cpu_before))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=30)
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

    print(f"This checkout's kernels are {engine.kernels_name()}.")
    programs, turns = (Path(sys.executable).with_name("volley"), args.other), []
    for _ in range(args.turns):
        turns.append(turn := [measure(program, args.seconds) for program in programs])
        print(
            "this: {:,.0f} and {:,.0f}; other: {:,.0f} and {:,.0f}".format(*turn[0], *turn[1]),
            flush=True,
        )
    for index, name in enumerate(("Simulations a second", "Samples per CPU-second")):
        ratios = [this[index] / other[index] for this, other in turns]
        print(f"{name}: {median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f}).")


if __name__ == "__main__":
    main()

"""Checks Volley on this machine's GPU, for `make test-gpu`, and writes a short report."""

import argparse
import gc
import logging
import os
import platform
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from harness import PATIENCE, Launched, config_of
from sample_games import self_play
from simulated_cuda import simulated_cuda
from volley import __version__
from volley.algorithms.alphazero.learner import AlphaZeroLearner
from volley.algorithms.alphazero.model import PolicyValueModel, make_net
from volley.config.device_probe import find_device
from volley.errors import BadInput
from volley.inference.backends.cuda import CudaBackend
from volley.inference.batch_splitter import BatchSplitter
from volley.plugin.torch_state import to_arrays
from volley.telemetry.status import last_status

TESTS = Path(__file__).parent
SMALL = {"net.blocks": 2, "net.channels": 16, "train.batch_size": 16, "fleet.batch_rows": 32}
RUNS = {
    "AlphaZero": ("amazons6", {}),
    "MAPPO": ("spread", {}),
    "continual": ("moving-exit", {}),
    "PSRO": ("psro-adversary", {"oracle": "ppo"}),
}
_NOTABLE = ("dropped", "does not work", "per second:", "training step is", "out of memory")


def some_weights(config, seed):
    """Returns weights in which, as in trained ones, no layer is zero."""
    torch.manual_seed(seed)
    arrays = to_arrays(make_net(config))
    return {k: v + 0.01 * torch.randn(v.shape).numpy() for k, v in arrays.items()}


def errors_against_cpu(model, weights, evaluate, count):
    """Returns the RMS error of each output column, as a share of its tolerance."""
    rows = model.examples(count)
    expected = model.module(weights)(torch.from_numpy(rows)).numpy()
    return np.sqrt(np.square(evaluate(rows) - expected).mean(axis=0)) / model.tolerance


def fed_learner(config):
    learner, games = AlphaZeroLearner(config), self_play(config, 16)
    for total in range(1, 2 + 8 * config.train.batch_size // games.rows):
        learner.add_experience(games, total * games.rows)
    return learner


def check_outputs(config):
    model, batch_rows = PolicyValueModel(config), config.fleet.batch_rows
    backend = CudaBackend(model, streams=2, batch_rows=batch_rows)
    versions = [(w, backend.load(w)) for w in (some_weights(config, seed) for seed in range(2))]
    worst = max(
        errors_against_cpu(model, weights, evaluate, count).max()
        for count in (1, 33, batch_rows + 1)
        for weights, evaluate in versions
    )
    assert worst <= 1, f"{backend.name} has an error of {worst:.1f} times the tolerance"
    return f"{backend.name} is within {worst:.0%} of the tolerance"


def check_training_step(config):
    learners = [fed_learner(config.model_copy(update={"device": d})) for d in ("cpu", "cuda")]
    on_cpu, on_gpu = (learner.train_step(0)["total"] for learner in learners)
    assert abs(on_gpu - on_cpu) < 0.01 * on_cpu, f"the loss is {on_gpu}, and {on_cpu} on the CPU"
    return f"the first loss is {on_gpu:.4f}, and {on_cpu:.4f} on the CPU"


def check_swaps(config, swaps=100):
    model = PolicyValueModel(config)
    backend, allocated = CudaBackend(model, streams=2, batch_rows=32), []
    for seed in range(swaps):
        evaluate = backend.load(some_weights(config, seed))
        evaluate(model.examples(8))
        allocated.append(torch.cuda.memory_allocated())
    # The allocator's rounding may vary, but by far less than a version's weights in 16 bits.
    growth, weights = max(allocated[2:]) - allocated[2], some_weights(config, 0).values()
    assert growth < sum(array.size for array in weights), f"memory grew by {growth:,} bytes"
    return f"{allocated[-1] / 2**20:.1f} MB stay allocated over {swaps} swaps"


def check_growth(config):
    """Frees a small net's graphs while a larger net's are in use, as when a run grows."""
    model = PolicyValueModel(config)
    backend = CudaBackend(model, streams=1, batch_rows=32)
    larger = config.with_net(config.net.at_least(0, config.net.channels + 16))
    small, large = backend.load(some_weights(config, 0)), backend.load(w := some_weights(larger, 1))
    del small
    gc.collect()
    torch.cuda.empty_cache()
    worst = errors_against_cpu(model, w, large, 32).max()
    assert worst <= 1, f"the grown net has an error of {worst:.1f} times the tolerance"
    return f"the grown net is within {worst:.0%} of the tolerance"


def check_out_of_memory(config, rows):
    """Leaves too little memory for a batch of so many rows, first to infer and then to train."""
    config = config.model_copy(
        update={"train": config.train.model_copy(update={"batch_size": rows})}
    )
    layer = 4 * rows * config.shape.squares * config.net.channels
    model, weights, learner = PolicyValueModel(config), some_weights(config, 0), fed_learner(config)
    with _free_memory(3 * layer), _logged() as lines:
        evaluate = CudaBackend(model, streams=1, batch_rows=rows).load(weights)
        errors = errors_against_cpu(
            model, weights, partial(BatchSplitter().evaluate, evaluate), rows
        )
    assert errors.max() <= 1, "the outputs are wrong"
    assert any("out of memory" in line for line in lines), "inference never ran out of memory"
    del evaluate
    with _free_memory(4 * layer), _logged() as lines:
        losses = [learner.train_step(0) for _ in range(2)]
    assert np.isfinite(losses[-1]["total"]), "the loss is not finite"
    assert any("out of memory" in line for line in lines), "training never ran out of memory"
    return "inference and training went on in smaller batches"


def check_run(preset, settings, seconds, env):
    """Trains a fleet for so many seconds, and at least until it has taken a step."""
    with TemporaryDirectory() as folder:
        flags = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        run = Path(folder, "run")
        line = "train", preset, "--device", "cuda", "--run", run, *flags
        fleet = Launched(line, run, Path(folder, "output.txt"), env)
        deadline = time.monotonic() + seconds + PATIENCE
        try:
            while time.monotonic() < deadline and fleet.process.poll() is None:
                if (status := last_status(fleet.run)).train_steps and status.seconds >= seconds:
                    break
                time.sleep(0.5)
        finally:
            fleet.process.terminate()
            fleet.exit_code()
        logs = [line for path in run.glob("logs/*.log") for line in path.read_text().splitlines()]
        end, output = last_status(fleet.run), fleet.log.read_text()[-600:]
    assert end.train_steps, f"it took no training step. Its output ends:\n{output}"
    assert not (crashes := [line for line in logs if "ended with code" in line]), crashes[0]
    assert np.isfinite(list(end.losses.values())).all(), f"its losses are {end.losses}"
    assert status.backend.startswith("cuda"), f"its back end is {status.backend!r}"
    rate = end.evaluations / max(1, end.worker_seconds)
    summary = f"{end.train_steps} steps, {rate:,.0f} evaluations a second on {status.backend}"
    return "\n".join([summary, *_notable(logs)])


@contextmanager
def _free_memory(size):
    gc.collect()
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(
        min(1.0, (torch.cuda.memory_reserved() + size) / total)
    )
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@contextmanager
def _logged():
    """Gives a list, which has Volley's log lines once the block has ended."""
    lines, handler, logger = [], BufferingHandler(1 << 20), logging.getLogger("volley")
    logger.addHandler(handler)
    level = logger.level
    logger.setLevel(logging.INFO)
    try:
        yield lines
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        lines += [record.getMessage() for record in handler.buffer]


def _notable(lines):
    return [*dict.fromkeys(line[:240] for line in lines if any(w in line for w in _NOTABLE))][:8]


def _outcome(name, check):
    """Runs a check, and returns its lines of the report."""
    try:
        text = f"pass  {name}: {check()}"
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        text = f"FAIL  {name}: {error!s:.900} ({Path(where.filename).name}:{where.lineno})"
    return text.replace("\n", "\n        ")


def _describe_card():
    memory = torch.cuda.get_device_properties(0).total_memory / 2**30
    capability = "{}.{}".format(*torch.cuda.get_device_capability())
    try:
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        driver = subprocess.run(query, capture_output=True, text=True).stdout.partition("\n")[0]
    except OSError:
        driver = "unknown"
    return (
        f"{torch.cuda.get_device_name()}, {memory:.0f} GB, capability {capability}, "
        f"driver {driver}\n"
        f"Volley {__version__}, torch {torch.__version__}, CUDA {torch.version.cuda}, "
        f"cuDNN {torch.backends.cudnn.version()}, {platform.platform()}"
    )


def report_lines(seconds, simulated):
    """Yields the report as it is made. The simulated card is slow, so it gets small sizes."""
    small = SMALL if simulated else {}
    config = config_of({"device": "cuda"} | small, "amazons8")
    with simulated_cuda() if simulated else nullcontext():
        yield _describe_card()
        for name, check in {
            "outputs": check_outputs,
            "training step": check_training_step,
            "weight swaps": check_swaps,
            "growth": check_growth,
            "out of memory": partial(check_out_of_memory, rows=512 if simulated else 8192),
        }.items():
            with _logged() as lines:
                text = _outcome(name, partial(check, config))
            yield "\n        ".join([text, *_notable(lines)])
        gc.collect()
        torch.cuda.empty_cache()

    site = {"PYTHONPATH": f"{TESTS / 'gpu/site'}:{TESTS}"} if simulated else {}

    def train(name):
        preset, settings = RUNS[name]
        settings = settings | (small | {"fleet.games": 16} if name == "AlphaZero" else {})
        return _outcome(name, partial(check_run, preset, settings, seconds, os.environ | site))

    yield train("AlphaZero")  # It runs alone, since its speed is the one that tells most.
    with ThreadPoolExecutor(1 if simulated else 2) as pool:
        yield from pool.map(train, [*RUNS][1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of training for each algorithm")
    parser.add_argument("--simulated", action="store_true", help="use the tests' simulated card")
    parser.add_argument("--report", type=Path, default=Path("gpu-report.txt"))
    args = parser.parse_args()
    with args.report.open("w", buffering=1) as report:
        try:
            find_device("cpu" if args.simulated else "cuda")
            lines = report_lines(args.seconds, args.simulated)
        except BadInput as error:
            lines = [f"FAIL  {error}"]
        failed = False
        for line in lines:
            failed |= line.startswith("FAIL")
            print(line, flush=True)
            print(line, file=report)
    print(f"The report is in {args.report}.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""Measures each CPU back end and the learner on one core, for several games and sizes of net.

python benchmarks/kernels.py

A share is of the core's peak rate of fp32 multiply-adds, which a loop built by g++ measures. It
counts those that direct convolution needs, so a method that needs fewer can pass 100%.
"""

import subprocess
import tempfile
from pathlib import Path

import torch
from speed import filled_learner, training_rate

from volley import engine
from volley.algorithms.alphazero.config import MODEL, Config
from volley.algorithms.alphazero.model import PolicyValueModel
from volley.bench.measurement import scratch_run
from volley.config.recipe import read_recipe
from volley.inference.backends import cpu

_NETS = (
    ("amazons8", 2, 32, "light"),
    ("amazons8", 3, 48, "light"),
    ("amazons8", 6, 64, "full"),
    ("amazons10", 2, 32, "light"),
    ("connect4", 2, 32, "light"),
    ("othello", 2, 32, "light"),
    ("gomoku", 2, 32, "light"),
)
_PEAK_PROGRAM = """
#include <cstdio>
#include <ctime>
#include "volley/net/simd.hpp"
using namespace volley::net;
__attribute__((flatten)) int main(int count, char**) {
  Vec sums[12], factor = Vec{} + 0.5f * count;
  unrolled<12>([&](int i) { sums[i] = factor * float(i); });
  for (int turn = 0; turn < 50000000; ++turn) {
    unrolled<12>([&](int i) { sums[i] = sums[i] * factor + factor; });
  }
  unrolled<11>([&](int i) { sums[0] += sums[i + 1]; });
  std::printf("%f %f", 5e7 * 12 * kLanes * CLOCKS_PER_SEC / std::clock(), sums[0][0]);
}
"""


def peak_rate() -> float:
    """Returns the fp32 multiply-adds that this core makes in a second, from registers."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "peak")
        build = ["g++", "-O2", "-march=native", f"-I{engine.SOURCES / 'include'}", "-xc++", "-"]
        subprocess.run([*build, "-o", program], input=_PEAK_PROGRAM, text=True, check=True)
        return max(float(subprocess.check_output(program).split()[0]) for _ in range(3))


def multiply_adds(config: Config) -> int:
    """Counts those of one position's convolutions, by the direct method."""
    net, shape = config.net, config.shape
    matrices = net.blocks * (net.block_matrices - net.global_pooling)
    return shape.squares * net.channels * (9 * shape.planes + matrices * net.channels)


def main() -> None:
    torch.set_num_threads(1)
    peak = peak_rate()
    print(f"The kernels are {engine.kernels_name()}, and the peak is {peak / 1e9:.1f} billion.")
    print("| net |", " | ".join(f"`{name}`" for name in cpu.BACKENDS), "| training |")
    for preset, blocks, channels, block in _NETS:
        settings = {"net.blocks": blocks, "net.channels": channels, "net.block": block}
        recipe = read_recipe(preset, settings | {"device": "cpu", "fleet.learner_threads": 1})
        with scratch_run(recipe) as run:
            config = run.config
        assert isinstance(config, Config)
        model, learner, cells = PolicyValueModel(config), filled_learner(config, 20_000), []
        training = max(training_rate(config, learner, 10) for _ in range(3))
        for build in cpu.BACKENDS.values():
            evaluate = build(model, learner.weights()[MODEL])
            assert evaluate
            rate = max(cpu.rows_per_second(evaluate, model.examples(n), 0.15) for n in (24, 96))
            cells.append(f"{rate:,.0f} ({rate * multiply_adds(config) / peak:.0%})")
        name = f"`{preset}`, {blocks}x{channels}{' full' * (block == 'full')}"
        print(f"| {name} | {' | '.join(cells)} | {training:,.0f} |", flush=True)


if __name__ == "__main__":
    main()

"""The CPU back ends, against fp32 torch."""

import numpy as np
import pytest
import torch

from harness import config_of
from volley.algorithms.alphazero.model import PolicyValueModel
from volley.algorithms.alphazero.net import Net
from volley.inference.backends import cpu
from volley.plugin.torch_state import to_arrays

CONFIG = config_of()
MODEL = PolicyValueModel(CONFIG)
ROWS = MODEL.examples(100)


def some_weights(seed):
    torch.manual_seed(seed)
    return {k: v + 0.03 * torch.randn(v.shape).numpy() for k, v in to_arrays(Net(CONFIG)).items()}


def in_fp32(weights):
    return MODEL.module(weights)(torch.from_numpy(ROWS)).numpy()


@pytest.mark.parametrize("name", cpu.BACKENDS)
def test_every_cpu_back_end_gives_the_nets_outputs(name):
    weights = some_weights(0)
    outputs = cpu.BACKENDS[name](MODEL, weights)(ROWS)
    assert np.abs(outputs - in_fp32(weights)).mean() < 0.05 * np.abs(outputs).mean()


def test_the_fastest_back_end_that_agrees_is_kept_and_checked_again_for_each_version(monkeypatch):
    good, bad = some_weights(0), some_weights(1)
    stuck = in_fp32(good)

    def broken(model, weights):
        raise RuntimeError("no such kernel")

    candidates = {
        "torch": cpu.BACKENDS["torch"],
        "broken": broken,
        "wrong": lambda model, weights: lambda rows: rows[:, :37],
        "stuck": lambda model, weights: lambda rows: stuck[: len(rows)],
    }
    monkeypatch.setattr(cpu, "BACKENDS", candidates)
    backend = cpu.FastestBackend(MODEL)
    backend.load(good)
    assert backend.name == "stuck"
    np.testing.assert_allclose(backend.load(bad)(ROWS), in_fp32(bad), atol=1e-5)
    assert backend.name == "torch"

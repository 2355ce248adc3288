"""Checks the engine's net and its gradients against torch's, and the growth of a net."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from harness import config_of
from volley import engine
from volley.algorithms.alphazero.model import PolicyValueModel
from volley.algorithms.alphazero.net import Net
from volley.errors import BadInput
from volley.plugin.torch_state import to_arrays

NETS = [
    {"game": "toy", "net.channels": 16, "net.block": "full"},
    {"game": "amazons6", "net.global_pooling": False},
    {"game": "amazons8", "net.block": "full", "net.channels": 48},
    {"game": "amazons10"},
    {"game": "connect4"},
    {"game": "othello", "net.channels": 16},
    {"game": "gomoku7", "net.channels": 16},
    {"game": "gomoku13", "net.channels": 16},
    {"game": "small_games:Nim"},
    {"game": "small_games:Strip"},
    {"game": "openspiel:breakthrough(rows=6,columns=5)"},
    {"game": "openspiel:connect_four"},
    {"game": "openspiel:go(board_size=5)"},
]


def trained_looking(config):
    """A new net's blocks are the identity, which would hide their faults."""
    torch.manual_seed(0)
    net = Net(config)
    with torch.no_grad():
        for parameter in net.parameters():
            parameter += 0.04 * torch.randn_like(parameter)
    return net


def each_build(monkeypatch):
    """Yields once with each build of the kernels that this processor can run."""
    for name in engine.usable_kernels():
        monkeypatch.setenv("VOLLEY_KERNELS", name)
        yield name


@pytest.mark.parametrize("settings", NETS, ids=lambda settings: settings["game"])
def test_the_native_net_gives_torchs_outputs(settings, monkeypatch):
    config = config_of(settings)
    model, weights = PolicyValueModel(config), to_arrays(trained_looking(config))
    rows = model.examples(41)
    expected = model.module(weights)(torch.from_numpy(rows)).numpy()
    assert np.abs(expected).max() > 0.1
    for build in each_build(monkeypatch):
        exact, rounded = model.native(weights), model.quantised(weights)
        whole = rounded(rows)
        assert np.linalg.norm(whole - expected) < 0.02 * np.linalg.norm(expected), build
        for count in (1, 2, 7, 41):
            np.testing.assert_allclose(exact(rows[:count]), expected[:count], atol=1e-3, rtol=2e-3)
            # Each position has its own scale, so the rest of its batch does not change it.
            np.testing.assert_allclose(rounded(rows[:count]), whole[:count], atol=1e-3, rtol=2e-3)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("game", ["amazons6", "amazons10", "gomoku7"])
def test_integer_sums_do_not_overflow_when_all_their_terms_have_one_sign(game, sign):
    config = config_of({"game": game, "net.block": "full", "net.global_pooling": False})
    model, weights = PolicyValueModel(config), to_arrays(trained_looking(config))
    for name in ("stem", "blocks.0.first", "blocks.0.second"):
        weights[f"{name}.weight"][:] = sign / 288
        weights[f"{name}.bias"][:] = 1.5 - sign
    bits = np.ones((config.shape.planes, config.shape.squares), bool)
    bits[1 : config.shape.policy_planes] = False  # A square is legal in only one policy plane.
    rows = np.packbits(bits, axis=1, bitorder="little").reshape(1, -1)
    expected = model.module(weights)(torch.from_numpy(rows)).numpy()
    np.testing.assert_allclose(model.quantised(weights)(rows), expected, atol=0.05, rtol=0.03)


@pytest.mark.parametrize(("threads", "int16", "error"), [(1, False, 5e-3), (3, True, 0.1)])
@pytest.mark.parametrize("settings", NETS, ids=lambda settings: settings["game"])
def test_the_fast_trunk_has_torchs_gradients(settings, threads, int16, error, monkeypatch):
    """In 16 bits, most of the error is from activations near zero that land on its other side."""
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    config = config_of(settings)
    net, rows = trained_looking(config), torch.from_numpy(PolicyValueModel(config).examples(20))

    def gradients(fast):
        loss = sum(head.square().sum() for head in net.train(fast).heads(rows) if head is not None)
        return torch.autograd.grad(loss, list(net.parameters()))

    expected = gradients(fast=False)
    for build in each_build(monkeypatch):
        monkeypatch.setattr(engine.kernels(), "has_int16_products", int16)
        for ours, theirs in zip(gradients(fast=True), expected, strict=True):
            assert (ours - theirs).norm() < error * theirs.norm(), build


def test_kernels_that_the_processor_lacks_are_refused_by_name(monkeypatch):
    monkeypatch.setenv("VOLLEY_KERNELS", "amx")
    with pytest.raises(BadInput, match=r"VOLLEY_KERNELS is 'amx', but this CPU can run .*portable"):
        engine.kernels()


@pytest.mark.parametrize("block", ["full", "light"])
@pytest.mark.parametrize("game", ["amazons6", "small_games:Strip"])
def test_a_grown_net_starts_as_the_same_function_and_can_use_its_new_parts(block, game):
    settings = {"game": game, "net.block": block}
    config = config_of({**settings, "net.blocks": 1, "net.channels": 16})
    small = trained_looking(config)
    large = Net(config_of({**settings, "net.blocks": 3, "net.channels": 48}))
    large.grow_from(small.state_dict())
    rows = torch.from_numpy(PolicyValueModel(config).examples(16))
    torch.testing.assert_close(large.eval()(rows), small.eval()(rows), atol=1e-4, rtol=1e-3)
    large.train()(rows).square().sum().backward()
    assert large.policy.grad[16:].abs().sum() > 0
    assert large.blocks[2].second.weight.grad.abs().sum() > 0


def test_the_portable_engine_plays_as_the_one_that_this_processor_runs():
    program = """
import sys, importlib
if sys.argv[1] == "portable":
    sys.modules["volley._engine_avx2"] = importlib.import_module("volley._engine_portable")
from volley import engine
game = engine.game("amazons10")
board, search = game.start(), game.Classical()
for _ in range(30):
    for square in search.choose(board, 5000, 1e9, 1):
        board = game.play(board, square)
print(*board, *game.encode(board))
"""
    portable, widest = (
        subprocess.check_output([sys.executable, "-c", program, build])
        for build in ("portable", "widest")
    )
    assert portable == widest

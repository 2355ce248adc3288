"""The worker's CUDA back ends on the simulated card, against fp32 torch on the CPU."""

import numpy as np
import pytest
import torch
from volley.services.gpu_worker.model_cache import ModelCache

from gpu_check import SMALL, check_outputs, check_swaps, errors_against_cpu, some_weights
from harness import config_of, until
from simulated_cuda import simulated_cuda
from volley.algorithms.alphazero.model import PolicyValueModel
from volley.inference.backends.cuda import CudaBackend
from volley.inference.backends.cuda_streams import graph_batch_sizes
from volley.inference.precision import half_dtypes
from volley.plugin import LATEST
from volley.plugin.registry import find_algorithm
from volley.store.weights_file import pack_weights

CONFIG = config_of(SMALL | {"device": "cuda", "net.blocks": 1})
MODEL, WEIGHTS = PolicyValueModel(CONFIG), some_weights(CONFIG, 0)
ROWS = MODEL.examples(20)


def backend_for(model=MODEL, half=True):
    return CudaBackend(model, streams=1, batch_rows=64, half=half)


def test_graph_sizes_cover_every_batch_with_little_padding():
    sizes = graph_batch_sizes(1024)
    assert sizes[-1] == 1024 and len(sizes) <= 16
    assert all(min(s for s in sizes if s >= rows) < 1.13 * rows for rows in range(513, 1025))
    assert all(min(s for s in sizes if s >= rows) < 2 * rows for rows in range(32, 1025))


def test_the_gpu_gives_the_cpus_outputs_for_any_batch_and_version(card):
    assert check_outputs(CONFIG).startswith("cuda-bf16-fused ")


def test_memory_is_flat_across_weight_swaps(card):
    assert check_swaps(CONFIG, swaps=5).endswith("5 swaps")


def test_a_batch_has_one_wait_and_one_launch(card):
    evaluate = backend_for(half=False).load(WEIGHTS)
    card.waits.clear(), card.launches.clear()
    evaluate(ROWS)
    assert (card.waits.total(), card.launches) == (1, {"graph": 1})


@pytest.mark.parametrize(
    "settings",
    [
        {"game": "amazons6", "net.block": "light", "net.global_pooling": False},
        {"game": "amazons6"},
        {"game": "connect4"},
        {"game": "othello"},
        {"game": "small_games:Strip"},
        {"game": "small_games:Nim"},
    ],
    ids=lambda settings: settings["game"],
)
def test_the_fused_net_computes_the_plain_one_in_fewer_kernels(settings, card):
    config = config_of(SMALL | settings)
    model, results, launches = PolicyValueModel(config), [], []
    weights = {name: 3 * array for name, array in some_weights(config, 0).items()}
    rows = torch.from_numpy(model.examples(9)).cuda()
    for net in (model.module(weights).cuda(), model.fused(weights).cuda()):
        card.launches.clear()
        results.append(net(rows).cpu().numpy())
        launches.append(card.launches.total())
    np.testing.assert_allclose(results[1], results[0], atol=1e-4, rtol=1e-4)
    assert launches[1] < 0.8 * launches[0]


def missing(*_):
    raise RuntimeError("CUDNN_STATUS_NOT_SUPPORTED")


@pytest.mark.parametrize("kernel", [missing, lambda x, kernel, extra, *_: extra + 9])
def test_a_kernel_that_fails_or_is_wrong_is_dropped(kernel, card, monkeypatch, caplog):
    monkeypatch.setattr(torch, "cudnn_convolution_add_relu", kernel)
    evaluate = (backend := backend_for(half=False)).load(WEIGHTS)
    assert backend.name == "cuda-fp32" and "cuda-fp32-fused back end does not work" in caplog.text
    assert errors_against_cpu(MODEL, WEIGHTS, evaluate, 20).max() < 1e-3


class Doubling(PolicyValueModel):
    """Doubles its rows, by way of numbers that are 1,000 times as large."""

    class Net(torch.nn.Linear):
        def forward(self, rows):
            return super().forward(rows * 1000) * 0 + 2 * rows

    class Branching(Net):
        def forward(self, rows):
            return 2 * rows if rows.isfinite().all() else rows

    def __init__(self, net):
        self.tolerance, self._net = np.full(2, 0.1), net

    def examples(self, count):
        return np.ones((count, 2), np.float32)

    def module(self, weights):
        return self._net(2, 2)

    def fused(self, weights):
        return None


def test_a_batch_that_overflows_is_redone_and_fp16_is_not_tried_again():
    with simulated_cuda("Tesla T4", (7, 5)) as card:
        evaluate = (backend := backend_for(Doubling(Doubling.Net))).load({})
        assert backend.name == "cuda-fp16"
        large = np.full((1, 2), 100, np.float32)
        assert evaluate(large).tolist() == [[200, 200]]
        card.waits.clear()
        assert evaluate(large).tolist() == [[200, 200]] and card.waits.total() == 1
        backend.load({})
        assert backend.name == "cuda-fp32"


def test_a_net_that_cannot_be_captured_runs_eagerly(card):
    evaluate = (backend := backend_for(Doubling(Doubling.Branching))).load({})
    assert evaluate(np.full((1, 2), 3, np.float32)).tolist() == [[6, 6]]
    assert backend.name == "cuda-eager"


@pytest.mark.parametrize(
    ("name", "capability", "dtypes"),
    [
        ("NVIDIA GeForce RTX 3060", (8, 6), [torch.bfloat16, torch.float16]),
        ("NVIDIA GeForce RTX 2060", (7, 5), [torch.float16]),
        ("NVIDIA GeForce GTX 1660 SUPER", (7, 5), []),
    ],
)
def test_half_precision_suits_the_card(name, capability, dtypes):
    with simulated_cuda(name, capability):
        assert half_dtypes() == dtypes


def test_the_worker_serves_a_policy_in_fp32_and_in_contiguous_rows(card):
    config = config_of({"device": "cuda", "fleet.batch_rows": 64}, "spread")
    algorithm, cache = find_algorithm("mappo"), ModelCache(config, lambda _: None)
    weights = algorithm.make_learner(config, None).weights()
    cache.offer(1, pack_weights(weights), latest=True)
    loaded = until(lambda: cache.swap() or cache.get(LATEST))
    cache.close()
    rows = algorithm.make_models(config)["policy"].examples(9)
    outputs = loaded.models["policy"](rows)
    assert cache.backend == "cuda-fp32" and outputs.flags.c_contiguous
    np.testing.assert_allclose(
        outputs, config.policy().evaluate(weights["policy"], rows), atol=1e-5
    )

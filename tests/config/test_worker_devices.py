"""Which devices a run's workers and its learner get."""

import pytest

from harness import config_of
from volley.config import device_probe
from volley.config.recipe import read_recipe
from volley.config.resolve import resolve_new, resolve_resumed
from volley.config.sizing import Node
from volley.errors import BadInput
from volley.runtime.service_spec import plan_services


def start(flags, nodes=(), cores=16):
    recipe = read_recipe("amazons6", flags)
    return resolve_new(recipe, minutes=None, find_device=str, cores=cores, nodes=nodes)


def workers(config, nodes=()):
    return [(spec.device, spec.threads) for spec in plan_services(config, nodes) if spec.device]


def test_each_listed_device_gets_a_worker_and_the_first_card_the_learner():
    saved = start({"device": "cpu, cuda:1,cuda:0"})
    assert workers(saved.config) == [("cpu", 0), ("cuda:1", 2), ("cuda:0", 2)]
    assert (saved.config.device, saved.config.learner_device) == ("cuda", "cuda:1")
    assert saved.config.net == config_of({"device": "cuda"}).net

    def again(flags):
        return resolve_resumed(
            read_recipe("amazons6", flags), saved, find_device=str, cores=16
        ).config

    assert workers(again({})) == workers(saved.config)
    assert workers(again({"device": "cpu"})) == [("cpu", 16)]
    assert workers(again({"device": ["cpu", "cpu"]})) == [("cpu", 8)] * 2
    assert again({"fleet.learner_device": "cpu"}).learner_device == "cpu"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"device": "cuda:0,"}, "such as cuda:0,cuda:1"),
        ({"device": "auto,auto"}, "such as cuda:0,cuda:1"),
        ({"device": "cpu,stub"}, "do not mix"),
        ({"device": "stub", "fleet.learner_device": "cpu"}, "trains nothing"),
        ({"fleet.learner_device": "cuda:0,cuda:1"}, "one card"),
        ({"device": "cpu,cpu", "fleet.actors": 0}, "one process"),
        ({"device": "cuda", "fleet.learner_device": "cuda:1", "fleet.actors": 0}, "one process"),
    ],
)
def test_devices_that_cannot_work_together_are_refused(flags, cause):
    with pytest.raises(BadInput, match=cause):
        start(flags)


def test_cards_are_numbered_within_those_that_are_visible(monkeypatch):
    monkeypatch.setattr("os.environ", environment := {})
    use = device_probe.use_device.__wrapped__
    assert (use("cpu"), use("cuda"), environment) == ("cpu", "cuda", {})
    assert (use("cuda:3"), environment) == ("cuda", {"CUDA_VISIBLE_DEVICES": "3"})
    environment["CUDA_VISIBLE_DEVICES"] = "5, GPU-8f6d,-1,2"
    with pytest.raises(BadInput, match="leaves 2 of the cards"):
        device_probe.find_device.__wrapped__("cuda:2")
    assert (use("cuda:1"), environment) == ("cuda", {"CUDA_VISIBLE_DEVICES": "GPU-8f6d"})


def test_a_cluster_gets_a_worker_for_each_gpu_or_else_for_each_node():
    plain, with_gpus = [Node("a", 8, 0), Node("b", 8, 0)], [Node("a", 8, 0), Node("b", 32, 3)]
    config = start({}, plain, cores=2).config
    assert (workers(config, plain), config.fleet.actors) == ([("cpu", 8)] * 2, 4)
    config = start({}, with_gpus, cores=2).config
    assert (workers(config, with_gpus), config.fleet.actors) == ([("cuda", 2)] * 3, 36)
    with pytest.raises(BadInput, match="the cluster has 0 GPUs"):
        start({"device": "cuda"}, plain)


@pytest.mark.parametrize(
    ("preset", "flags", "device"),
    [
        ("amazons6", {}, "cuda"),
        ("spread", {}, "cpu"),
        ("spread", {"net.width": 1024}, "cuda"),
        ("spread", {"device": "cuda"}, "cuda"),
        ("psro-leduc", {"oracle": "ppo"}, "cpu"),
    ],
)
def test_auto_leaves_small_policies_on_the_cpu(preset, flags, device):
    def with_gpu(asked):
        return asked.replace("auto", "cuda")

    resolved = resolve_new(read_recipe(preset, flags), minutes=None, find_device=with_gpu, cores=4)
    assert resolved.config.device == device


def test_a_gpu_starts_with_a_few_actors_however_many_cores_there_are():
    assert [start({"device": "cuda"}, cores=n).config.fleet.actors for n in (4, 32)] == [2, 6]


def test_auto_says_why_a_card_is_unusable_and_never_falls_back_silently(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert device_probe.find_device.__wrapped__("auto") == "cpu"
    monkeypatch.setattr(device_probe, "gpu_present", lambda: True)
    with pytest.raises(
        BadInput, match=r"the GPU cannot be used \(.+\). Use --device cpu .*TORCH_INDEX"
    ):
        device_probe.find_device.__wrapped__("auto")

"""The simulated card catches the mistakes that a real one would punish."""

import pytest
import torch

from volley.inference.cuda_graphs import capture


def test_tensors_on_two_devices_do_not_mix(card):
    ones = torch.ones(2, device="cuda")
    with pytest.raises(RuntimeError, match="same device"):
        ones + torch.ones(2)
    with pytest.raises(TypeError, match="numpy"):
        ones.numpy()


def test_a_graph_keeps_its_python_numbers_and_addresses(card):
    total, terms = torch.zeros(1, device="cuda"), {"number": 1, "tensor": torch.ones(1).cuda()}
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total += terms["number"] * terms["tensor"]
    assert total.item() == 0
    old = terms["tensor"].fill_(2)
    terms.update(number=10, tensor=old * 100)
    graph.replay()
    assert total.item() == 2
    del old
    with pytest.raises(RuntimeError, match="freed"):
        graph.replay()


def test_work_that_waits_is_refused_before_a_capture_begins(card):
    with pytest.raises(RuntimeError, match="synchronizing"):
        capture(torch.ones(1, device="cuda").item, torch.cuda.Stream())


def test_a_copy_ends_only_at_a_wait(card):
    host, ones = torch.zeros(2).pin_memory(), torch.ones(2, device="cuda")
    assert host.copy_(ones, non_blocking=True).tolist() != [1, 1]
    torch.cuda.synchronize()
    assert host.tolist() == [1, 1]
    ones.copy_(host, non_blocking=True)
    host.zero_()
    with pytest.raises(RuntimeError, match="changed"):
        torch.cuda.synchronize()

"""Checks the orthogonalisation in Muon."""

import pytest
import torch

from volley import engine
from volley.training.muon import orthogonalised


def test_muon_brings_singular_values_near_one():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(
        orthogonalised(torch.randn(2, 96, 16) * torch.linspace(1, 20, 16))
    )
    assert values.min() > 0.6
    assert values.max() < 1.3


@pytest.mark.parametrize("shape", [(3, 288, 32), (2, 5, 70), (1, 33, 33), (1, 7, 1)])
def test_every_build_of_the_kernels_orthogonalises_as_torch_does(shape, monkeypatch):
    torch.manual_seed(0)
    matrices = torch.randn(shape)
    expected = orthogonalised(matrices.double()).float()
    for build in engine.usable_kernels():
        monkeypatch.setenv("VOLLEY_KERNELS", build)
        torch.testing.assert_close(orthogonalised(matrices), expected, atol=1e-4, rtol=0)
        assert not orthogonalised(torch.zeros(shape)).any()

import pytest

from simulated_cuda import simulated_cuda


@pytest.fixture
def card():
    with simulated_cuda() as card:
        yield card

"""Captures work on a GPU in a CUDA graph, and times it."""

import gc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

_TIMED_CALLS = 3


def capture(
    work: Callable[[], object], stream: torch.cuda.Stream, pool: Any = None
) -> torch.cuda.CUDAGraph:
    """Runs `work` once more on `stream`, and then returns a graph that repeats its kernels.

    The caller must have run it on this thread before, so that cuDNN has chosen its kernels, and
    must keep other threads off the stream. The graph holds the addresses of the tensors that
    `work` used, and the values of its Python numbers.

    Raises:
        RuntimeError: If `work` makes the host wait for the GPU, which a graph cannot do.
    """
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    # If a capture fails, only this outer block puts the thread back on its own stream.
    with torch.cuda.stream(stream):
        # A wait inside a capture can leave torch's allocator and generator in a broken state.
        with _waits_forbidden():
            work()
        with (
            _own_cublas_workspace(),
            _no_garbage_collection(),
            torch.cuda.graph(graph, pool, stream, "thread_local"),
        ):
            work()
    return graph


def seconds_per_call(work: Callable[[], object]) -> float:
    """Returns the shortest of a few timings, since other processes may share the GPU."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    milliseconds = []
    for _ in range(_TIMED_CALLS):
        start.record()
        start.synchronize()
        work()
        end.record()
        end.synchronize()
        milliseconds.append(start.elapsed_time(end))
    return float(min(milliseconds)) / 1000


@contextmanager
def _waits_forbidden() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"):  # torch warns that the mode is a prototype.
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@contextmanager
def _own_cublas_workspace() -> Iterator[None]:
    """Makes a capture take cuBLAS's workspace from the graph's own memory, as Inductor does.

    Otherwise all graphs of a stream share one, which torch frees when any of them is destroyed.
    """
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Keeps the collector from destroying an old graph, which would end a capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()

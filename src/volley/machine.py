"""What this machine offers a run."""

import math
import os
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use: its affinity, within its container's quota."""
    allowed = len(os.sched_getaffinity(0))
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                return min(allowed, math.ceil(quota / period))
    return allowed


def describe() -> dict[str, str | int]:
    """The hardware and the versions, for the record of a run or a benchmark."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "cpu": next(names, platform.machine()),
        "cores": cores(),
        "memory_mb": psutil.virtual_memory().total >> 20,
        "python": platform.python_version(),
        **{name: version(name) for name in ("volley-rl", "torch", "onnxruntime", "numpy", "pyzmq")},
    }

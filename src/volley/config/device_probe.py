"""Finds out which device a run can use. Run as a module, it tries a real kernel on the GPU."""

import os
import subprocess
import sys
from functools import cache
from itertools import takewhile
from pathlib import Path

from volley.devices import device_kind
from volley.errors import BadInput

_NVIDIA = "0x10de"
_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"
_OTHER_BUILD = (
    " An older card or driver needs another build of torch: delete .venv, and run make with "
    "TORCH_INDEX=https://download.pytorch.org/whl/cu126."
)


@cache
def find_device(requested: str) -> str:
    """Checks a device, or picks one for `auto`. A GPU that is present but unusable is an error."""
    if requested in ("cpu", "stub"):
        return requested
    if requested == "auto" and not gpu_present():
        return "cpu"
    # The probe is a child process, so that the caller holds neither torch nor a CUDA context.
    command, env = [sys.executable, "-P", "-m", __name__], os.environ | _visibility_env(requested)
    probe = subprocess.run(command, capture_output=True, text=True, env=env)
    if probe.returncode == 0:
        return requested.replace("auto", "cuda")
    output = (probe.stdout or probe.stderr).strip().splitlines()
    reason = output[-1] if output else f"the probe ended with code {probe.returncode}"
    problem = "the GPU cannot be used" if gpu_present() else "there is no GPU"
    raise BadInput(
        f"device {requested}: {problem} ({reason}). "
        "Use --device cpu (with make, DEVICE=cpu) to train without one."
        + (_OTHER_BUILD if gpu_present() else "")
    )


@cache
def use_device(device: str) -> str:
    """Hides every other GPU from this process, and returns the device's kind.

    Call it before CUDA starts.
    """
    os.environ.update(_visibility_env(device))
    return device_kind(device)


def _visibility_env(device: str) -> dict[str, str]:
    """Returns the environment variable that leaves only this device's GPU visible.

    As in torch, `cuda:1` is the second of the GPUs that `CUDA_VISIBLE_DEVICES` already leaves.
    """
    index, visible = device.partition(":")[2], os.environ.get(_VISIBLE_GPUS)
    if not index or visible is None:
        return {_VISIBLE_GPUS: index} if index else {}
    # CUDA ignores everything from the first entry that names no GPU.
    entries = (entry.strip() for entry in visible.split(","))
    gpus = list(takewhile(lambda entry: entry and not entry.startswith("-"), entries))
    if int(index) >= len(gpus):
        raise BadInput(
            f"device {device}: {_VISIBLE_GPUS}={visible} leaves {len(gpus)} of the cards, "
            "which are then numbered from 0."
        )
    return {_VISIBLE_GPUS: gpus[int(index)]}


def gpu_present() -> bool:
    """Returns whether the machine has a visible NVIDIA GPU, without importing torch."""
    if os.environ.get(_VISIBLE_GPUS) in ("", "-1"):
        return False
    # Look for the driver's device, WSL2's library for it, or a PCI card with no driver yet.
    if Path("/dev/nvidiactl").exists() or Path("/usr/lib/wsl/lib/libcuda.so").exists():
        return True
    return any(
        (card / "vendor").read_text().strip() == _NVIDIA
        and (card / "class").read_text().startswith("0x03")
        for card in Path("/sys/bus/pci/devices").glob("*")
    )


def _probe() -> str | None:
    """Returns why CUDA does not work, or None if it does."""
    import torch

    if torch.version.cuda is None:
        return f"torch {torch.__version__} was built without CUDA"
    try:
        ones = torch.ones(1, 8, 4, 4, device="cuda", dtype=torch.float16)
        torch.nn.functional.conv2d(ones, ones).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().splitlines()[0]
    return None


if __name__ == "__main__":
    if failure := _probe():
        print(failure)
        sys.exit(1)

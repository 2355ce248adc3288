"""Which device a run can use. Run as a module, it tries a real kernel on the GPU."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from volley.errors import BadInput

_NVIDIA = "0x10de"


@cache
def find_device(asked: str) -> str:
    """`cuda`, `cpu` or `stub`. A card that is present but unusable is an error, not a fallback."""
    if asked in ("cpu", "stub"):
        return asked
    if asked == "auto" and not card_present():
        return "cpu"
    # In a process of its own, so that the caller holds neither torch nor a CUDA context.
    probe = subprocess.run([sys.executable, "-P", "-m", __name__], capture_output=True, text=True)
    if probe.returncode == 0:
        return "cuda"
    said = (probe.stdout or probe.stderr).strip().splitlines()
    reason = said[-1] if said else f"the probe ended with code {probe.returncode}"
    problem = "the GPU cannot be used" if card_present() else "there is no GPU"
    raise BadInput(
        f"device {asked}: {problem} ({reason}). "
        "Use --device cpu (with make, DEVICE=cpu) to train without one."
    )


def card_present() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    # The driver's device, WSL2's library for it, or a card on the bus that has no driver yet.
    if Path("/dev/nvidiactl").exists() or Path("/usr/lib/wsl/lib/libcuda.so").exists():
        return True
    return any(
        (card / "vendor").read_text().strip() == _NVIDIA
        and (card / "class").read_text().startswith("0x03")
        for card in Path("/sys/bus/pci/devices").glob("*")
    )


def _probe() -> str | None:
    """Why CUDA does not work, or None if it does."""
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

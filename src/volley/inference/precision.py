"""Chooses the half-precision types that a GPU may compute in."""

import re

import torch

# These are the Turing cards without tensor cores, on which cuDNN's fp16 kernels can return NaN.
_FAULTY_FP16 = re.compile(r"GTX 16\d\d|\bT(400|500|550|600|1000|1200|2000)\b|MX ?[45]50")

PRECISION_NAMES = {torch.bfloat16: "bf16", torch.float16: "fp16", torch.float32: "fp32"}


def half_dtypes() -> list[torch.dtype]:
    """Returns the GPU's 16-bit types. bf16 (Ampere and later) is first, as it has fp32's range."""
    if torch.cuda.get_device_capability()[0] >= 8:
        return [torch.bfloat16, torch.float16]
    return [] if _FAULTY_FP16.search(torch.cuda.get_device_name()) else [torch.float16]

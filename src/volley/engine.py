"""The door to the C++ engine, whose bindings are in `engine_cpp/bindings/`."""

from importlib import import_module
from pathlib import Path
from typing import Any

_AVX2 = {"avx2", "fma", "bmi1", "bmi2", "popcnt"}
_BUILD = "avx2" if _AVX2.issubset(Path("/proc/cpuinfo").read_text().split()) else "portable"

native: Any = import_module(f"volley._engine_{_BUILD}")
SOURCES = Path(native.__file__).with_name("engine_cpp")
"""The headers, and the program of the exported bot. They are installed with the module."""


def game(name: str) -> Any:
    """The rules, search and kernels of `amazons6`, `amazons8`, `amazons10` or `toy`."""
    return getattr(native, name)

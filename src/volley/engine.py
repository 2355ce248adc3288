"""Loads the builds of the C++ engine that suit this CPU. See `engine_cpp/bindings/`."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from volley.errors import BadInput

_AVX2 = {"avx2", "fma", "bmi1", "bmi2", "popcnt"}
# These are the builds of the net's kernels, fastest first, and the processor's flags for each.
_KERNELS = {
    "avx512": _AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512_vnni"},
    "avx_vnni": _AVX2 | {"avx_vnni"},
    "avx2": _AVX2,
    "portable": set(),
}
_FLAGS = set(Path("/proc/cpuinfo").read_text().split())

native: Any = import_module(f"volley._engine_{'avx2' if _AVX2 <= _FLAGS else 'portable'}")
SOURCES = Path(native.__file__).with_name("engine_cpp")
"""The folder of the C++ headers and the exported bot's source, installed with the module."""


class UnknownGame(ValueError):
    """Says that no C++ game has a name, at any size."""


@cache
def game(name: str) -> Any:
    """Returns the rules and the MCTS of a C++ game, such as `connect4` or `gomoku9`.

    Raises:
        UnknownGame: If there is no such game.
        ValueError: If the game cannot have that size.
    """
    if name in native.games:
        return native.games[name]()
    family = name.rstrip("0123456789")
    if family in native.games and native.games[family].has_sizes:
        return native.games[family](min(int(name.removeprefix(family)), 1 << 16))
    raise UnknownGame(f"the built-in games are {', '.join(native.games)}")


@cache
def usable_kernels() -> list[str]:
    """Returns the builds of the net's kernels that this CPU can run, fastest first."""
    suited = (name for name, flags in _KERNELS.items() if flags <= _FLAGS)
    return [name for name in suited if find_spec(f"volley._kernels_{name}")]


def kernels_name() -> str:
    """Returns the build that the variable `VOLLEY_KERNELS` names, or else the fastest."""
    usable = usable_kernels()
    name = os.environ.get("VOLLEY_KERNELS") or usable[0]
    if name not in usable:
        raise BadInput(f"VOLLEY_KERNELS is {name!r}, but this CPU can run {', '.join(usable)}.")
    return name


def kernels() -> Any:
    """Returns the module of the net's CPU kernels."""
    return import_module(f"volley._kernels_{kernels_name()}")

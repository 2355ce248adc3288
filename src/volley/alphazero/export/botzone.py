"""A net as one C++ file: the engine's `bot/main.cpp`, the headers that it includes, the weights."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from volley import __version__, engine
from volley.alphazero.config import Config
from volley.alphazero.native import native_parts
from volley.alphazero.search import match_settings
from volley.amazons import botzone
from volley.exports import Export, Order
from volley.plugin import Array, Tensors

BUILD = "g++ -O2 -mavx -std=c++1z"
_MOST_BYTES = 750_000
_MOST_MULTIPLICATIONS = 12_000_000  # for one position: about 1,500 positions a second
_LINE = 96

_OPENING = """\
// A Botzone bot for Amazons on {size}x{size}, written by Volley {volley} from version {version} \
of a run.
// Build it with: {build} bot.cpp -o bot
// The rules, the search and the net come first, then the program, and last the weights.

#define BOARD_SIZE {size}
#define SECONDS 1.0  // the judge's limit for a move; the bot keeps a margin within it
#define KEEP_RUNNING true  // false for a judge that waits for the bot to end after each move
"""

_ENDING = """
const volley::SearchSettings volley::bot::kSearch = [] {{
  SearchSettings search;
{settings}
  return search;
}}();

const volley::bot::PackedNet volley::bot::kNet = {{
    {shape}, "{file}",
{weights}}};
"""


def export(order: Order, config: Config, weights: Tensors) -> Export:
    size = engine.game(config.game).size
    if size != botzone.SIZE:
        order.tell(f"Warning: this bot plays on {size}x{size}, and Botzone's board is 8x8.")
    files, distilled = _files(order, config, weights), None
    slow = _multiplications(weights, size) > _MOST_MULTIPLICATIONS
    if slow or len(files[order.out]) > _MOST_BYTES:
        from volley.alphazero.export.distil import distil

        order.tell(
            "This net is too slow for a second a move."
            if slow
            else f"This net is too large for {_MOST_BYTES // 1000} KB. --data would keep it whole."
        )
        config, weights, agreement = distil(order, config, weights)
        files, distilled = _files(order, config, weights), agreement._asdict()
    advice = f"Upload it to Botzone with keep-running ticked, or build it with: {BUILD}"
    return Export(files, advice, {"size": size, "distilled": distilled})


def _multiplications(weights: Tensors, size: int) -> int:
    """In the 3x3 convolutions, which are cut into 2x2 Winograd tiles, and in the 1x1 ones."""
    trunk = (array for name, array in weights.items() if re.match(r"(stem|blocks).*weight", name))
    return sum(
        kernel[0, 0].size * (size + 4) ** 2 if kernel.ndim == 4 else kernel.size * size**2
        for kernel in trunk
    )


def _files(order: Order, config: Config, weights: Tensors) -> dict[Path, bytes]:
    numbers = np.concatenate([a.ravel() for a in _arrays(*native_parts(config, weights).values())])
    packed = numbers.astype("<f2").tobytes()
    # A user's bots share one data folder, and the name keeps each to its own weights.
    file = f"data/volley-{zlib.crc32(packed):08x}.bin" if order.data_folder else ""
    text = "" if file else base64.b64encode(packed).decode().rstrip("=")
    net, size = config.net, engine.game(config.game).size
    units = len(weights["hidden.bias"])
    shape = net.blocks, net.channels, units, net.block == "full", net.global_pooling
    source = (
        _OPENING.format(size=size, volley=__version__, version=order.version, build=BUILD)
        + _with_headers("bot/main.cpp", set())
        + _ENDING.format(
            settings="\n".join(
                f"  search.{name} = {json.dumps(value)};"
                for name, value in match_settings(config, 0).items()
            ),
            shape=", ".join(map(json.dumps, shape)),
            file=file,
            weights="\n".join(f'"{text[i : i + _LINE]}"' for i in range(0, len(text) + 1, _LINE)),
        )
    )
    return ({order.out.parent / file: packed} if file else {}) | {order.out: source.encode()}


def _arrays(*parts: Any) -> Iterator[Array]:
    for part in parts:
        if isinstance(part, np.ndarray):
            yield part
        elif part is not None:
            yield from _arrays(*part)


def _with_headers(name: str, included: set[str]) -> str:
    """One of the engine's files, with each header that it needs where it is first included."""
    if name in included:
        return ""
    included.add(name)
    path = engine.SOURCES / ("include" if name.startswith("volley/") else "") / name
    text = f"\n// ======== {name} ========\n" + path.read_text().replace("#pragma once\n", "")
    return re.sub(r'^#include "(.+)"\n', lambda m: _with_headers(m[1], included), text, flags=re.M)

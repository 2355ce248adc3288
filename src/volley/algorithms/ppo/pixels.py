"""Keeps the images of an observation as bytes, and encodes them with convolutions.

A row with images is `[pixels, other numbers]`. If every image is made of bytes, so is the row, and
the other numbers are the bytes of their float32. Pixels become floats only inside the net.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from volley.algorithms.ppo.array_ops import NORMALISED_CLIP, NUMPY, ArrayOps
from volley.envs.spec import ImageSpec
from volley.errors import BadInput
from volley.plugin import Array

_MIN_ATARI_SIDE = 36  # The convolutions for Atari leave nothing of a smaller image.
_MAX_POSITIONS = 144  # Further convolutions halve each side until at most so many are left.


@dataclass(frozen=True)
class Convolution:
    """Describes a square convolution with no padding, which a ReLU follows."""

    size: int
    stride: int
    channels: int


def convolutions(image: ImageSpec) -> tuple[list[Convolution], int]:
    """Chooses an image's layers, and returns them with the number of features that they give.

    A small image gets MinAtar's (Young and Tian, 2019), and a large one DQN's (Mnih et al., 2015).
    """
    sides, layers = np.array(image.sides), [Convolution(3, 1, 16)]
    if sides.min() >= _MIN_ATARI_SIDE:
        layers = [Convolution(8, 4, 32), Convolution(4, 2, 64), Convolution(3, 1, 64)]
    for layer in layers:
        sides = (sides - layer.size) // layer.stride + 1
    while sides.prod() > _MAX_POSITIONS and sides.min() >= 3:
        layers.append(Convolution(3, 2, max(32, layers[-1].channels)))
        sides = (sides - 3) // 2 + 1
    return layers, int(sides.prod()) * layers[-1].channels


class Pixels:
    """Moves images between observations, rows and the net. Without images it changes nothing.

    Attributes:
        images: The images, in the order of their pixels.
        size: The number of pixel values in a row.
        dtype: The type of a row.
    """

    def __init__(self, images: Sequence[ImageSpec]) -> None:
        self.images, self.size = images, sum(image.size for image in images)
        self.dtype = "uint8" if images and all(image.uint8 for image in images) else "float32"

    def row_width(self, others: int) -> int:
        """Returns the width of a row that has so many other numbers."""
        return self.size + others * (4 if self.dtype == "uint8" else 1)

    def extract(self, observations: Any, ops: ArrayOps) -> tuple[Any, Any]:
        """Separates flattened observations into their pixels and their other numbers."""
        pixels, others, end = [], [], 0
        for image in self.images:
            others.append(observations[..., end : image.start])
            pixels.append(observations[..., image.start : (end := image.start + image.size)])
        if not pixels:
            return None, observations
        others.append(observations[..., end:])
        return _concatenate(pixels, ops), _concatenate(others, ops)

    def join(self, pixels: Any, others: Any, ops: ArrayOps) -> Any:
        """Packs pixels and float32 numbers into rows, along the last axis."""
        if not self.size:
            return others
        dtype = getattr(ops.xp, self.dtype)
        pixels = ops.cast(pixels, dtype)
        if not others.shape[-1]:
            return pixels
        return ops.xp.concatenate([pixels, ops.contiguous(others).view(dtype)], axis=-1)

    def pack(self, pixels: Array | None, others: Array) -> Array:
        """Joins the pixels that an env gave, or raises `BadInput` if bytes cannot hold them."""
        rows: Array = self.join(pixels, others, NUMPY)
        if self.dtype == "uint8" and (wrong := rows[..., : self.size] != pixels).any():
            raise BadInput(
                f"An image in the observation holds {np.asarray(pixels)[wrong][0]:g}, but its "
                "space has only whole numbers from 0 to 255. Give it a Box of float32."
            )
        return rows

    def split(self, rows: Any, ops: ArrayOps, agents: int = 1) -> tuple[Any, Any]:
        """Reverses `join`, for rows that hold the pixels of so many agents."""
        if not (size := self.size * agents):
            return None, rows
        pixels, others = rows[..., :size], rows[..., size:]
        if self.dtype == "float32" or rows.shape[-1] == size:
            return pixels, ops.cast(others, ops.xp.float32)
        return pixels, ops.from_bytes(others)

    def channels_last(self, pixels: Any) -> list[Any]:
        """Returns each image of `[row, pixel]` as `[row, height, width, channel]`."""
        arrays, start = [], 0
        for image in self.images:
            own, start = pixels[:, start : start + image.size], start + image.size
            before = math.prod(image.shape[: image.row_axis])
            own = own.reshape(-1, before, math.prod(image.sides), image.channels // before)
            arrays.append(own.swapaxes(1, 2).reshape(-1, *image.sides, image.channels))
        return arrays

    def normalised(self, weights: Mapping[str, Any], pixels: Any, ops: ArrayOps) -> list[Any]:
        """Returns the images with their channels last, each channel normalised."""
        arrays = []
        for index, array in enumerate(self.channels_last(pixels)):
            mean, scale = (weights[f"channels.{index}.{name}"] for name in ("mean", "scale"))
            # Whole lines of pixels are handled at once, since a short last axis is slow.
            (height, width), channels = self.images[index].sides, self.images[index].channels
            mean, scale = (ops.xp.tile(each, (1, width)) for each in (mean, scale))
            lines = (ops.cast(array.reshape(-1, width * channels), mean.dtype) - mean) * scale
            lines = ops.xp.clip(lines, -NORMALISED_CLIP, NORMALISED_CLIP)
            arrays.append(lines.reshape(-1, height, width, channels))
        return arrays

    def encode(self, weights: Mapping[str, Any], pixels: Any, others: Any, ops: ArrayOps) -> Any:
        """Returns each image's convolved features and then `others`, as `[row, feature]`."""
        parts = []
        for index, x in enumerate(self.normalised(weights, pixels, ops)):
            layers, width = convolutions(self.images[index])
            for depth, layer in enumerate(layers):
                weight, bias = (weights[f"layers.{index}.{depth}.{n}"] for n in ("weight", "bias"))
                x = ops.relu(ops.convolve(x, weight, bias, layer.size, layer.stride))
            parts.append(x.reshape(-1, width))
        return _concatenate([*parts, others], ops)

    def randomise(self, observations: Array, rng: np.random.Generator) -> None:
        """Overwrites the images in flattened observations with whole numbers in their range."""
        for image in self.images:
            shape, highest = (len(observations), image.size), int(min(image.limit, 255))
            observations[:, image.start :][:, : image.size] = rng.integers(highest + 1, size=shape)


def _concatenate(parts: list[Any], ops: ArrayOps) -> Any:
    parts = [part for part in parts if part.shape[-1]] or parts[:1]
    return ops.xp.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]

"""Defines what comes before the trunk: convolutions for images, or the user's own module."""

import torch
from torch import Tensor, nn

from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.layers import TORCH, Dense
from volley.algorithms.ppo.pixels import convolutions
from volley.algorithms.ppo.running_mean_std import RunningMeanStd
from volley.errors import BadInput
from volley.plugin import PolicyShape
from volley.plugin.factory import user_errors
from volley.plugin.user_module import check_finite_state, make_module, output_shapes

_NORMALISER_PIXELS = 1 << 20  # So many pixel values of a batch are enough for the statistics.
_CHECKED_BATCHES = (5, 3)  # Two sizes show a module that is tied to one.


class Encoder(nn.Module):
    """Maps pixels `[row, pixel]` and other features `[row, feature]` to `[row, width]`.

    Attributes:
        width: The number of features that it gives.
        whole: Whether it is a whole network instead, which gives the heads' outputs and a value.
    """

    width: int
    whole = False

    def __init__(self, config: PpoConfig) -> None:
        super().__init__()
        self._pixels, self.channels = config.policy().pixels, nn.ModuleList()
        for image in self._pixels.images:
            self.channels.append(normaliser := RunningMeanStd(image.channels))
            normaliser.scale.fill_(1 / image.limit)

    def update_normalisers(self, pixels: Tensor, indices: Tensor) -> None:
        """Adds the first few of those rows of `pixels` to each channel's statistics."""
        some = pixels.index_select(0, indices[: 1 + _NORMALISER_PIXELS // self._pixels.size])
        for normaliser, image in zip(self.channels, self._pixels.channels_last(some), strict=True):
            assert isinstance(normaliser, RunningMeanStd)
            normaliser.update(image.flatten(0, 2))


class ConvolutionEncoder(Encoder):
    """Holds the weights of `Pixels.encode`, which passes on `others` further features."""

    def __init__(self, config: PpoConfig, others: int) -> None:
        super().__init__(config)
        self.layers, self.width = nn.ModuleList(), others
        for image in self._pixels.images:
            (layers, width), stack, channels = convolutions(image), nn.ModuleList(), image.channels
            for layer in layers:
                stack.append(Dense(layer.size**2 * channels, channels := layer.channels))
            self.layers.append(stack)
            self.width += width

    def forward(self, pixels: Tensor, others: Tensor) -> Tensor:
        weights = dict(self.named_parameters()) | dict(self.named_buffers())
        encoded: Tensor = self._pixels.encode(weights, pixels, others, TORCH)
        return encoded


class UserEncoder(Encoder):
    """Wraps the module that `net.factory` makes, and checks its outputs.

    The module stays in evaluation mode. PPO compares the policy with the one that acted, and
    dropout or a batch's own statistics would make them differ.
    """

    def __init__(self, config: PpoConfig, others: int) -> None:
        super().__init__(config)
        policy, self.name = config.policy(), config.net.factory
        images = tuple((image.channels, *image.sides) for image in self._pixels.images)
        self._shape = PolicyShape(others, images, policy.n_types * policy.head_width)
        self.module = make_module(self.name, config.folder, self._shape, config.net.arguments)
        self.module.eval()
        with torch.no_grad():  # This also gives lazy layers their weights.
            outputs = self._checked_outputs(2)
        self.whole, self.width = len(outputs) > 1, outputs[0].shape[1]
        if self.whole and config.net.memory != "none":
            raise BadInput(
                f"net.memory goes after an encoder, and {self.name} is a whole network. "
                "Make it return one tensor of features."
            )

    def forward(self, pixels: Tensor | None, others: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        images = self._pixels.normalised(dict(self.named_buffers()), pixels, TORCH)
        planes = (image.permute(0, 3, 1, 2).contiguous() for image in images)
        # The copy lets the module use `view`, and change its input in place.
        vector = others.clone(memory_format=torch.contiguous_format)
        outputs: Tensor | tuple[Tensor, Tensor] = self.module(vector, *planes)
        return outputs

    def check_training(self) -> None:
        """Raises `BadInput` unless the module runs forwards and backwards, and can be saved."""
        for size in _CHECKED_BATCHES:
            outputs = self._checked_outputs(size)
            if any(each.requires_grad for each in outputs):
                with user_errors(self.name, lambda: "in its backward pass"):
                    torch.stack([each.sum() for each in outputs]).sum().backward()
        check_finite_state(self.name, self.module)

    def _checked_outputs(self, size: int) -> tuple[Tensor, ...]:
        shape = self._shape
        shapes = [[size, shape.features], *([size, *image] for image in shape.images)]
        given = f"given inputs shaped {', '.join(map(str, shapes))}"
        with user_errors(self.name, lambda: given):
            outputs = self(torch.rand(size, self._pixels.size), torch.randn(size, shape.features))
        actual, start = output_shapes(outputs), f"net.factory: {self.name}, {given},"
        if isinstance(outputs, Tensor) and outputs.dim() == 2 and len(outputs) == size:
            outputs = (outputs,)
        elif actual not in [([size, shape.outputs], value) for value in ([size], [size, 1])]:
            raise BadInput(
                f"{start} returned {actual}. An encoder must return features [{size}, any width]. "
                f"A whole network must return a tuple of the policy's outputs "
                f"{[size, shape.outputs]} and the value {[size]}."
            )
        if not all(each.dtype == torch.float32 and each.isfinite().all() for each in outputs):
            raise BadInput(f"{start} must return finite float32 numbers.")
        learns = all(each.requires_grad for each in outputs) or not torch.is_grad_enabled()
        if len(outputs) > 1 and not learns:
            raise BadInput(f"{start} returned outputs or a value that no parameter can change.")
        return tuple(outputs)


def make_encoder(config: PpoConfig) -> Encoder | None:
    """Returns a new encoder, or None if the trunk takes the features as they are."""
    policy = config.policy()
    others = policy.feature_width - policy.memory_width
    if config.net.factory:
        return UserEncoder(config, others)
    return ConvolutionEncoder(config, others) if policy.pixels.size else None


def check_user_module(config: PpoConfig) -> int:
    """Checks the module of `net.factory`, and returns the bytes of its weights and buffers."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        encoder = make_encoder(config)
        assert isinstance(encoder, UserEncoder)
        encoder.check_training()
    return sum(tensor.nbytes for tensor in encoder.state_dict().values())

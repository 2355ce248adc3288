"""Describes an env to the user's own network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PolicyShape:
    """Gives MAPPO's `net.factory` the sizes of the env, as its first argument.

    The factory returns a `torch.nn.Module`, which is called with normalised floats: a vector
    `[batch, features]`, and then each image. An encoder returns `[batch, any width]`. A whole
    network returns a tuple of `[batch, outputs]` and the value `[batch]`.

    Attributes:
        features: The numbers in an observation that are no image, which may be none.
        images: Each image's `(channels, height, width)`.
        outputs: For each agent type, the logits of its discrete actions and then the means of its
            continuous ones.
    """

    features: int
    images: tuple[tuple[int, int, int], ...]
    outputs: int

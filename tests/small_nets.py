"""Torch modules for `net.factory` in the tests: a sound one, and some with a mistake."""

import torch
from torch import nn


class Plain(nn.Module):
    """Has batch normalisation, dropout, and buffers of its own that training changes."""

    def __init__(self, shape, width=16):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Conv2d(shape.planes, width, 3, padding=1), nn.BatchNorm2d(width), nn.Dropout(0.1)
        )
        self.head = nn.Linear(width * shape.rows * shape.columns, shape.actions + 1)
        self.register_buffer("steps", torch.tensor(0))
        self.register_buffer("level", torch.tensor(0.0))

    def forward(self, planes):
        if self.training:
            self.steps += 1
            self.level.fill_(self.steps)
        outputs = self.head(self.trunk(planes).relu().view(planes.shape[0], -1))
        return self.finish(outputs[:, :-1], outputs[:, -1].tanh())

    def finish(self, logits, value):
        return logits, value


class LazyMasked(Plain):
    def __init__(self, shape, persistent=False):
        super().__init__(shape)
        self.head = nn.LazyLinear(shape.actions + 1)
        self.register_buffer("mask", torch.tensor(-torch.inf), persistent=persistent)
        self.trunk.register_forward_pre_hook(lambda _, inputs: inputs[0] + self.mask.exp())


def saved_mask(shape):
    return LazyMasked(shape, persistent=True)


def broken(finish):
    return type("Broken", (Plain,), {"finish": staticmethod(finish)})


swapped = broken(lambda logits, value: (value, logits))
alone = broken(lambda logits, value: logits)
unbounded = broken(lambda logits, value: (logits, value + 5))
detached = broken(lambda logits, value: (logits.detach(), value))
untraceable = broken(lambda logits, value: (logits.reshape(len(logits), -1), value))
tied = broken(lambda logits, value: (logits.view(5, -1), value))


class Branching(Plain):
    """Branches on its data, which a CUDA graph cannot do."""

    def finish(self, logits, value):
        return logits if logits.max() < 100 else logits / 2, value


class Rebinding(Plain):
    """Replaces a buffer, whose old memory a CUDA graph would go on reading."""

    def finish(self, logits, value):
        self.level = self.level + 0
        return logits, value


class Timed(Plain):
    """Counts its calls in Python, and a CUDA graph would keep one count for ever."""

    calls = 0

    def finish(self, logits, value):
        self.calls += 1
        return logits * self.calls, value

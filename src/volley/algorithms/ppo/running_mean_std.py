"""Tracks running means and standard deviations, which are saved with the weights that use them."""

import torch
from torch import Tensor, nn

_TINY = 1e-20  # This keeps a scale, and its product with a usual value, within float32.
_FLOAT32_RESOLUTION = 1e-7


class RunningMeanStd(nn.Module):
    """Tracks the mean and the scale of each column. Until it is updated, it changes nothing.

    Args:
        width: The number of columns.
        groups: The number of separate sets of statistics, such as one for each agent type.
        memory: The past weighs at most this many times as much as one update.
        min_std: The least standard deviation. The default suits values in any units.
        min_relative_std: The least standard deviation as a share of the mean's size.
    """

    count: Tensor
    mean: Tensor
    scale: Tensor  # This is one over the standard deviation.

    def __init__(
        self,
        width: int,
        *,
        groups: int = 1,
        memory: float = float("inf"),
        min_std: float = _TINY,
        min_relative_std: float = _FLOAT32_RESOLUTION,
    ) -> None:
        super().__init__()
        self._memory, self._min_std, self._min_relative_std = memory, min_std, min_relative_std
        self.register_buffer("count", torch.zeros(groups))
        self.register_buffer("mean", torch.zeros(groups, width))
        self.register_buffer("scale", torch.ones(groups, width))

    def update(self, rows: Tensor, group: int = 0) -> None:
        """Adds `rows` `[row, column]` to a group's statistics. It may omit the last columns."""
        if not rows.numel():
            return
        mean, scale = (moment[group, : rows.shape[1]] for moment in (self.mean, self.scale))
        self.count[group] = self.count[group].clamp(max=self._memory * len(rows)) + len(rows)
        rows = rows.double()  # The squares of tiny or huge values do not fit in float32.
        share, batch_mean = len(rows) / self.count[group].double(), rows.mean(0)
        batch_variance, shift = (rows - batch_mean).square().mean(0), batch_mean - mean
        past_variance = scale.double().pow(-2) + share * shift**2
        std = ((1 - share) * past_variance + share * batch_variance).sqrt()
        mean.copy_(mean + share * shift)
        scale.copy_(1 / std.maximum(self._min_relative_std * mean.abs()).clamp(min=self._min_std))

    def normalise(self, values: Tensor) -> Tensor:
        return (values - self.mean[0]) * self.scale[0]

    def denormalise(self, values: Tensor) -> Tensor:
        return values / self.scale[0] + self.mean[0]

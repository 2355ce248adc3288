"""Holds the policy's weights as a torch module, for training. Its forward pass is in `policy`.

The modules' attribute names are the keys of published weights and checkpoints, so they must stay.
"""

import math
from itertools import chain, pairwise

import torch
from torch import Tensor, nn

from volley.algorithms.ppo.array_ops import ArrayOps
from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.policy import ATTENTION_HEADS
from volley.algorithms.ppo.running_mean_std import RunningMeanStd
from volley.envs.space_codec import SpaceCodec

TORCH = ArrayOps(
    torch,
    linear=lambda rows, weight, bias: torch.addmm(bias, rows, weight),
    relu=torch.relu_,
    gather=lambda x, indices: x.gather(0, indices),
    contiguous=Tensor.contiguous,
)


class Dense(nn.Module):
    """Applies a linear layer whose weight is `[input, output]`.

    The weight is zero until `initialise` is called.
    """

    def __init__(self, inputs: int, outputs: int, *, gain: float = math.sqrt(2)) -> None:
        super().__init__()
        self.gain = gain
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, self.weight.T, self.bias)


def initialise(module: nn.Module) -> None:
    """Gives every `Dense` layer in the module random orthogonal weights, scaled by its gain."""
    for layer in module.modules():
        if isinstance(layer, Dense):
            nn.init.orthogonal_(layer.weight, layer.gain)


def make_trunk(inputs: int, width: int, layers: int) -> nn.ModuleList:
    return nn.ModuleList(Dense(*sizes) for sizes in pairwise([inputs] + [width] * layers))


class PolicyNet(nn.Module):
    """Maps input rows to output rows, both as `policy` describes them."""

    def __init__(self, config: PpoConfig) -> None:
        super().__init__()
        self.policy = policy = config.policy()
        net, spec, inputs = config.net, config.spec, policy.normalised_width + policy.tag_width
        self.observations = RunningMeanStd(policy.feature_width, groups=policy.n_types)
        if spec.neighbours.count:
            embed = Dense(spec.neighbours.width, net.neighbour_width)
            query = Dense(inputs, ATTENTION_HEADS * net.neighbour_width, gain=1)
            self.neighbours = nn.ModuleDict({"embed": embed, "query": query})
            inputs += ATTENTION_HEADS * net.neighbour_width
        trunks = (make_trunk(inputs, net.width, net.layers) for _ in range(policy.n_trunks))
        self.trunk = nn.ModuleList(chain.from_iterable(trunks))
        self.heads = Dense(net.width, policy.n_types * policy.head_width, gain=0.01)
        if spec.continuous_size:
            log_std = torch.full(
                (policy.n_types, spec.continuous_size), math.log(net.initial_noise)
            )
            self.log_noise = nn.Parameter(log_std)

    @torch.no_grad()
    def start_within_bounds(self) -> None:
        """Moves the mean of each action that is bounded on one side to at least 1 from its bound.

        Such an action is not rescaled, and outside its bound all samples would be clipped alike.
        """
        spec, biases = self.policy.spec, self.heads.bias.view(self.policy.n_types, -1)
        for index, agent_type in enumerate(spec.kinds):
            codec, first = SpaceCodec(spec, index), len(agent_type.choices)
            limits = zip(agent_type.bounds, codec.low[first:], codec.high[first:], strict=True)
            for column, (bounds, low, high) in enumerate(limits, sum(spec.choices)):
                if not bounds:
                    biases[index, column] = float(min(max(0, low + 1), high - 1))

    def forward(self, rows: Tensor) -> Tensor:
        return self.outputs(self.features(rows))

    def features(self, rows: Tensor) -> Tensor:
        """Encodes and normalises `[..., input]`, which involves no trainable weights."""
        features: Tensor = self.policy.features(dict(self.named_buffers()), rows, TORCH)
        return features

    def outputs(self, features: Tensor) -> Tensor:
        """Maps `[row, feature]` to `[row, output]`."""
        outputs: Tensor = self.policy.forward(dict(self.named_parameters()), features, TORCH)
        return outputs

    def update_normaliser(self, rows: Tensor) -> None:
        """Adds `[row, input]` to the observation statistics, which omit neighbours and tags."""
        own = self.policy.geometry.encode(rows, TORCH)[:, : self.policy.normalised_width]
        types = self.policy.one_hot_types(rows)
        for index in range(self.policy.n_types):
            self.observations.update(own[types[:, index] > 0] if types.numel() else own, index)

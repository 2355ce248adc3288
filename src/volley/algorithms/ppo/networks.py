"""Holds the policy's weights as a torch module, for training. Its forward pass is in `policy`.

The modules' attribute names are the keys of published weights and checkpoints, so they must stay.
"""

import math
from itertools import chain

import torch
from torch import Tensor, nn

from volley.algorithms.ppo.array_ops import NORMALISED_CLIP
from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.encoders import UserEncoder, make_encoder
from volley.algorithms.ppo.layers import TORCH, Dense, make_trunk
from volley.algorithms.ppo.policy import ATTENTION_HEADS
from volley.algorithms.ppo.running_mean_std import RunningMeanStd
from volley.envs.space_codec import SpaceCodec
from volley.plugin import Tensors
from volley.plugin.torch_state import load_arrays
from volley.plugin.user_module import changed_module


class PolicyNet(nn.Module):
    """Maps input rows to output rows, both as `policy` describes them."""

    def __init__(self, config: PpoConfig) -> None:
        super().__init__()
        self.policy = policy = config.policy()
        net, spec = config.net, config.spec
        self.observations = RunningMeanStd(policy.feature_width, groups=policy.n_types)
        self.encoder = make_encoder(config)
        self._whole = bool(self.encoder and self.encoder.whole)
        if not self._whole:
            self._add_layers(config)
        if spec.continuous_size:
            log_std = torch.full(
                (policy.n_types, spec.continuous_size), math.log(net.initial_noise)
            )
            self.log_noise = nn.Parameter(log_std)

    def _add_layers(self, config: PpoConfig) -> None:
        policy, net, neighbours = self.policy, config.net, config.spec.neighbours
        inputs = self.encoder.width if self.encoder else policy.normalised_width + policy.tag_width
        if neighbours.count and not self.encoder:
            embed = Dense(neighbours.width, net.neighbour_width)
            query = Dense(inputs, ATTENTION_HEADS * net.neighbour_width, gain=1)
            self.neighbours = nn.ModuleDict({"embed": embed, "query": query})
            inputs += ATTENTION_HEADS * net.neighbour_width
        trunks = (make_trunk(inputs, net.width, net.layers) for _ in range(policy.n_trunks))
        self.trunk = nn.ModuleList(chain.from_iterable(trunks))
        if width := policy.memory_width:
            gates = {
                name: Dense(width, 3 * width, gain=math.sqrt(3)) for name in ("input", "state")
            }
            self.memory = nn.ModuleDict(gates)
        self.heads = Dense(net.width, policy.n_types * policy.head_width, gain=0.01)

    @torch.no_grad()
    def start_within_bounds(self) -> None:
        """Moves the mean of each action that is bounded on one side to at least 1 from its bound.

        Such an action is not rescaled, and outside its bound all samples would be clipped alike.
        """
        if self._whole:
            return
        spec, biases = self.policy.spec, self.heads.bias.view(self.policy.n_types, -1)
        for index, agent_type in enumerate(spec.kinds):
            codec, first = SpaceCodec(spec, index), len(agent_type.choices)
            own = agent_type.bounds[spec.message_bytes :]
            limits = zip(own, codec.low[first:], codec.high[first:], strict=True)
            start = sum(spec.choices) + spec.message_bytes
            for column, (bounds, low, high) in enumerate(limits, start):
                if not bounds:
                    biases[index, column] = float(min(max(0, low + 1), high - 1))

    def load_weights(self, weights: Tensors, prefix: str = "") -> None:
        """Loads saved weights, or raises `BadInput` if the user's module no longer fits them."""
        try:
            load_arrays(self, prefix, weights)
        except RuntimeError as error:
            if not isinstance(self.encoder, UserEncoder):
                raise
            raise changed_module(self.encoder.name, error) from None

    def forward(self, rows: Tensor) -> Tensor:
        pixels, others = self.policy.pixels.split(rows, TORCH)
        return self.from_parts(pixels, others.to(self.observations.mean.dtype))

    def from_parts(self, pixels: Tensor | None, others: Tensor) -> Tensor:
        """Does what `forward` does, for rows that are split into pixels and other numbers."""
        return self._outputs(pixels, self.features(others), None)

    def features(self, rows: Tensor) -> Tensor:
        """Encodes and normalises `[..., input]` without its pixels, by no trainable weights."""
        if self.training and rows.is_cpu and not self.observations.count.any():
            # Without statistics there is nothing to apply, which saves a tenth of an update.
            encoded: Tensor = self.policy.geometry.encode(rows, TORCH)
            return encoded.clamp(-NORMALISED_CLIP, NORMALISED_CLIP)
        features: Tensor = self.policy.features(dict(self.named_buffers()), rows, TORCH)
        return features

    def outputs(self, features: Tensor, starts: Tensor | None = None) -> Tensor:
        """Maps `[row, feature]`, joined to any pixels, to `[row, output]`. `gru` has `starts`."""
        return self._outputs(*self.policy.pixels.split(features, TORCH), starts)

    def update_normaliser(self, rows: Tensor) -> None:
        """Adds `[row, input]`, without its pixels, to the statistics of the own observation."""
        if not self.policy.normalised_width:
            return
        own = self.policy.geometry.encode(rows, TORCH)[:, : self.policy.normalised_width]
        types = self.policy.one_hot_types(rows)
        for index in range(self.policy.n_types):
            self.observations.update(own[types[:, index] > 0] if types.numel() else own, index)

    def _outputs(self, pixels: Tensor | None, features: Tensor, starts: Tensor | None) -> Tensor:
        policy, weights, encoded = self.policy, dict(self.named_parameters()), None
        if self.encoder:
            encoded = self.encoder(pixels, policy.without_memory(features, TORCH))
        if encoded is not None and self._whole:
            outputs: Tensor = policy.from_heads(weights, encoded[0], features, TORCH)
        else:
            outputs = policy.forward(weights, features, TORCH, encoded, starts)
        return outputs

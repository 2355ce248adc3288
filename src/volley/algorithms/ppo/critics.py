"""Defines the critics that `net.critic` chooses from. Each gives every agent a normalised value."""

import torch
from torch import Tensor, nn

from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.encoders import Encoder, make_encoder
from volley.algorithms.ppo.layers import TORCH, Dense, make_trunk
from volley.algorithms.ppo.policy import ATTENTION_HEADS


class Critic(nn.Module):
    """Runs an MLP over one agent's features and, unless it is independent, the env's state.

    A subclass may make a sample a whole env instead, by overriding `samples`.

    Args:
        config: The run's settings.
        features: The number of one agent's features.
        inputs: The MLP's input width, if it is not that of one agent's features and the state.
        outputs: The MLP's output width.
    """

    def __init__(
        self, config: PpoConfig, features: int, *, inputs: int = 0, outputs: int = 1
    ) -> None:
        super().__init__()
        net = config.net
        self._state_width = 0 if net.critic == "independent" else config.spec.state
        inputs = inputs or features + self._state_width
        self.trunk = make_trunk(inputs, net.critic_width, net.layers)
        self.heads = Dense(net.critic_width, outputs, gain=0.1)

    def samples(self, features: Tensor, state: Tensor, present: Tensor) -> Tensor:
        """Builds the inputs of `forward`, whose flattened values are in `[env, agent]` order.

        Args:
            features: The policy's features `[env, agent, feature]`. Time is folded into `env`.
            state: The normalised state `[env, agent or 1, state]`.
            present: Boolean `[env, agent]`, which is false for an empty slot.
        """
        return self._with_state(features, state).flatten(0, 1)

    def forward(self, samples: Tensor) -> Tensor:
        """Returns `[sample, value]`, with one value for each agent in a sample."""
        for layer in self.trunk:
            samples = layer(samples).relu_()
        values: Tensor = self.heads(samples)
        return values

    def loss(self, samples: Tensor, targets: Tensor) -> Tensor:
        """Returns the value loss, unreduced and shaped `[sample, value]` like `targets`."""
        return 0.5 * (self.forward(samples) - targets).square()

    def _with_state(self, features: Tensor, state: Tensor) -> Tensor:
        if not self._state_width:
            return features
        return torch.cat([features, state.expand(-1, features.shape[1], -1)], dim=2)


class JointCritic(Critic):
    """Values a whole env in one pass, as a centralised critic over all agents' features."""

    def __init__(self, config: PpoConfig, features: int) -> None:
        agents = len(config.spec.agents)
        inputs = agents * (features + 1) + config.spec.state
        super().__init__(config, features, inputs=inputs, outputs=agents)

    def samples(self, features: Tensor, state: Tensor, present: Tensor) -> Tensor:
        mask = present.to(features.dtype)
        return torch.cat([(features * mask[..., None]).flatten(1), mask - 1, state[:, 0]], dim=1)


class AttentionCritic(Critic):
    """Values each agent centrally, by letting it attend to the agents that are present."""

    def __init__(self, config: PpoConfig, features: int) -> None:
        width = config.net.critic_width
        super().__init__(config, features, inputs=2 * width)
        self.embed = Dense(features + config.spec.state, width)
        self.project = Dense(width, 3 * width, gain=1)

    def samples(self, features: Tensor, state: Tensor, present: Tensor) -> Tensor:
        return torch.cat([self._with_state(features, state), present[..., None]], dim=2)

    def forward(self, samples: Tensor) -> Tensor:
        present, tokens = samples[..., -1] > 0, self.embed(samples[..., :-1]).relu_()
        q, k, v = self.project(tokens).unflatten(2, (3, ATTENTION_HEADS, -1)).permute(2, 0, 3, 1, 4)
        context = nn.functional.scaled_dot_product_attention(q, k, v, present[:, None, None])
        inputs = torch.cat([tokens, context.transpose(1, 2).flatten(2)], 2)
        return super().forward(inputs).squeeze(2)


class EncodingCritic(Critic):
    """Encodes each agent's observation by an encoder of its own, and passes it to another critic.

    A sample is a whole env, to which the trainer joins the agents' pixels. A user's whole network
    gives the value itself.
    """

    def __init__(self, config: PpoConfig, encoder: Encoder) -> None:
        nn.Module.__init__(self)  # The other critic has the trunk.
        self._policy, self.encoder = config.policy(), encoder
        features = encoder.width + self._policy.memory_width
        self.inner = None if encoder.whole else _feature_critic(config, features)

    def samples(self, features: Tensor, state: Tensor, present: Tensor) -> Tensor:
        return torch.cat([features.flatten(1), state.flatten(1), present.float()], dim=1)

    def forward(self, samples: Tensor) -> Tensor:
        policy, spec, count = self._policy, self._policy.spec, len(samples)
        agents, states = len(spec.agents), len(spec.agents) if spec.own_state else 1
        pixels, others = policy.pixels.split(samples, TORCH, agents)
        sizes = [agents * policy.feature_width, states * spec.state, agents]
        features, state, present = others.split(sizes, dim=1)
        features = features.reshape(count * agents, policy.feature_width)
        pixels = None if pixels is None else pixels.reshape(count * agents, -1)
        encoded = self.encoder(pixels, policy.without_memory(features, TORCH))
        if self.inner is None:
            values: Tensor = encoded[1]
        else:
            if policy.memory_width:
                encoded = torch.cat([encoded, features[:, policy.memory_columns]], dim=1)
            state = state.reshape(count, states, spec.state)
            encoded = encoded.reshape(count, agents, -1)
            values = self.inner(self.inner.samples(encoded, state, present > 0))
        return values.reshape(count, agents)


def make_critic(config: PpoConfig) -> Critic:
    """Returns the critic that `net.critic` names, behind an encoder if the policy has one."""
    if encoder := make_encoder(config):
        return EncodingCritic(config, encoder)
    return _feature_critic(config, config.policy().feature_width)


def _feature_critic(config: PpoConfig, features: int) -> Critic:
    if config.net.critic == "attention":
        return AttentionCritic(config, features)
    # Where each agent has its own state, that takes the place of the other agents' features.
    if config.net.critic == "central" and not config.spec.own_state:
        return JointCritic(config, features)
    return Critic(config, features)

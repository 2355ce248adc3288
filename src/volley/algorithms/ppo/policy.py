"""Computes the policy's forward pass, with the same code for numpy and for torch.

An input row is `[observation, memory, type, slot]`, with any images first, as `pixels` packs them.
The last two, the *tags*, are one-hot, and are there only with several agent types and with
`net.agent_id`. An output row is `[logits, means, log standard deviations, memory]`, with continuous
actions on a scale where their bounds are -1 and 1. The memory is there only with `net.memory`.

In between, a row of features is `[distances, own observation, mirror flags, neighbours, memory,
tags]`. The distances and the mirror flags come from `geometry`. Only the first two are normalised.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from volley.algorithms.ppo.array_ops import NORMALISED_CLIP, NUMPY, ArrayOps
from volley.algorithms.ppo.geometry import GeometryEncoder
from volley.algorithms.ppo.memory import gru
from volley.algorithms.ppo.pixels import Pixels
from volley.envs.spec import EnvSpec, Symmetry
from volley.plugin import Array, Tensors

ATTENTION_HEADS = 4
_ABSENT_PENALTY = 1e4  # This is subtracted from the attention score of an absent neighbour.

Weights = Mapping[str, Any]


class Policy:
    """Runs any convolutions, an MLP trunk, any GRU, and a head for each agent type.

    It holds only shapes. Its methods take the weights by name, as arrays of the library `ops`.
    """

    def __init__(
        self,
        spec: EnvSpec,
        *,
        layers: int,
        agent_id: bool,
        geometry: bool,
        shared: bool = True,
        images: bool = False,
        memory_width: int = 0,
    ) -> None:
        self.spec, self._layers, self.n_types = spec, layers, len(spec.kinds)
        self.n_trunks = 1 if shared else self.n_types
        self._type_width = self.n_types * (self.n_types > 1)
        self._slot_width = len(spec.agents) * agent_id
        self.pixels, self.memory_width = Pixels(spec.images if images else []), memory_width
        neighbours = spec.neighbours.count * spec.neighbours.width
        self.own_width = spec.observation_size - self.pixels.size - neighbours
        self.tag_width = self._type_width + self._slot_width
        rest = neighbours + memory_width + self.tag_width
        self.input_width = self.pixels.row_width(self.own_width + rest)
        self.geometry = GeometryEncoder(spec.plane if geometry else Symmetry(), self.own_width)
        self.normalised_width = self.geometry.n_distances + self.own_width
        self._neighbours_start = self.normalised_width + self.geometry.n_mirrors
        self.feature_width = self._neighbours_start + rest
        memory_start = self._neighbours_start + neighbours
        self.memory_columns = slice(memory_start, memory_start + memory_width)
        self.mask_width = sum(spec.choices) * spec.masked
        self.head_width = sum(spec.choices) + spec.continuous_size
        self.output_width = self.head_width + spec.continuous_size + memory_width

    def rows(
        self,
        observations: Array,
        types: Array,
        slots: Array | None = None,
        memory: Array | None = None,
    ) -> Array:
        """Builds `[..., input]`. Without `slots`, the last axis of `types` runs over all slots.

        Without `memory`, each agent is at the start of its episode.
        """
        pixels, others = self.pixels.extract(observations, NUMPY)
        parts = [others]
        if self.memory_width:
            parts.append(np.zeros((*types.shape, self.memory_width)) if memory is None else memory)
        if self.tag_width:
            slots = np.arange(types.shape[-1]) if slots is None else slots
            parts.append(types[..., None] == np.arange(self._type_width))
            parts.append(
                np.broadcast_to(slots, types.shape)[..., None] == np.arange(self._slot_width)
            )
        if len(parts) > 1:
            others = np.concatenate(parts, axis=-1, dtype=np.float32)
        return self.pixels.pack(pixels, others)

    def one_hot_types(self, rows: Any) -> Any:
        """Returns `[..., type]` from input rows or features. With one type, it has no columns."""
        start = rows.shape[-1] - self.tag_width
        return rows[..., start : start + self._type_width]

    def evaluate(self, weights: Tensors, rows: Array) -> Array:
        """Maps `[row, input]` to `[row, output]` in numpy."""
        (pixels, others), encoded = self.pixels.split(rows, NUMPY), None
        features = self.features(weights, others, NUMPY)
        if pixels is not None:
            own = {name.removeprefix("encoder."): array for name, array in weights.items()}
            encoded = self.pixels.encode(own, pixels, self.without_memory(features, NUMPY), NUMPY)
        outputs: Array = self.forward(weights, features, NUMPY, encoded)
        return outputs

    def features(self, weights: Weights, rows: Any, ops: ArrayOps) -> Any:
        """Encodes `[..., input]` without its pixels, and normalises each row as its agent type."""
        if not self.feature_width:
            return rows
        rows = self.geometry.encode(rows, ops)
        mean, scale = (self._by_type(weights[f"observations.{n}"], rows) for n in ("mean", "scale"))
        return ops.xp.clip((rows - mean) * scale, -NORMALISED_CLIP, NORMALISED_CLIP)

    def without_memory(self, features: Any, ops: ArrayOps) -> Any:
        """Returns the columns of `[row, feature]` that an encoder takes."""
        start, stop = self.memory_columns.start, self.memory_columns.stop
        if self.memory_width and self.tag_width:
            return ops.xp.concatenate([features[:, :start], features[:, stop:]], axis=1)
        return features[:, :start] if self.memory_width else features

    def forward(
        self,
        weights: Weights,
        features: Any,
        ops: ArrayOps,
        encoded: Any = None,
        starts: Any = None,
    ) -> Any:
        """Maps `[row, feature]` to `[row, output]`.

        Args:
            weights: The weights by name.
            features: The result of `features`.
            ops: The array library.
            encoded: The encoder's outputs, if there is one, which the trunk then takes.
            starts: Where sequences start, as `gru` takes it.
        """
        x = self._trunk_inputs(weights, features, ops) if encoded is None else encoded
        if self.n_trunks == 1:
            x = self._trunk(weights, 0, x, ops)
        else:
            types = self.one_hot_types(features)
            x = sum(
                self._trunk(weights, i, x, ops) * types[:, i, None] for i in range(self.n_types)
            )
        if not self.memory_width:
            return self.from_heads(weights, _linear(weights, "heads", x, ops), features, ops)
        memory = gru(weights, x, features[:, self.memory_columns], starts, ops)
        # The heads see the trunk as well, so that the state need hold only what is past.
        x = self.from_heads(weights, _linear(weights, "heads", x + memory, ops), features, ops)
        return ops.xp.concatenate([x, memory], axis=1)

    def from_heads(self, weights: Weights, x: Any, features: Any, ops: ArrayOps) -> Any:
        """Picks each row's head from `[row, type * head]`, and adds the log standard deviations."""
        xp, own_end = ops.xp, self.normalised_width
        if self.n_types > 1:
            x = x.reshape(-1, self.n_types, self.head_width)
            x = (x * self.one_hot_types(features)[:, :, None]).sum(1)
        x = self.geometry.unmirror(x, features[:, own_end : self._neighbours_start], ops)
        if not self.spec.continuous_size:
            return x
        log_std = self._by_type(weights["log_noise"], features) + xp.zeros_like(x[:, :1])
        return xp.concatenate([x, log_std], axis=1)

    def _trunk_inputs(self, weights: Weights, features: Any, ops: ArrayOps) -> Any:
        xp, x, own_end = ops.xp, features, self.normalised_width
        if own_end < (tags_start := self.memory_columns.stop):
            x = xp.concatenate([x[:, :own_end], x[:, tags_start:]], axis=1)
        if self.spec.neighbours.count:
            neighbours = features[:, self._neighbours_start : self.memory_columns.start]
            x = xp.concatenate([x, self._attend(weights, x, neighbours, ops)], axis=1)
        return x

    def _trunk(self, weights: Weights, trunk: int, x: Any, ops: ArrayOps) -> Any:
        for index in range(trunk * self._layers, (trunk + 1) * self._layers):
            x = ops.relu(_linear(weights, f"trunk.{index}", x, ops))
        return x

    def _attend(self, weights: Weights, own: Any, neighbours: Any, ops: ArrayOps) -> Any:
        """Pools the neighbours by multi-head attention, with queries from the agent's features."""
        xp, count = ops.xp, self.spec.neighbours.count
        neighbours = neighbours.reshape(-1, self.spec.neighbours.width)
        tokens = ops.relu(_linear(weights, "neighbours.embed", neighbours, ops))
        size = tokens.shape[1]
        tokens = tokens.reshape(-1, count, size)
        queries = _linear(weights, "neighbours.query", own, ops).reshape(-1, ATTENTION_HEADS, size)
        scores = queries @ tokens.swapaxes(1, 2) * size**-0.5
        scores = scores + (neighbours[:, 0].reshape(-1, 1, count) - 1) * _ABSENT_PENALTY
        # An extra score of 0 stands for attending to nobody, so that an empty set gives zeros.
        top = xp.clip(xp.amax(scores, 2), 0, None)[:, :, None]
        attention = xp.exp(scores - top)
        attention = attention / (attention.sum(2)[:, :, None] + xp.exp(-top))
        return (attention @ tokens).reshape(-1, ATTENTION_HEADS * size)

    def _by_type(self, table: Any, rows: Any) -> Any:
        """Looks up each row's entry in `table`, which is `[type, column]`."""
        return self.one_hot_types(rows) @ table if self.n_types > 1 else table


def _linear(weights: Weights, name: str, x: Any, ops: ArrayOps) -> Any:
    return ops.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

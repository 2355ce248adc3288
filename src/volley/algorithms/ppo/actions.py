"""Samples actions from the policy's outputs in numpy. `loss` has the same distribution in torch."""

from itertools import accumulate, pairwise

import numpy as np

from volley.envs.spec import EnvSpec
from volley.plugin import Array

MASKED_LOGIT = -1e9  # It is finite, so that masking never gives 0/0.


class ActionDistribution:
    """Draws an action's discrete parts from categoricals, and continuous ones from Gaussians.

    All agent types share one layout. A type that lacks a discrete part always takes option 0
    there, and a continuous part that it lacks does not count towards the log-probability.

    The methods take the policy's `outputs` `[row, output]`, the agent `types` `[row]`, and boolean
    action `masks` `[row, option]`, which have no columns if the env gives none.

    Attributes:
        logits: For each discrete part, the output columns of its logits.
        means: The output columns of the Gaussians' means.
        log_stds: The output columns of their log standard deviations.
        options: Boolean `[type, option]`, which is true for the options that a type has.
        continuous: `[type, continuous part]`, which is 1 for the parts that a type has.
        masked: Whether any option can ever be forbidden.
    """

    def __init__(self, spec: EnvSpec) -> None:
        self.logits = [slice(*ends) for ends in pairwise(accumulate(spec.choices, initial=0))]
        types, logits, reals = len(spec.kinds), sum(spec.choices), spec.continuous_size
        self.means = slice(logits, logits + reals)
        self.log_stds = slice(logits + reals, logits + 2 * reals)
        self.options = np.zeros((types, logits), bool)
        self.continuous = np.zeros((types, reals), np.float32)
        self._centre, self._radius = np.zeros_like(self.continuous), np.ones_like(self.continuous)
        self._limit = np.full_like(self.continuous, np.inf)
        for index, agent_type in enumerate(spec.kinds):
            for part, count in zip(self.logits, agent_type.choices + [1] * logits, strict=False):
                self.options[index, part.start : part.start + count] = True
            self.continuous[index, : len(agent_type.bounds)] = 1
            for column, bounds in enumerate(agent_type.bounds):
                if bounds:
                    self._centre[index, column] = (bounds[1] + bounds[0]) / 2
                    self._radius[index, column] = (bounds[1] - bounds[0]) / 2
                    self._limit[index, column] = 1
        self.masked = spec.masked or not self.options.all()

    def sample(
        self, outputs: Array, types: Array, masks: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Samples an action for each row, on the policy's scale, with its log-probability."""
        logits, count = self._masked_logits(outputs, types, masks), len(outputs)
        columns, log_probs = [], np.zeros(count, np.float32)
        for part in self.logits:
            shifted = logits[part] - logits[part].max(0)
            cumulative = np.exp(shifted).cumsum(0)
            chosen = (cumulative <= cumulative[-1] * rng.random(count, np.float32)).sum(0)
            log_probs += shifted[chosen, np.arange(count)] - np.log(cumulative[-1])
            columns.append(chosen[:, None])
        if self.continuous.size:
            log_std = outputs[:, self.log_stds]
            noise = rng.standard_normal(log_std.shape, np.float32)
            log_density = -0.5 * (noise**2 + np.float32(np.log(2 * np.pi))) - log_std
            log_probs += np.einsum("ij,ij->i", log_density, self.continuous[types])
            columns.append(outputs[:, self.means] + np.exp(log_std) * noise)
        return np.concatenate(columns, axis=1, dtype=np.float32), log_probs

    def mode(self, outputs: Array, types: Array, masks: Array) -> Array:
        """Returns the greedy action of each row, on the policy's scale."""
        logits = self._masked_logits(outputs, types, masks)
        columns = [logits[part].argmax(0)[:, None] for part in self.logits]
        return np.concatenate([*columns, outputs[:, self.means]], axis=1, dtype=np.float32)

    def to_env_units(self, actions: Array, types: Array) -> Array:
        """Clips each bounded continuous part to -1 and 1, and rescales it to the env's bounds."""
        if not self.continuous.size:
            return actions
        discrete, continuous = np.split(actions, [len(self.logits)], axis=1)
        limit = self._limit[types]
        continuous = self._centre[types] + self._radius[types] * np.clip(continuous, -limit, limit)
        return np.concatenate([discrete, continuous], axis=1)

    def _masked_logits(self, outputs: Array, types: Array, masks: Array) -> Array:
        """Returns the logits as `[option, row]`, since numpy reduces a short last axis slowly."""
        logits = outputs[:, : self.means.start]
        if self.masked:
            allowed = self.options[types] & masks if masks.size else self.options[types]
            logits = np.where(allowed, logits, np.float32(MASKED_LOGIT))
        return np.ascontiguousarray(logits.T)

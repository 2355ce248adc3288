"""Gives the policy a GRU (Cho et al., 2014), and carries each agent's state from step to step.

The worker keeps nothing. An agent's state is part of its input row, and the next state is the end
of its output row. So a rollout holds the state before every action, and a chunk may start anywhere.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from volley.algorithms.ppo.array_ops import ArrayOps
from volley.envs.spec import EnvSpec
from volley.envs.vector import ACTING, WAITING, TimeStep
from volley.plugin import Array


def gru(weights: Mapping[str, Any], x: Any, stored: Any, starts: Any, ops: ArrayOps) -> Any:
    """Returns the state after each row of `x`, as `[row, state]`.

    Args:
        weights: The policy's weights.
        x: The inputs `[row, feature]`.
        stored: The state that each row was played with.
        starts: None if the rows are unrelated. Otherwise they are chunks in `[time, chunk]` order,
            and this boolean `[time, chunk, 1]` is true where a row begins from its stored state.
        ops: The array library.
    """
    xp, width = ops.xp, weights["memory.state.weight"].shape[0]
    inputs = ops.linear(x, weights["memory.input.weight"], weights["memory.input.bias"])

    def cell(given: Any, state: Any) -> Any:
        own = ops.linear(state, weights["memory.state.weight"], weights["memory.state.bias"])
        (given_gates, given), (own_gates, own) = (ops.cut(y, 2 * width) for y in (given, own))
        reset, keep = ops.cut(ops.sigmoid(given_gates + own_gates), width)
        new = xp.tanh(given + reset * own)
        return new + keep * (state - new)

    if starts is None:
        return cell(inputs, stored)
    inputs, stored = (each.reshape(*starts.shape[:2], -1) for each in (inputs, stored))
    states = [stored[0]]
    for given, saved, start in zip(inputs, stored, starts, strict=True):
        states.append(cell(given, xp.where(start, saved, states[-1])))
    return xp.concatenate(states[1:])


def chunked(acting: Array, trainable: Array, fresh: Array, length: int) -> tuple[Array, Array]:
    """Lays each agent's trainable actions end to end, and cuts them into chunks of that length.

    Steps in which an agent waits are left out, since its state does not change there. The last
    chunk is filled up from the start of the first.

    Args:
        acting: Boolean `[step, env, agent]`, true where an agent acted.
        trainable: The same, for the actions that are trained on.
        fresh: The same, where the agent's state had just been reset.
        length: The number of actions in a chunk.

    Returns:
        Each action's index among the trainable ones, and whether it does not follow on from the
        action before it. Both are `[time, chunk]`.
    """
    slot, step = np.nonzero(trainable.reshape(len(trainable), -1).T)
    flat = step * trainable[0].size + slot
    turn = acting.cumsum(0).ravel()[flat]
    follows = (np.diff(slot, prepend=-1) == 0) & (np.diff(turn, prepend=0) == 1)
    rows, starts = trainable.ravel().cumsum()[flat] - 1, ~follows | fresh.ravel()[flat]
    length = min(length, len(rows))
    shape = -(-len(rows) // length), length
    return np.resize(rows, shape).T.copy(), np.resize(starts, shape).T.copy()


class AgentMemory:
    """Holds the state of every agent in a vector of envs. It has no columns without `net.memory`.

    Attributes:
        states: float32 `[env, agent, state]`.
    """

    def __init__(self, spec: EnvSpec, timestep: TimeStep, width: int) -> None:
        self._timestep, self._reuses_slots = timestep, not spec.forms
        self.states = np.zeros((*timestep.status.shape, width), np.float32)

    def remember(self, acting: Array, outputs: Array) -> None:
        """Takes the policy's outputs for the agents at these indices into `[env * agent]`."""
        if width := self.states.shape[2]:
            self.states.reshape(-1, width)[acting] = outputs[:, -width:]

    def forget_ended(self) -> None:
        """Resets the agents that have ended. Call it just before each step of the envs."""
        if not self.states.size:
            return
        self.states[self._timestep.ended] = 0
        # A slot of a Python env is the same agent all episode. A built-in env gives it to another.
        if self._reuses_slots:
            status = self._timestep.status
            self.states[(status != ACTING) & (status != WAITING)] = 0

"""Responds to a change of context: it recalls that context's net, or frees the net to learn it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.contexts import ContextState, ContextTracker, Switch
from volley.algorithms.continual.inputs import transitions_of
from volley.algorithms.ppo.layers import Dense
from volley.algorithms.ppo.rollout_buffer import RolloutBatch
from volley.algorithms.ppo.update import PpoTrainer
from volley.plugin import Tensors

_RELEARNING_BATCHES = 20  # A context is new for so many batches.


class Adaptation:
    """Keeps a context tracker for each task, and the weights that each context was left with."""

    def __init__(self, config: ContinualConfig, trainer: PpoTrainer) -> None:
        self._config, self._trainer, self._policy = config, trainer, config.policy()
        self._trackers: dict[int, ContextTracker] = {}
        self._weights: dict[tuple[int, int], Tensors] = {}  # by task and context

    def observe(
        self, batch: RolloutBatch, tasks: Sequence[int], rng: np.random.Generator
    ) -> dict[int, Switch]:
        """Returns the switches among the batch's tasks. Call it before any training on them."""
        switches, drift = {}, self._config.drift
        for task in tasks if drift.enabled and drift.contexts else ():
            tracker = self._trackers.setdefault(task, ContextTracker(drift))
            if switch := tracker.observe(transitions_of(self._policy, batch, task), rng):
                switches[task] = switch
                if switch.alarm:
                    self._weights[task, switch.origin] = self._trainer.weights()
        for task, context in list(self._weights):
            if context not in self._trackers[task].memories:
                del self._weights[task, context]
        return switches

    def unsettled(self, tasks: Sequence[int]) -> list[int]:
        """Returns those of the tasks whose context is in doubt or on trial."""
        return [t for t in tasks if t in self._trackers and not self._trackers[t].settled]

    def followed(self, tasks: Sequence[int]) -> list[int]:
        """Returns those of the tasks whose context has just taken over a cheap change."""
        return [t for t in tasks if t in self._trackers and self._trackers[t].followed]

    def passes(self, tasks: Sequence[int]) -> int:
        """Returns how often to train on a batch. In a new context, steps are dearer than time."""
        states = (self._trackers[task].state for task in tasks if task in self._trackers)
        relearning = any(state.fresh and state.age <= _RELEARNING_BATCHES for state in states)
        return self._config.drift.passes if relearning else 1

    def statistics(self, tasks: Sequence[int]) -> dict[str, float]:
        """Returns the context, if just one task is being trained on."""
        tracker = self._trackers.get(tasks[0]) if len(tasks) == 1 else None
        return {"context": tracker.state.current} if tracker else {}

    def load_net(self, task: int, switch: Switch, rng: np.random.Generator) -> None:
        """Gives the net a known context's weights, or those to start a new one from."""
        net = self._trainer.net
        net.load_weights(self._weights[task, switch.context if switch.known else switch.origin])
        if not switch.known:
            shrink_and_perturb(net, self._config.drift.shrink * switch.loss, rng)
        for optimizer in self._trainer.optimizer.optimizers:
            optimizer.state.clear()

    def state_dict(self) -> Tensors:
        tensors = {}
        for task, tracker in self._trackers.items():
            tensors[f"{task}/state"] = np.frombuffer(
                tracker.state.model_dump_json().encode(), np.uint8
            )
            tensors |= {f"{task}/memory/{c}": memory for c, memory in tracker.memories.items()}
        for (task, context), weights in self._weights.items():
            tensors |= {f"{task}/net/{context}/{name}": array for name, array in weights.items()}
        return tensors

    def load_state_dict(self, tensors: Tensors) -> None:
        for key, array in tensors.items():
            task, kind, *rest = key.split("/")
            tracker = self._trackers.setdefault(int(task), ContextTracker(self._config.drift))
            if kind == "state":
                tracker.state = ContextState.model_validate_json(array.tobytes())
            elif kind == "memory":
                tracker.memories[int(rest[0])] = array
            else:
                self._weights.setdefault((int(task), int(rest[0])), {})[rest[1]] = array


@torch.no_grad()
def shrink_and_perturb(net: nn.Module, share: float, rng: np.random.Generator) -> None:
    """Moves the weights that share of the way to new random ones (Ash and Adams, 2020).

    A net that has mastered one world is too sure of itself to explore the next, and slow to learn.
    """
    generator = torch.Generator().manual_seed(int(rng.integers(1 << 62)))
    for layer in net.modules():
        if isinstance(layer, Dense):
            fresh = nn.init.orthogonal_(torch.empty(layer.weight.shape), layer.gain, generator)
            layer.weight.lerp_(fresh.to(layer.weight.device), share)
            layer.bias.mul_(1 - share)

"""Takes the gradient steps of one update, and holds the policy still once it has moved too far."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from volley.training.optimizer import NetOptimizer

Losses = dict[str, Tensor]


class HostSteps:
    """Reads the KL divergence and checks the gradient at every step, which is free on a CPU.

    Args:
        step: Takes a gradient step on a loss, and returns whether the gradient was finite.
        kl_stop: The KL divergence past which only the critic trains.

    Attributes:
        stopped: Whether the policy's losses need no longer be computed.
    """

    def __init__(self, step: Callable[[Tensor], bool], kl_stop: float) -> None:
        self._step, self._kl_stop, self.stopped = step, kl_stop, False
        self._history: dict[str, list[Tensor]] = defaultdict(list)

    def observe_kl(self, kl: Tensor) -> None:
        self.stopped = kl.item() > self._kl_stop

    def take(self, value: Tensor, policy_terms: Iterable[Tensor], losses: Losses) -> None:
        """Steps on the sum of the value loss and the policy's terms, and records `losses`."""
        if self._step(sum(policy_terms, value)):
            for name, loss in losses.items():
                self._history[name].append(loss.detach())

    def end_epoch(self) -> None:
        """Does nothing, since every step has been checked."""

    def means(self) -> dict[str, float]:
        """Returns the mean of each loss over the steps that were taken."""
        return {name: torch.stack(values).mean().item() for name, values in self._history.items()}


class DeviceSteps:
    """Does what `HostSteps` does with masks on a GPU, and reads the results once an epoch.

    From the KL stop to the end of that epoch, the policy's weights are put back after each step.
    Its optimiser's moments decay meanwhile, which they do not on a CPU.

    Args:
        step: Takes a gradient step on a loss, and returns 1 if it was skipped, or else 0.
        kl_stop: The KL divergence past which only the critic trains.
        optimizer: Counts the skipped steps.
        policy: The policy's parameters.
    """

    def __init__(
        self,
        step: Callable[[Tensor], Tensor],
        kl_stop: float,
        optimizer: NetOptimizer,
        policy: Iterable[Tensor],
    ) -> None:
        self._step, self._kl_stop, self._optimizer = step, kl_stop, optimizer
        self._policy = [parameter.detach() for parameter in policy]
        self._before = [torch.empty_like(parameter) for parameter in self._policy]
        self._held, self.stopped = self._policy[0].new_zeros((), dtype=torch.bool), False
        self._names: list[str] = []
        self._records: list[Tensor] = []
        self._history: dict[str, list[float]] = defaultdict(list)

    def observe_kl(self, kl: Tensor) -> None:
        self._held = self._held | (kl > self._kl_stop)

    def take(self, value: Tensor, policy_terms: Iterable[Tensor], losses: Losses) -> None:
        policy = sum(policy_terms, torch.zeros_like(value))
        torch._foreach_copy_(self._before, self._policy)
        skipped = self._step(value + torch.where(self._held, 0, policy))
        held = self._held.float()
        torch._foreach_lerp_(self._policy, self._before, [held.expand_as(p) for p in self._policy])
        self._names = list(losses)
        self._records.append(torch.stack([skipped, held, *losses.values()]).detach())

    def end_epoch(self) -> None:
        records, self._records = torch.stack(self._records).tolist(), []
        for skipped, held, *losses in records:
            self._optimizer.count_step(finite=not skipped)
            for name, loss in zip(self._names, losses, strict=True):
                # As on a CPU, the step that passes the limit still reports its divergence.
                if not skipped and (name == "value" or not self.stopped):
                    self._history[name].append(loss)
            self.stopped = bool(held)

    def means(self) -> dict[str, float]:
        return {name: sum(values) / len(values) for name, values in self._history.items()}

"""Takes gradient steps on a GPU, in a CUDA graph, and waits for it only to read the losses."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from volley.algorithms.alphazero.base_net import PolicyValueNet
from volley.algorithms.alphazero.config import Config
from volley.algorithms.alphazero.loss import Batch
from volley.algorithms.alphazero.step import TrainingStep
from volley.algorithms.alphazero.step_race import Trainable, fastest_step
from volley.inference.precision import half_dtypes
from volley.training.loss_scale import LossScale
from volley.training.optimizer import NetOptimizer

log = logging.getLogger(__name__)

LOGGING_STEPS = 16
"""The losses are read back once in so many steps, which also bounds the GPU's queue."""


class CudaStep(TrainingStep):
    """Keeps all that a step reads in tensors that never move, so that a graph can replay it.

    Its first step is eager fp32, and makes the optimisers' state. Then the faster ways are checked
    and raced. It must be made anew if the net or the optimisers get other tensors after that.

    The GPU skips a step whose gradient is not finite by itself, and the host hears of that with the
    losses. Between two readings, each call returns the last losses that were read.
    """

    def __init__(
        self, config: Config, net: PolicyValueNet, average: PolicyValueNet, optimizer: NetOptimizer
    ) -> None:
        super().__init__(config, net, average, optimizer)
        torch.backends.cudnn.benchmark = True
        self._average, self._halves = average, half_dtypes()[:1]
        self._loss_scale = LossScale() if torch.float16 in self._halves else None
        self._rate, self._share = (torch.zeros((), device="cuda") for _ in range(2))
        self._batch: Batch | None = None
        self._result: Tensor | None = None  # This has each loss, and then 1 if it was skipped.
        self._names: list[str] = []
        self._fastest: Callable[[], object] | None = None
        self._unread: list[Tensor] = []
        self._losses: dict[str, float] = {}

    def __call__(self, batch: Batch, *, rate: float, span: float, step: int) -> dict[str, float]:
        batch = self._upload(batch)
        self._rate.fill_(rate)
        self._share.fill_(1 / span)
        self._fastest() if self._fastest else self._run(torch.float32)
        self._measure_statistics(batch, span, step)
        assert self._result is not None
        self._unread.append(self._result.clone())
        if not self._fastest or len(self._unread) >= LOGGING_STEPS:
            self._read_losses()
        if not self._fastest and self._losses:  # A step that was skipped is no reference.
            trainable = Trainable(self._run, self._net, self._state, self._result)
            name, self._fastest = fastest_step(trainable, self._halves)
            log.info("the training step is %s", name)
        return dict(self._losses)

    def scaler_state(self) -> dict[str, Any]:
        return self._loss_scale.state_dict() if self._loss_scale else {}

    def load_scaler_state(self, state: dict[str, Any]) -> None:
        if self._loss_scale and state:
            self._loss_scale.load_state_dict(state)

    def _upload(self, batch: Batch) -> Batch:
        if self._batch is None:
            self._batch = Batch(*(torch.empty_like(tensor, device="cuda") for tensor in batch))
        for target, tensor in zip(self._batch, batch, strict=True):
            # torch does not reuse pinned memory until the copy from it has ended.
            target.copy_(tensor.pin_memory(), non_blocking=True)
        return self._batch

    def _run(self, dtype: torch.dtype) -> None:
        """Queues a whole step on the uploaded batch."""
        assert self._batch is not None
        scaler = self._loss_scale if dtype == torch.float16 else None
        scale, size = scaler.scale if scaler else None, len(self._batch.rows)
        backward = partial(self._backward, self._batch, dtype=dtype, scale=scale)
        if torch.cuda.is_current_stream_capturing():  # A graph would keep a failed attempt too.
            self._names, means = backward(self._splitter.parts(size))
        else:
            self._names, means = self._splitter.run_split(size, backward)
        skipped = self._optimizer.step_on_device(self._rate, scale)
        self._averaging.update(self._share * (1 - skipped))
        if scaler:
            scaler.update(skipped)
        result = torch.cat([means, skipped[None]])
        self._result = result if self._result is None else self._result.copy_(result)

    def _read_losses(self) -> None:
        results, self._unread = torch.stack(self._unread).cpu().numpy(), []
        for skipped in results[:, -1]:
            self._optimizer.count_step(finite=not skipped)
        taken = results[results[:, -1] == 0, :-1]
        means = zip(self._names, taken.mean(axis=0).tolist(), strict=True) if len(taken) else ()
        self._losses = dict(means)

    def _state(self) -> list[list[Tensor]]:
        """Returns what a step changes: the net, its average, and the optimisers' state."""
        states = (s for optimizer in self._optimizer.optimizers for s in optimizer.state.values())
        return [
            *([*net.parameters(), *net.buffers()] for net in (self._net, self._average)),
            [tensor for state in states for tensor in state.values()],
        ]

"""Trains continual RL's policy, by PPO on each batch with losses that protect old tasks."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from volley.algorithms.continual.adaptation import Adaptation
from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.contexts import Switch
from volley.algorithms.continual.ensemble import EnsembleCritic
from volley.algorithms.continual.ewc import Ewc
from volley.algorithms.continual.exploration import IntrinsicReward, UniformKlPenalty
from volley.algorithms.continual.given_policy import GivenPolicy
from volley.algorithms.continual.rehearsal import Rehearsal
from volley.algorithms.continual.replay_buffer import TaskReplayBuffer
from volley.algorithms.continual.rewards import RewardMixer
from volley.algorithms.continual.rollout_info import RolloutInfo
from volley.algorithms.continual.schedule import TaskSchedule
from volley.algorithms.continual.stages import EXPLORATION
from volley.algorithms.continual.task_monitor import TaskMonitor
from volley.algorithms.ppo.learner import PpoLearner
from volley.algorithms.ppo.rollout_buffer import RolloutBatch
from volley.algorithms.ppo.update import AuxLoss, PpoTrainer
from volley.plugin import (
    Array,
    DirectsActors,
    Experience,
    IssuesJobs,
    Job,
    KeepsReplay,
    LearnerState,
    Tensors,
)

log = logging.getLogger(__name__)

_UNCERTAINTY_INTERVAL = 20  # Each task's uncertainty is measured once in this many updates.
_DISTILLATION_BATCHES = 100  # So many teach one of several tasks the policy of another context.
_OLD_EPISODES_WEIGHT = 1e-9  # The last task's episodes stand in only until one of the next ends.


class _Stateful(Protocol):
    def state_dict(self) -> Tensors: ...
    def load_state_dict(self, tensors: Tensors) -> None: ...


class ContinualLearner(PpoLearner, KeepsReplay, DirectsActors, IssuesJobs):
    """Trains on the scheduled task while it rehearses the others. Its directive is the block."""

    def __init__(self, config: ContinualConfig) -> None:
        super().__init__(config, PpoTrainer(config, lambda _: EnsembleCritic(config)))
        self._config, self._schedule = config, TaskSchedule(config)
        self.replay, self._mixer = TaskReplayBuffer(config), RewardMixer(config)
        self._rehearsal = Rehearsal(config, self.trainer, self.replay)
        explores = config.exploration.enabled and config.exploration.method != "none"
        self._intrinsic = IntrinsicReward(config, self.trainer) if explores else None
        self.ewc = Ewc(config, self.trainer) if config.ewc.enabled else None
        self._adaptation = Adaptation(config, self.trainer)
        self._given = GivenPolicy(config, self.trainer)
        self._switched_at = -1  # This is the last weights version from before a switch of context.
        self.monitor = TaskMonitor(config, self.replay.drop)
        self._n_stages, self._updates = len(config.stages()), 0
        self._added_stages: set[int] = set()  # The last start did not have these.
        self._dormant: Tensors = {}  # A part that is switched off keeps its state for later.

    def warm_start(self, weights: Mapping[str, Tensors]) -> None:
        """Anchors a policy that comes without a critic. An online run has its trials instead."""
        super().warm_start(weights)
        if self.trainer.critic_warm_up and not self._config.SERVES_CLIENTS:
            self._given.start()

    def add_experience(self, experience: Experience, total_rows: int) -> None:
        *parts, last = experience.parts
        info = RolloutInfo.model_validate_json(last)
        if not all(0 <= stage < self._n_stages for stage in info.stages.values()):
            raise ValueError("a rollout names a stage that does not exist")
        if info.block is not None:  # Without a directive, it may have played a task out of turn.
            self.buffer.add(replace(experience, parts=parts))
            if self._given.anchor:
                self._given.anchor.count_episodes(len(info.episodes))
            self.monitor.on_rollout(info)
            self._schedule.count_episodes(info)

    def train_step(self, progress: float) -> dict[str, float] | None:
        config, monitor = self._config, self.monitor
        self.update_progress(progress)
        if missed := sorted(self._added_stages - self._schedule.remaining(self.progress)):
            log.warning("The schedule has passed the new tasks. Set schedule.order=%s.", missed)
        self._added_stages = set()
        if config.evaluation.enabled:
            monitor.evals.on_progress(self.progress)
        if (batch := self.buffer.take()) is None:
            return None
        fresh = batch.trainable & (batch.rollout.versions > self._switched_at)[..., None]
        if not fresh.any():
            return None
        batch = replace(batch, trainable=fresh)
        self._updates += 1
        rng = np.random.default_rng([config.seed, self._updates])
        active = np.unique(batch.rollout.task[:-1][batch.trainable[..., 0]]).tolist()
        if monitor.history.playing and set(active).isdisjoint(monitor.history.playing):
            self.buffer.recent.sums *= _OLD_EPISODES_WEIGHT
        monitor.on_batch(active)
        schedules, earned = map(monitor.exploration, active), self.buffer.statistics().get("return")
        self._given.observe([*schedules], earned, first=self._updates == 1)
        switches = self._adaptation.observe(batch, active, rng)
        for task in self._adaptation.followed(active):
            text = f"task {task} changed at little cost, and stays in its context"
            monitor.history.add_event("context", task, text)
        monitor.check_returns(self._adaptation.unsettled(active))
        losses = self._update(batch, active, rng)
        for task, switch in switches.items():
            self._switch_context(batch, task, switch, rng)
        return losses

    def _update(
        self, batch: RolloutBatch, active: list[int], rng: np.random.Generator
    ) -> dict[str, float]:
        """Trains by PPO, with the losses that keep up exploration and protect the other tasks."""
        config, monitor = self._config, self.monitor
        aux_losses: list[AuxLoss] = [self._given.anchor] if self._given.anchor else []
        if self.ewc:
            for task in self.ewc.update(batch, active, rng):
                monitor.history.add_event("anchor", task, f"task {task} has left: weights anchored")
            aux_losses.append(self.ewc)
        if config.exploration.enabled and config.exploration.dither and config.spec.choices:
            weight = max(monitor.exploration(task).dither(config.exploration) for task in active)
            aux_losses.append(UniformKlPenalty(self.trainer.distribution, weight))
        cloning, priorities = None, monitor.replay_priorities(sorted(self.replay.by_task))
        if config.replay.enabled and priorities:
            old = self._rehearsal.sample(int(batch.trainable.sum()), priorities, rng)
            cloning = self._rehearsal.cloning(old)
            aux_losses += [cloning] if len(old.samples) else []
        rewards = self._rewards(batch, active)
        for _ in range(self._adaptation.passes(active)):
            losses = self.trainer.update(batch, rewards, self.progress, aux_losses)

        if cloning:
            self.replay.update_errors(cloning.rehearsed())
            self._train_on_replay(priorities, rng)
        if config.replay.enabled:
            self._rehearsal.store(batch, self._seconds(), rng)
            if config.ensemble.enabled and self._updates % _UNCERTAINTY_INTERVAL == 0:
                monitor.on_uncertainty(self._rehearsal.uncertainties())
        return losses

    def _switch_context(
        self, batch: RolloutBatch, task: int, switch: Switch, rng: np.random.Generator
    ) -> None:
        """Gives a task its new context's policy, and leaves the other tasks theirs."""
        alone = self.monitor.history.stages.keys() <= {task}
        rehearsed = self._config.replay.enabled and bool(self.replay.by_task.keys() - {task})
        self.monitor.on_switch(task, switch, loaded=alone or rehearsed)
        self._mixer.reset(task)
        self._switched_at = self.buffer.version
        if alone:
            self._adaptation.load_net(task, switch, rng)
        elif rehearsed:
            # The tasks share the net, so the context's weights only teach it, on this batch.
            shared, rollout = self.trainer.weights(), batch.rollout
            self._adaptation.load_net(task, switch, rng)
            steps = np.argwhere(batch.trainable[..., 0] & (rollout.task[:-1] == task))
            self._rehearsal.store_steps(rollout, steps, self._seconds())
            self.trainer.net.load_weights(shared)
            priorities = dict.fromkeys(self.replay.by_task, 1.0)
            self._rehearsal.train(priorities, _DISTILLATION_BATCHES, self.progress, rng)
            self.replay.drop(task)

    def _seconds(self) -> float:
        return self.progress * 60 * self._config.horizon_minutes

    def _rewards(self, batch: RolloutBatch, active: Sequence[int]) -> Array:
        """Mixes the env's reward components and the intrinsic reward into `[step, env, agent]`."""
        rollout, acted = batch.rollout, batch.rollout.acting[..., 0]
        components = np.ascontiguousarray(rollout.rewards[:, :, 0][acted].T)
        if self._intrinsic:
            components[EXPLORATION] += self._intrinsic.reward_and_train(rollout, acted)
        weights = {task: self.monitor.exploration_weight(task) for task in active}
        rewards = np.zeros(batch.trainable.shape, np.float32)
        rewards[acted, 0] = self._mixer.mix(components, rollout.task[:-1][acted], weights)
        return rewards

    def _train_on_replay(self, priorities: Mapping[int, float], rng: np.random.Generator) -> None:
        """Trains on extra batches of old samples while a task has fallen, mostly of that task."""
        count = self._config.recovery.batches
        if count and not priorities.keys().isdisjoint(self.monitor.fallen):
            self._rehearsal.train(priorities, count, self.progress, rng)

    def directive(self) -> bytes:
        return b"%d" % self._schedule.block(self.progress)

    def take_jobs(self) -> Sequence[Job]:
        return self.monitor.evals.take_jobs()

    def job_done(self, job: Job, result: bytes | None) -> None:
        if column := self.monitor.evals.job_done(job, result):
            self.monitor.on_evaluation(column)

    def on_published(self, version: int, seconds: float) -> None:
        super().on_published(version, seconds)
        self.monitor.history.now.version, self.monitor.history.now.seconds = version, seconds
        self.monitor.evals.on_published(version)

    def pinned_versions(self) -> set[int]:
        return self.monitor.evals.pinned_versions()

    def replay_bytes(self) -> int:
        return len(self.replay) * self.replay.dtype.itemsize

    def limit_replay(self, max_bytes: int) -> None:
        self.replay.limit_bytes(max_bytes)

    def statistics(self) -> dict[str, float]:
        own = self._mixer.statistics | {"replay_samples": len(self.replay)}
        own |= self._adaptation.statistics(self.monitor.history.playing)
        return self.monitor.statistics() | self.buffer.statistics() | own

    def save_state(self) -> LearnerState:
        state = super().save_state()
        state.tensors.update(self._dormant)
        for prefix, part in self._checkpointed().items():
            own = {} if part is None else part.state_dict()
            state.tensors.update({prefix + key: array for key, array in own.items()})
        state.values.update(updates=self._updates, stages=self._n_stages)
        state.values["schedule"] = [*self._schedule.position]
        state.values["reflection"] = self.monitor.state.model_dump(mode="json")
        return state

    def load_state(self, state: LearnerState) -> None:
        """Restores a checkpoint. A part that has never been on starts from nothing."""
        super().load_state(state)
        tensors, values = state.tensors.items(), state.values
        for prefix, part in self._checkpointed().items():
            own = {key: array for key, array in tensors if key.startswith(prefix)}
            if part is None:
                self._dormant |= own
            elif own:
                part.load_state_dict({key.removeprefix(prefix): own[key] for key in own})
        self._updates, self._schedule.position = values["updates"], tuple(values["schedule"])
        self._added_stages = set(range(values["stages"], self._n_stages))
        self.monitor = TaskMonitor(self._config, self.replay.drop, values["reflection"])

    def _checkpointed(self) -> dict[str, _Stateful | None]:
        """Returns the parts that hold tensors, or None if they are off, by their keys' prefix."""
        parts: dict[str, _Stateful | None] = {"ppo/": self.trainer, "layers/": self._mixer}
        parts |= {"replay/": self.replay, "novelty/": self._intrinsic, "ewc/": self.ewc}
        drift = self._config.drift
        parts["contexts/"] = self._adaptation if drift.enabled and drift.contexts else None
        return parts | {"given/": self._given}

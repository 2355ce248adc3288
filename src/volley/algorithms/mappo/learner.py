"""Trains MAPPO's policy on each batch as it arrives, advances the schedules, and evaluates."""

import json
from collections.abc import Mapping

import numpy as np

from volley.algorithms.mappo.config import MappoConfig
from volley.algorithms.mappo.eval_scheduler import EvalScheduler, EvalState
from volley.algorithms.mappo.imitation import Imitation
from volley.algorithms.mappo.lagrangian import LagrangeMultiplier, MultiplierState
from volley.algorithms.ppo.cloning.anchor import PolicyAnchor
from volley.algorithms.ppo.learner import PpoLearner
from volley.algorithms.ppo.networks import PolicyNet
from volley.algorithms.ppo.rollout import Rollout
from volley.algorithms.ppo.update import PpoTrainer
from volley.envs import catalog
from volley.errors import Halt
from volley.plugin import (
    LATEST,
    Array,
    DirectsActors,
    Experience,
    IssuesJobs,
    Job,
    LearnerState,
    Tensors,
)

_FIRST_MESSAGE_GAIN = 50  # This makes the first messages about as large as their noise.


class MappoLearner(PpoLearner, DirectsActors, IssuesJobs):
    """Weights the rewards by their schedules and any constraint, and directs the actors' envs."""

    def __init__(self, config: MappoConfig) -> None:
        super().__init__(config, PpoTrainer(config))
        self._config, self._evals = config, EvalScheduler(config, EvalState())
        _start_talking(self.trainer.net, _message_columns(config))
        self._imitation: Imitation | None = None
        self._past_imitation = False
        limit = config.cost_limit()
        self._multiplier = None if limit is None else LagrangeMultiplier(config.constraint, limit)
        self._anchor: PolicyAnchor | None = None

    def warm_start(self, weights: Mapping[str, Tensors]) -> None:
        """Anchors a policy that comes without a critic, such as a clone."""
        super().warm_start(weights)
        self._past_imitation = True
        if self.trainer.critic_warm_up and self._config.net.memory == "none":
            self._anchor = PolicyAnchor(self.trainer, self._config.fleet.games)

    def add_experience(self, experience: Experience, total_rows: int) -> None:
        stats = self.buffer.add(experience)
        if self._anchor:
            self._anchor.count_episodes(stats.episodes)
        if self._multiplier and not self._imitates():
            self._multiplier.observe(*stats.moments(self._config.constraint.metric))

    def train_step(self, progress: float) -> dict[str, float] | None:
        self.update_progress(progress)
        imitates = self._imitates()
        if (batch := self.buffer.take()) is None:
            return None
        if imitates:
            self.trainer.critic_warm_up = 1
            losses = self.trainer.update(batch, self._rewards(batch.rollout), self.progress)
            self._imitation = self._imitation or Imitation(self._config, self.trainer)
            return losses | {"imitation": self._imitation.train(self.progress)}
        self._imitation, self._past_imitation = None, True
        if self._multiplier:
            self._multiplier.update(self.progress)
        if self._anchor:
            self._anchor.observe(self.buffer.statistics().get("return"))
            self._anchor = None if self._anchor.expired else self._anchor
        aux_losses = [self._anchor] if self._anchor else []
        return self.trainer.update(batch, self._rewards(batch.rollout), self.progress, aux_losses)

    def directive(self) -> bytes:
        return json.dumps(self._config.scheduled_arguments(self.progress)).encode()

    def on_published(self, version: int, seconds: float) -> None:
        super().on_published(version, seconds)
        training = self.buffer.statistics()
        self._evals.on_published(
            version, seconds=seconds, progress=self.progress, training=training
        )

    def take_jobs(self) -> list[Job]:
        return self._evals.take_jobs()

    def job_done(self, job: Job, result: bytes | None) -> None:
        self._evals.job_done(job, result)

    def pinned_versions(self) -> list[int]:
        return self._evals.pinned_versions()

    def best_version(self) -> int:
        return self._evals.state.champion.best_version() if self._evals.enabled else LATEST

    def statistics(self) -> dict[str, float]:
        config, weights = self._config, self._config.reward_weights(self.progress)
        scheduled = config.scheduled_arguments(self.progress)
        scheduled |= {f"{name}_weight": weights[name] for name in config.schedules.rewards}
        metrics = self.buffer.statistics() | self._evals.state.metrics
        metrics |= self._multiplier.statistics() if self._multiplier else {}
        return metrics | {f"schedule/{k}": v for k, v in scheduled.items()}

    def save_state(self) -> LearnerState:
        state = super().save_state()
        values = state.values | {"evaluation": self._evals.state.model_dump()}
        values["past_imitation"] = self._past_imitation
        if self._multiplier:
            values["multiplier"] = self._multiplier.state.model_dump()
        anchor = self._anchor.state_dict() if self._anchor else {}
        return LearnerState(self.trainer.state_dict() | anchor | state.tensors, values)

    def load_state(self, state: LearnerState) -> None:
        super().load_state(state)
        self.trainer.load_state_dict(state.tensors)
        if "anchor.progress" in state.tensors:
            self._anchor = PolicyAnchor(self.trainer, self._config.fleet.games)
            self._anchor.load_state_dict(state.tensors)
        self._evals.state = EvalState.model_validate(state.values.get("evaluation", {}))
        self._past_imitation = state.values.get("past_imitation", True)
        if self._multiplier and (saved := state.values.get("multiplier")):
            self._multiplier.load_state(MultiplierState.model_validate(saved))

    def _imitates(self) -> bool:
        """Returns whether the policy learns from the expert, and only the critic from a batch."""
        return not self._past_imitation and self.buffer.steps < self._config.imitation.steps

    def _rewards(self, rollout: Rollout) -> Array:
        """Returns `[step, env, agent]`: the weighted components, less the multiplier's penalty."""
        weights, cost_weight = self._config.reward_weights(self.progress), 0.0
        if self._multiplier and (component := self._config.constraint.component):
            weights[component] *= self._multiplier.value
        elif self._multiplier:
            if (lowest := rollout.costs.min()) < 0:
                raise Halt(
                    f'The env gave an info["cost"] of {lowest:g}, for which a constraint would '
                    "reward it. Give costs from 0 up."
                )
            cost_weight = self._multiplier.value
        rewards: Array = np.einsum("...c,c", rollout.rewards, np.array([*weights.values()], "f4"))
        return rewards - cost_weight * rollout.costs[..., 0] if cost_weight else rewards


def _message_columns(config: MappoConfig) -> range:
    """Returns which of an action's continuous parts are its learned message."""
    hook = getattr(catalog.env_module(config.env), "message_columns", None)
    return hook(config.spec) if hook else range(config.spec.message_bytes)


def _start_talking(net: PolicyNet, columns: range) -> None:
    """Makes an untrained agent's message depend on what it observes, if only in a random way.

    Nobody learns to listen to pure noise, and nobody learns to speak until somebody listens.
    """
    spec = net.policy.spec
    if columns and hasattr(net, "heads"):  # A user's whole network has its own.
        weights, first = net.heads.weight.data, sum(spec.choices)
        by_type = weights.view(len(weights), len(spec.kinds), -1)
        by_type[..., first + columns.start : first + columns.stop] *= _FIRST_MESSAGE_GAIN

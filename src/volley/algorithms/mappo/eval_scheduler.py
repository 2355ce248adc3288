"""Issues the learner's evaluation jobs within `evaluation.share`, and keeps their results."""

import logging
import secrets
from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from volley.algorithms.mappo.champion import Champion
from volley.algorithms.mappo.config import MappoConfig
from volley.algorithms.mappo.eval_job import EvalResult, EvalSpec
from volley.envs.episodes import Episodes
from volley.plugin import Job

log = logging.getLogger(__name__)

_FIRST_SEED = 1 << 30  # `volley eval` plays other episodes, so the choice does not flatter it.
_MIN_EPISODES = 8
_MAX_FAILURES = 3  # After so many failed jobs in a row, the champion's weights count as lost.


class EvalState(BaseModel):
    """Holds what the evaluation scheduler saves in a checkpoint.

    Attributes:
        champion: The best version so far.
        metrics: The results of the last evaluation.
        after_ramp: The first version after `constraint.ramp`, once there is one.
        tick: Which of the horizon's `evaluation.count` intervals was last evaluated.
        episodes: The seeds that have been used.
        paid_steps: The env steps of training whose share has been spent.
        paid_seconds: The same, in training time.
        episode_steps: What an episode of the last job cost, in env steps.
    """

    champion: Champion = Champion()
    metrics: dict[str, float] = {}
    after_ramp: int = 0
    tick: int = -1
    episodes: int = 0
    paid_steps: float = 0
    paid_seconds: float = 0
    episode_steps: float = 0


class EvalScheduler:
    """Has the newest version challenge the champion, whenever training has paid for that.

    One job is open at a time. It is not saved, since a resumed run has a newer version to offer.
    """

    def __init__(self, config: MappoConfig, state: EvalState) -> None:
        self.state, self._settings = state, config.evaluation
        # libsumo holds one simulation in each process, and an actor's is in use for training.
        self.enabled = config.evaluation.share > 0 and config.env.name != "sumo"
        self._cost_metric, self._limit = config.constraint.metric, config.cost_limit()
        self._ramp = config.constraint.ramp
        # Under a curriculum, the return in training falls whenever the task gets harder, and under
        # a constraint as the policy gets safer. Between opposing teams, it shows no strength.
        telling = self._limit is None and not (config.has_curriculum() or config.has_opponents())
        self._watches_training = self.enabled and telling
        self._is_open, self._last_version = False, 0
        self._unissued: list[Job] = []
        self._failures = 0

    def on_published(
        self, version: int, *, seconds: float, progress: float, training: Mapping[str, float]
    ) -> None:
        """Opens an evaluation if one is due. `training` has the run's metrics."""
        state, settings, champion = self.state, self._settings, self.state.champion
        if self._watches_training and self._last_version:
            champion.observe(self._last_version, training)
        self._last_version = version
        if progress >= self._ramp and not state.after_ramp:
            state.after_ramp = version
        tick = int(progress * settings.count)
        if not self.enabled or self._is_open or tick == state.tick:
            return
        versions = [champion.challenger(version), *filter(None, [champion.version])]
        length = state.episode_steps or training.get("episode_steps", settings.max_steps)
        credit = settings.share * (training["env_steps"] - state.paid_steps)
        affordable = int(credit / len(versions) / max(1, min(length, settings.max_steps)))
        if affordable < min(_MIN_EPISODES, settings.episodes) or seconds < state.paid_seconds:
            return
        spec = EvalSpec(episodes=min(affordable, settings.episodes))
        seed, details = _FIRST_SEED + state.episodes % _FIRST_SEED, spec.model_dump_json().encode()
        # The id is random, so that a result for an earlier learner's job cannot pass for this one.
        job = Job(
            id=secrets.randbits(62), kind="eval", seed=seed, versions=versions, details=details
        )
        self._unissued.append(job)
        self._is_open = True
        state.tick, state.episodes = tick, state.episodes + spec.episodes

    def take_jobs(self) -> list[Job]:
        jobs, self._unissued = self._unissued, []
        return jobs

    def job_done(self, job: Job, data: bytes | None) -> None:
        """Takes a job's result, or raises `ValueError` if that cannot be read."""
        if data is None:
            self._failures += 1
            if self._failures >= _MAX_FAILURES:
                self.state.champion = Champion()
        elif (result := EvalResult.model_validate_json(data)).refusal:
            self.enabled = self._watches_training = False
            log.warning(
                "Training goes on without evaluations, whose envs could not be made: %s",
                result.refusal,
            )
        else:
            self._record(job, result)
            self._failures = 0
        self._is_open = False

    def pinned_versions(self) -> list[int]:
        return [self.state.champion.version, self.state.champion.peak.version]

    def _record(self, job: Job, result: EvalResult) -> None:
        state, share = self.state, self._settings.share
        played = [{k: np.array(v, float) for k, v in each.items()} for each in result.returns]
        if len(played) != len(job.versions) or not all("return" in each for each in played):
            raise ValueError("it lacks a version's returns")
        challenger, *champions = played
        gains = {name: challenger[name] - theirs[name] for theirs in champions for name in theirs}
        if self._limit is None or not champions:
            state.champion.challenge(job.versions[0], gains)
        elif not 0 < state.after_ramp <= state.champion.version:
            # So early a version may keep to the limit only because it does nothing yet.
            state.champion = Champion(version=job.versions[0])
        else:
            ours, theirs = (each.get(self._cost_metric, np.empty(0)) for each in played)
            state.champion.challenge_within(self._limit, job.versions[0], gains, ours, theirs)
        summary = Episodes(challenger).summary() | {"version": job.versions[0]}
        state.metrics = {f"eval_{k}": v for k, v in summary.items() if v is not None}
        state.paid_steps += result.steps / share
        state.paid_seconds += result.seconds / share
        state.episode_steps = result.steps / max(1, len(played) * len(challenger["return"]))

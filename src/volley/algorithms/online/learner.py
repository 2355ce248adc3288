"""Joins the parts of an online run's learner: the join of rewards, the training and the canary."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np

from volley.algorithms.online.canary import Canary, CanaryState, Takeover
from volley.algorithms.online.config import OnlineConfig
from volley.algorithms.online.records import DECISION, RecordLayout
from volley.algorithms.online.reward_join import Episode, RewardJoin
from volley.algorithms.online.training import EpisodeTrainer
from volley.errors import BadInput
from volley.plugin import (
    DirectsActors,
    Experience,
    HandlesRequests,
    KeepsReplay,
    Learner,
    LearnerState,
    ReportsMetrics,
    Tensors,
    TracksVersions,
    WarmStarts,
)
from volley.store.run import RunFolder

log = logging.getLogger(__name__)

_RECENT_EPISODES = 500
_REMEMBERED_UPLOADS = 4096
_WARNINGS = {
    "missing_rewards": "%d decisions have had no reward within online.reward_seconds.",
    "unmatched_rewards": "%d rewards were repeated, or came when no decision awaited them.",
    "unfinished_episodes": "%d episodes never ended. Give an episode's last reward done=True.",
    "crowded_out": "%d episodes were closed early, for lack of room. Raise online.max_pending.",
}


class OnlineLearner(
    Learner, ReportsMetrics, KeepsReplay, DirectsActors, TracksVersions, WarmStarts, HandlesRequests
):
    """Learns from what clients report. Its directive is the `Deployment`.

    Args:
        config: The run's settings.
        run: The run's folder, from which a rollback reads its weights.
        clock: Times the wait for rewards, which stands still while the run is stopped.
    """

    def __init__(
        self, config: OnlineConfig, run: RunFolder, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._config, self._run, self._layout = config, run, RecordLayout(config.policy())
        self._join = RewardJoin(config.online, self._layout.dtypes[DECISION])
        self._training = EpisodeTrainer(config)
        self.canary = Canary(config.canary, CanaryState(), config.online.episode_steps)
        self._clock, self._started_at = clock, clock()
        self._returns: deque[float] = deque(maxlen=_RECENT_EPISODES)
        self._uploads: dict[bytes, None] = {}  # These are the newest uploads' ids, in order.
        # The replay log is read before the checkpoint, which tells how much of it is news.
        self._backlog: list[tuple[Experience, int]] | None = []
        self._total_rows, self._seconds = 0, 0.0
        self._saved_rows = deque([0], maxlen=3)  # The run keeps as many checkpoints.
        self._warned: dict[str, int] = {}

    def add_experience(self, experience: Experience, total_rows: int) -> None:
        if self._backlog is not None:
            self._backlog.append((experience, total_rows))
            return
        self._total_rows, reports = total_rows, self._layout.unpack(experience)
        if reports.id in self._uploads:
            return
        self._uploads[reports.id] = None
        if len(self._uploads) > _REMEMBERED_UPLOADS:
            del self._uploads[next(iter(self._uploads))]
        first = reports.decisions[reports.decisions["step"] == 0]
        for episode, trial, canary in first[["episode", "trial", "canary"]].tolist():
            self.canary.on_began(episode, trial, canary=canary)
        self._take(self._join.add(reports, self._now()))

    def train_step(self, progress: float) -> Mapping[str, float] | None:
        self._take(self._join.expire(self._now()))
        self.canary.step(self._seconds)
        context, losses = self._training.context, self._training.train_step(progress)
        if context is not None and context != self._training.context:
            log.warning("The world has changed, and is now context %s.", self._training.context)
            self.canary.on_new_world()
        return losses

    def _now(self) -> float:
        return self._clock() - self._started_at

    def _take(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            self.canary.on_closed(episode.id, episode.total)
        self._returns += (episode.total for episode in episodes if episode.total is not None)
        self._training.add(episodes)

    def weights(self) -> Mapping[str, Tensors]:
        return self._training.learner.weights()

    def warm_start(self, weights: Mapping[str, Tensors]) -> None:
        self._training.warm_start(weights)

    def on_published(self, version: int, seconds: float) -> None:
        self._seconds, state = seconds, self.canary.state
        if self._backlog is None:
            state.untried = version
            return
        # This is a start's first version, which follows the loading of any checkpoint.
        if state.trial and not self._run.weights_path(state.trial.candidate).exists():
            state.trial = None
        if state.live and self._run.weights_path(state.live).exists():
            state.untried = state.untried and version
        else:
            if state.live:
                log.warning("The live version %d is gone, so %d takes over.", state.live, version)
            self.canary.take_over(Takeover(version=version, seconds=seconds, cause="start"))
        self._catch_up(self._backlog)

    def _catch_up(self, backlog: Sequence[tuple[Experience, int]]) -> None:
        """Takes the uploads that were acknowledged after the checkpoint."""
        self._backlog, saved_rows = None, self._total_rows
        ids = [upload.parts[0] for upload, _ in backlog]
        last = next(reversed(self._uploads), None)
        for upload, total_rows in backlog[ids.index(last) + 1 if last in ids else 0 :]:
            if total_rows >= saved_rows:
                try:
                    self.add_experience(upload, total_rows)
                except ValueError as error:
                    log.warning("left out experience that cannot be read: %s", error)

    def directive(self) -> bytes:
        return self.canary.deployment().model_dump_json().encode()

    def pinned_versions(self) -> set[int]:
        return self.canary.pinned_versions()

    def best_version(self) -> int:
        return self.canary.state.live

    def handle_request(self, request: bytes) -> bytes:
        """Rolls back to the version that the request names. The answer is empty, or an error."""
        try:
            weights = self._run.load_weights(version := int(request))
        except BadInput as error:
            return str(error).encode()
        # The replay buffer and the optimiser would lead back to the weights that were given up.
        self._training = EpisodeTrainer(self._config)
        self.warm_start(weights)
        self.canary.take_over(Takeover(version=version, seconds=self._seconds, cause="rollback"))
        self.canary.state.untried = 0
        log.warning("Rolled back to version %d.", version)
        return b""

    def rows_needed(self, total_rows: int) -> int:
        return total_rows - self._saved_rows[0] + 1

    def replay_bytes(self) -> int:
        return self._training.learner.replay_bytes()

    def limit_replay(self, max_bytes: int) -> None:
        self._training.learner.limit_replay(max_bytes)

    def learning_rate(self) -> float | None:
        return self._training.learner.learning_rate()

    def statistics(self) -> dict[str, float]:
        state, counts = self.canary.state, self._join.counts
        for name, text in _WARNINGS.items():
            if counts[name] > 10 * self._warned.get(name, 0):
                self._warned[name] = counts[name]
                log.warning(text, counts[name])
        return {
            **({"return": fmean(self._returns)} if self._returns else {}),
            "live_version": state.live,
            "candidate_version": self.canary.deployment().candidate,
            "promotions": state.promotions,
            "rejections": state.rejections,
            "pending_decisions": self._join.pending,
            "missing_rewards": counts["missing_rewards"],
            "unmatched_rewards": counts["unmatched_rewards"],
            **self._training.statistics(),
        }

    def save_state(self) -> LearnerState:
        state = self._training.learner.save_state()
        self._saved_rows.append(self._total_rows)
        state.tensors["online/pending"] = np.frombuffer(self._join.save(), np.uint8)
        state.values["online"] = {
            "canary": self.canary.state.model_dump(),
            "now": self._now(),
            "rows": self._total_rows,
            "uploads": [upload.hex() for upload in self._uploads],
            "returns": list(self._returns),
            "skipped_steps": self._training.skipped_steps,
        }
        return state

    def load_state(self, state: LearnerState) -> None:
        self._training.learner.load_state(state)
        self._join.load(state.tensors["online/pending"].tobytes())
        own = state.values["online"]
        config, trials = self._config, CanaryState.model_validate(own["canary"])
        self.canary = Canary(config.canary, trials, config.online.episode_steps)
        self._started_at, self._total_rows = self._clock() - own["now"], own["rows"]
        self._uploads = dict.fromkeys(map(bytes.fromhex, own["uploads"]))
        self._returns += own["returns"]
        self._training.skipped_steps, self._warned = own["skipped_steps"], dict(self._join.counts)

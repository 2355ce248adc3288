"""Records whole matches, and describes the lost ones in words for a language model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from volley.algorithms.psro import matches
from volley.algorithms.psro.config import PsroConfig
from volley.algorithms.psro.jobs import JobResult, Matchup, TraceJob
from volley.algorithms.psro.policy_loader import PolicyLoader
from volley.algorithms.psro.programs.player import Decisions, Player
from volley.algorithms.psro.spaces import SideSpec
from volley.plugin import Array

_MAX_MATCHES = 32  # Against each opponent.
_FIRST_STEPS, _LAST_STEPS = 6, 14
_MAX_LINE_LENGTH = 400


class TracedTurn(NamedTuple):
    """Holds what a player saw, decided and did in one turn of a batch of matches."""

    obs: Array
    matches: Array
    agent: int
    probs: Array
    actions: Array


class Tracer(Player):
    """Wraps a player, and keeps every one of its turns."""

    def __init__(self, player: Player) -> None:
        self._player, self.turns = player, list[TracedTurn]()

    def decide(self, obs: Array, matches: Array | None = None, agent: int = 0) -> Decisions:
        decisions = self._player.decide(obs, matches, agent)
        self._obs, self._probs = obs.copy(), decisions.probs
        return decisions

    def record_actions(self, actions: Array, matches: Array | None = None, agent: int = 0) -> None:
        self._player.record_actions(actions, matches, agent)
        matches = np.arange(len(actions)) if matches is None else matches.copy()
        self.turns.append(TracedTurn(self._obs, matches, agent, self._probs, actions.copy()))


def _steps(side: SideSpec, turns: list[TracedTurn], match: int) -> Iterator[str]:
    """Yields a line for each of the player's decisions in one match."""
    for turn in turns:
        for row in np.flatnonzero(turn.matches == match):
            seen = side.decode(turn.obs[:, row].round(3).tolist())
            fields = ", ".join(f"{n}={seen[n]!r}" for n in side.history_fields or side.attributes)
            yield f"{fields[:_MAX_LINE_LENGTH]} -> {side.actions[turn.actions[row]]}"


def _trace(side: SideSpec, turns: list[TracedTurn], match: int, payoff: float) -> str:
    steps = list(_steps(side, turns, match))
    if (skipped := len(steps) - _FIRST_STEPS - _LAST_STEPS) > 0:
        steps[_FIRST_STEPS:-_LAST_STEPS] = [f"({skipped} more decisions)"]
    return "\n".join([*steps, f"payoff {payoff:+.4g}"])


def play_traced(config: PsroConfig, job: TraceJob, rng: np.random.Generator) -> JobResult:
    """Plays the program against each opponent. In a general-sum game, any worst match is traced."""
    game, count = config.load_game(), min(config.loop.episodes, _MAX_MATCHES)
    theirs = np.arange(len(job.others)).repeat(count)
    with PolicyLoader(config, rng) as loader:
        own = Tracer(loader.player(job.side, job.source))
        other = loader.per_match(game.opponent(job.side), job.others, theirs)
        seeds = matches.draw_seeds(len(theirs), rng)
        outcome = matches.play(game, job.side, own, other, seeds, rng)
    side, matchups = game.sides[job.side], []
    for index, payoffs in enumerate(outcome.payoffs[:, 0].reshape(-1, count)):
        worst, (score, error) = int(payoffs.argmin()), matches.mean_and_error(payoffs)
        lost = payoffs[worst] < 0 or not game.zero_sum
        trace = _trace(side, own.turns, index * count + worst, payoffs[worst]) if lost else ""
        matchups.append(Matchup(score=score, score_error=error, trace=trace))
    return JobResult(matchups=matchups)

"""Runs the jobs that measure payoffs: screening with its audit, and the meta-game's matches."""

import numpy as np

from volley.algorithms.psro import matches
from volley.algorithms.psro.config import PsroConfig
from volley.algorithms.psro.jobs import Audit, Flag, JobResult, PayoffJob, ScreenJob, ScreenReport
from volley.algorithms.psro.policy_loader import PolicyLoader
from volley.algorithms.psro.programs.player import Decisions, Player
from volley.plugin import Array

_MAX_FAILURES = 0.05  # As a share of matches. In an exact game, a policy may fail at no state.
_IDLE_SHARE = 0.999


def screen(config: PsroConfig, job: ScreenJob, rng: np.random.Generator) -> JobResult:
    """Audits each program, and scores it against the job's opponents."""
    game, count = config.load_game(), config.loop.screening
    audits = [_Audit(config, job.side, source) for source in job.sources]
    if tree := game.tree:
        payoff_vector = tree.payoff_vector(tree.plans(np.array([job.opponents.odds]))[0])
        plans = tree.plans(np.array([audit.probs for audit in audits]))
        scores = [(float(score), 0.0) for score in plans @ payoff_vector]
        matches.MatchCounter.matches += len(plans)
    else:
        with PolicyLoader(config, rng) as loader:
            own = loader.per_match(job.side, job.sources, np.arange(len(audits)).repeat(count))
            outcome = loader.play_against(job.side, own, job.opponents, count, len(audits))
        scores = [matches.mean_and_error(row) for row in outcome.payoffs[:, 0].reshape(-1, count)]
        all_faults = outcome.faults[:, 0].reshape(-1, count)
        for audit, source, faults in zip(audits, job.sources, all_faults, strict=True):
            audit.faults, audit.error = faults, loader.error_of(source) or audit.error
    reports = [audit.report(*score) for audit, score in zip(audits, scores, strict=True)]
    return JobResult(reports=reports)


def _as_one_match(player: Player, obs: Array) -> Decisions:
    """Returns a player's decisions on observations that it is shown as if they were one match."""
    match = np.zeros(obs.shape[1], int)
    if not player.reads_history:
        return player.decide(obs, match)
    steps = []
    for row in obs.T:
        steps.append(player.decide(row[:, None], match[:1]))
        player.record_actions(steps[-1].probs.argmax(1), match[:1])
    return Decisions(*map(np.concatenate, zip(*steps, strict=True)))


class _Audit:
    """Gathers the evidence for one program's audit.

    It starts by running the program on the probes twice, each time as one match with the same seed.

    Attributes:
        probs: The program's action probabilities, `[probe, action]`.
        faults: Its fault on each probe. In a sampled game, those of its matches replace them.
        error: Its first error, if it had one.
    """

    def __init__(self, config: PsroConfig, side: int, source: str) -> None:
        game, runs = config.load_game(), []
        self._side, self._obs = game.sides[side], matches.probes(game, side)
        self._max_failures = 0 if game.tree else _MAX_FAILURES
        for _ in range(2):
            with PolicyLoader(config, np.random.default_rng(0)) as loader:
                player = loader.player(side, source)
                runs.append(_as_one_match(player, self._obs))
            if not runs[0].probs.any():
                break
        # The probes make no real history, so only an error in a match counts against its reader.
        self.probs, self.error = runs[0].probs, "" if player.reads_history else player.error
        self._misspelt = player.misspelt
        self.faults = matches.faults_in(runs[0])
        self._repeatable = np.array_equal(self.probs, runs[-1].probs)

    def report(self, score: float, score_error: float) -> ScreenReport:
        side, error, faults = self._side, self.error or self._misspelt, self.faults
        shares, failures = self.probs.mean(0), float((faults > 0).mean())
        passive = sum(shares[side.actions.index(action)] for action in side.passive)
        checks: dict[Flag, bool] = {
            "idle": max(passive, shares.max()) > _IDLE_SHARE,
            "fails": ((faults & matches.ERROR) > 0).mean() > self._max_failures,
            "illegal": bool((faults & matches.ILLEGAL).any()),
            "misspelt": bool(self._misspelt),
            "unrepeatable": not self._repeatable,
        }
        if failures and not error:
            rows = self._obs[:, ~self.probs.any(1)].T.tolist()
            error = "it returned no legal action" + (f" for {side.decode(rows[0])}" if rows else "")
        if not self._repeatable and not error:
            error = "it decided differently when given the same observations and seed again"
        flags = [flag for flag, raised in checks.items() if raised]
        barred = failures > self._max_failures or not self._repeatable
        audit = Audit(flags=flags, barred=barred, failures=failures, error=error)
        probs = self.probs.tolist()
        return ScreenReport(audit=audit, score=score, score_error=score_error, behaviour=probs)


def play_pairs(config: PsroConfig, job: PayoffJob, rng: np.random.Generator) -> JobResult:
    """Plays each pair's matches, and returns the sums of both policies' payoffs."""
    game, count = config.load_game(), config.loop.episodes
    ours, theirs = np.array(job.pairs).repeat(count, axis=0).T
    with PolicyLoader(config, rng) as loader:
        own = loader.per_match(job.side, job.own, ours)
        other = loader.per_match(game.opponent(job.side), job.others, theirs)
        outcome = matches.play(game, job.side, own, other, matches.draw_seeds(len(ours), rng), rng)
    by_pair = outcome.payoffs.reshape(-1, count, 2)
    sums = np.stack([(by_pair**power).sum(1) for power in range(3)], -1)
    return JobResult(payoffs=sums.tolist())

"""Plays a model's programs within a round, and words the results as feedback for the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from volley.algorithms.psro.jobs import Matchup, ScreenJob, TraceJob, Work
from volley.algorithms.psro.policy_loader import Mixture, check_policy
from volley.algorithms.psro.population import Member, Population, Proposal

_MAX_OPPONENTS = 6
_MAX_TRACES = 3


@dataclass
class Draft:
    """Holds a program of this round, and how it played. One that cannot play has no `score`."""

    proposal: Proposal
    score: float | None = None
    error: str = ""
    matchups: dict[str, Matchup] = field(default_factory=dict)  # By the opponent's name.

    @property
    def merit(self) -> float:
        return -np.inf if self.score is None else self.score


def main_opponents(population: Population, side: int) -> list[tuple[Member, float]]:
    """Returns the opponents that a prompt shows, heaviest first, with their shares of matches."""
    opponent = population.game.opponent(side)
    members = population.members_of(opponent)
    weights = population.weights(opponent, explore=population.config.loop.explore)
    heaviest = np.argsort(-weights, kind="stable")[:_MAX_OPPONENTS]
    return [(members[index], float(weights[index])) for index in heaviest if weights[index]]


def play_drafts(
    population: Population, proposals: Sequence[Proposal], mixtures: Sequence[Mixture]
) -> Work[list[Draft]]:
    """Audits each proposal, and scores it against its side's mixture and each main opponent."""
    config, tree = population.config, population.game.tree
    drafts = [
        Draft(each, error=each.problem or check_policy(config, each.side, each.source))
        for each in proposals
    ]
    checked = [(draft, draft.proposal) for draft in drafts if not draft.error]
    results = yield [
        ScreenJob(side=p.side, sources=[p.source], opponents=mixtures[p.side]) for _, p in checked
    ]
    valid, jobs = [], []
    for (draft, proposal), result in zip(checked, results, strict=True):
        (report,) = result.reports
        draft.error = report.audit.error
        if not report.audit.barred:
            draft.score = report.score
            others = [member for member, _ in main_opponents(population, proposal.side)]
            sources = [member.source for member in others]
            valid.append((draft, report, others))
            jobs.append(TraceJob(side=proposal.side, source=proposal.source, others=sources))
    results = yield jobs
    for (draft, report, others), result in zip(valid, results, strict=True):
        for other, matchup in zip(others, result.matchups, strict=True):
            if tree:  # Exact payoffs replace those of the few matches that were traced.
                plans = tree.plans(np.array([report.behaviour, population.behaviours[other.name]]))
                matchup.score = float(plans[0] @ tree.payoff_vector(plans[1]))
                matchup.score_error = 0
            draft.matchups[other.name] = matchup
    return drafts


def fenced(source: str) -> str:
    return f"```python\n{source.rstrip()}\n```"


def feedback(draft: Draft, mate: Draft | None = None) -> str:
    """Shows a draft with its scores, errors and lost matches, and a `mate` to borrow ideas from."""
    if draft.proposal.problem:
        return f"Your last attempt was of no use, because {draft.error}."
    parts = [f"Improve on this program:\n{fenced(draft.proposal.source)}"]
    if draft.score is None:
        return f"{parts[0]}\nIt was refused: {draft.error}."
    scores = [f"It scores {draft.score:+.4g} against the mixture, and:"]
    for name, each in draft.matchups.items():
        error = f" +/- {each.score_error:.2g}" if each.score_error else ""
        scores.append(f"- {each.score:+z.4g}{error} against {name}")
    parts.append("\n".join(scores))
    if draft.error:
        parts.append(f"It had this error: {draft.error}.")
    lost = sorted((m.score, name, m.trace) for name, m in draft.matchups.items() if m.trace)
    for _, name, trace in lost[:_MAX_TRACES]:
        parts.append(f"Its worst match against {name}, as observation -> action:\n{trace}")
    if mate:
        opening = f"Borrow what is useful from this other program, which scores {mate.score:+.4g}:"
        parts.append(f"{opening}\n{fenced(mate.proposal.source)}")
    return "\n\n".join(parts)

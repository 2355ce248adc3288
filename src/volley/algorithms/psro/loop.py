"""Plays one round of PSRO: propose responses, screen them, estimate payoffs, select and solve.

The functions that need matches played are `Work` coroutines, which yield jobs for the actors.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from volley.algorithms.psro import selection
from volley.algorithms.psro.comparison import Comparison
from volley.algorithms.psro.jobs import Audit, PayoffJob, ScreenJob, ScreenReport, Work, batches
from volley.algorithms.psro.matches import probes
from volley.algorithms.psro.oracles.base import Oracle
from volley.algorithms.psro.policy_loader import Mixture, check_policy
from volley.algorithms.psro.population import INITIAL, Member, Population, Proposal
from volley.algorithms.psro.programs.rule_source import format_table
from volley.algorithms.psro.programs.rules import TablePlayer, uniform
from volley.plugin import Array

_MAX_REPEATS = 8  # Pairs within the mixture play up to this many times `loop.episodes`.
_SAME_BEHAVIOUR = 1e-9


@dataclass(frozen=True)
class Candidate:
    """Pairs a proposal with the report of its screening."""

    proposal: Proposal
    report: ScreenReport

    @property
    def behaviour(self) -> Array:
        return np.array(self.report.behaviour)


def _initialise(population: Population) -> Work[None]:
    """Gives each side of an empty population its first policy, which plays uniformly at random."""
    if population.members:
        return
    for side, spec in enumerate(population.game.sides):
        probs = TablePlayer(spec, [uniform(spec)]).decide(probes(population.game, side)).probs
        proposal = Proposal(side=side, source=format_table(spec, uniform(spec)), origin=INITIAL)
        report = ScreenReport(audit=Audit(), score=0, behaviour=probs.tolist())
        _add_member(population, Candidate(proposal, report)).weight = 1
    yield from _estimate_payoffs(population)


def play_round(population: Population, oracle: Oracle) -> Work[float | None]:
    """Plays one round, which changes `population`.

    Returns how much more the best responses earn against the old mixture than that mixture does.
    Summed over both seats, that is a noisy lower bound on the old mixture's exploitability. It is
    None if no proposal was valid.
    """
    config, sides = population.config, range(len(population.game.sides))
    yield from _initialise(population)
    proposals = yield from oracle.propose(population)
    screened = yield from screen(population, proposals)
    baselines = [population.baseline(side) for side in sides]
    known = [_policies(population, population.members_of(side)) for side in sides]
    newcomers, best_gains = [], []
    for side in sides:
        passed = [c for c in screened if c.proposal.side == side and not c.report.audit.barred]
        survivors = _survivors(population, passed, known[side], baselines[side])
        newcomers.append([_add_member(population, candidate) for candidate in survivors])
        if passed and not survivors:
            best_gains.append(_gain_of_copies(population, side, passed))
    yield from _estimate_payoffs(population)

    dropped = set[str]()
    for side, new in enumerate(newcomers):
        if not new:
            continue
        scores, old = population.scores(side)[0], len(known[side])
        best_gains.append(float(scores[old:].max() - population.weights(side) @ scores))
        gains = population.response_payoffs(side)[old:] - baselines[side]
        merits = selection.merits(_policies(population, new), gains, known[side], config.selection)
        weaker = {new[index].name for index in np.argsort(-merits)[config.loop.keep :]}
        dropped |= weaker and weaker - selection.specialist_names(population, side)
    population.remove(dropped)
    _solve_and_prune(population)
    return population.end_round(best_gains)


def _gain_of_copies(population: Population, side: int, copies: Sequence[Candidate]) -> float:
    """Returns the best gain on the mixture among the members that these candidates repeat."""
    known, scores = _policies(population, population.members_of(side)), population.scores(side)[0]
    sources, behaviours = [source for source, _ in known], [probs for _, probs in known]
    repeated = [
        sources.index(each.proposal.source)
        if each.proposal.source in sources
        else int(selection.behaviour_distances(each.behaviour, behaviours).argmin())
        for each in copies
    ]
    return float(scores[repeated].max() - population.weights(side) @ scores)


def admit(population: Population, proposal: Proposal) -> Work[Member | Audit]:
    """Scores a user's policy into the population. Returns its audit instead if that bars it."""
    yield from _initialise(population)
    (candidate,) = yield from screen(population, [proposal])
    if (audit := candidate.report.audit).barred or "misspelt" in audit.flags:
        return audit
    before, member = population.nash_conv(), _add_member(population, candidate)
    yield from _estimate_payoffs(population)
    member.comparison = _compare_with_parent(population, member)
    _solve_and_prune(population)
    population.revise_round()
    if before is not None and (after := population.nash_conv()) is not None:
        member.comparison.nash_conv = before, after
    return member


def _compare_with_parent(population: Population, member: Member) -> Comparison:
    """Compares a member that has no weight yet with its parent, or else with its side's mixture."""
    scored = {each.name: (score, error) for each, score, error in population.scored(member.side)}
    parents = [name for name in member.parent.split("+") if name in scored and name != member.name]
    parent = max(parents, key=scored.__getitem__, default="")
    weights, (scores, errors) = population.weights(member.side), population.scores(member.side)
    other, other_error = scored.get(parent) or (weights @ scores, np.linalg.norm(weights * errors))
    score, error = scored[member.name]
    error = math.hypot(error, other_error)
    return Comparison(score=score, parent=parent, parent_score=float(other), error=error)


def _solve_and_prune(population: Population) -> None:
    """Solves the meta-game, and retires the policies over the population's limit."""
    population.solve()
    sides = range(len(population.game.sides))
    retired = {name for side in sides for name in selection.to_retire(population, side)}
    had_weight = any(population.find(name).weight for name in retired)
    population.remove(retired)
    if had_weight:
        population.solve()


def screen(population: Population, proposals: Sequence[Proposal]) -> Work[list[Candidate]]:
    """Checks, audits and scores the proposals, and records those that are refused."""
    config, rng, candidates = population.config, population.rng("screen"), []
    groups: list[Sequence[Proposal]] = []
    opponents: dict[int, Mixture] = {}
    for side, spec in enumerate(population.game.sides):
        passed = []
        for proposal in (proposal for proposal in proposals if proposal.side == side):
            if problem := proposal.problem or check_policy(config, side, proposal.source):
                audit = Audit(barred=True, failures=1, error=problem)
                report = ScreenReport(audit=audit, score=spec.failure_payoff, behaviour=[])
                candidates.append(Candidate(proposal, report))
            else:
                passed.append(proposal)
        groups += batches(passed)
        opponents[side] = population.opponents(side, rng)
    results = yield [
        ScreenJob(side=g[0].side, sources=[p.source for p in g], opponents=opponents[g[0].side])
        for g in groups
    ]
    for group, result in zip(groups, results, strict=True):
        candidates += map(Candidate, group, result.reports)
    record = population.record
    for proposal, audit in ((each.proposal, each.report.audit) for each in candidates):
        record.proposed[proposal.origin] = record.proposed.get(proposal.origin, 0) + 1
        record.valid[proposal.origin] = record.valid.get(proposal.origin, 0) + (not audit.barred)
        if audit.barred:
            population.refuse(proposal, audit)
    return candidates


def _policies(population: Population, members: Sequence[Member]) -> list[tuple[str, Array]]:
    return [(member.source, population.behaviours[member.name]) for member in members]


def _survivors(
    population: Population, passed: list[Candidate], known: list[tuple[str, Array]], baseline: float
) -> list[Candidate]:
    """Returns the best candidates by merit, without copies of a member or of each other.

    `baseline` is the mixture's own payoff against the opponents that they were screened against.
    """
    if not passed:
        return []
    config, policies = population.config, [(c.proposal.source, c.behaviour) for c in passed]
    gains = np.array([candidate.report.score - baseline for candidate in passed])
    chosen, sources, behaviours = [], {source for source, _ in known}, [probs for _, probs in known]
    for index in np.argsort(-selection.merits(policies, gains, known, config.selection)):
        source, behaviour = policies[index]
        # Only in an exact game do the probes show all that a policy does.
        alike = selection.behaviour_distances(behaviour, behaviours).min() < _SAME_BEHAVIOUR
        if source not in sources and not (alike and population.game.tree):
            chosen.append(passed[index])
            sources.add(source)
            behaviours.append(behaviour)
    return chosen[: config.loop.survivors]


def _add_member(population: Population, candidate: Candidate) -> Member:
    """Adds a candidate under the next free name. A side's first policy belongs to round 0."""
    proposal, record, audit = candidate.proposal, population.record, candidate.report.audit
    now = population.round + bool(population.members_of(proposal.side))
    member = Member(**vars(proposal), name=f"p{record.named}", round=now, used=now, audit=audit)
    record.named += 1
    population.add(member, candidate.behaviour)
    return member


def _estimate_payoffs(population: Population) -> Work[None]:
    """Plays the pairs that have never met, and plays those within the mixture again.

    Sampling noise matters most between the policies that have weight. An exact game needs no
    matches, since `Population.add` computes its payoffs.
    """
    if population.game.tree:
        return
    members, counts = population.members, population.counts
    max_matches = _MAX_REPEATS * population.config.loop.episodes
    heavy = np.array([member.weight for member in members]) > 0.05
    due = (counts == 0) | (np.outer(heavy, heavy) & (counts < max_matches))
    firsts, seconds = population.indices(0), population.indices(population.game.opponent(0))
    specs, pairs = [], []
    for own in batches(firsts):
        for others in batches(seconds):
            block = due[np.ix_(own, others)]
            if firsts == seconds:
                block &= np.less_equal.outer(own, others)
            if block.any():
                rows, columns = (np.unique(axis, return_inverse=True) for axis in block.nonzero())
                pairs.append([(own[i], others[j]) for i, j in zip(*block.nonzero(), strict=True)])
                ours = [members[own[i]].source for i in rows[0]]
                theirs = [members[others[j]].source for j in columns[0]]
                cells = list(zip(rows[1].tolist(), columns[1].tolist(), strict=True))
                specs.append(PayoffJob(side=0, own=ours, others=theirs, pairs=cells))
    results = yield specs
    for played, result in zip(pairs, results, strict=True):
        for (first, second), sums in zip(played, result.payoffs, strict=True):
            population.add_payoffs(first, second, sums[0])
            population.add_payoffs(second, first, sums[1])

"""Adds a user's policy to a live or stopped run, or removes it, by a request to its learner."""

import math
from collections.abc import Mapping

from volley.algorithms.psro.edits import Edit, Removal, Verdict
from volley.algorithms.psro.policy_files import split_heading
from volley.algorithms.psro.policy_loader import check_policy
from volley.algorithms.psro.population import BY_HAND, Population, Proposal
from volley.algorithms.psro.programs.blend import format_blend
from volley.algorithms.psro.programs.spelling import check_spelling
from volley.errors import BadInput
from volley.store.run import RunFolder
from volley.training.learner_requests import ask_learner


def find_side(population: Population, name: str) -> int:
    """Returns the index of the side that `--side` names. A game with one side needs no name."""
    names = [side.name for side in population.game.sides]
    if name in names or (not name and len(names) == 1):
        return names.index(name) if name else 0
    raise BadInput(f"Give --side, which is {' or '.join(names)} in this game.")


def from_source(population: Population, text: str, *, side: str = "", parent: str = "") -> Proposal:
    """Checks a program that the user wrote, and returns it as a proposal.

    The heading of a file from the run's `policies/` gives the default side and parent.
    """
    source, edited, own_side = split_heading(text)
    index = find_side(population, side or own_side)
    if problem := _check(population, index, source):
        # The user needs the line numbers of the whole file, heading included.
        in_file = _check(population, index, text)
        raise BadInput(f"That is not a policy: {in_file or problem}.")
    source = source.rstrip() + "\n"
    return Proposal(side=index, source=source, origin=BY_HAND, parent=parent or edited)


def _check(population: Population, side: int, source: str) -> str:
    problem = check_policy(population.config, side, source)
    history = population.game.step_fields(side) is not None
    return problem or check_spelling(population.game.sides[side], source, history=history)


def from_blend(population: Population, shares: Mapping[str, float]) -> Proposal:
    """Returns a proposal that averages the named policies' action probabilities by `shares`."""
    members, total = [population.find(name) for name in shares], sum(shares.values())
    if len(members) < 2 or len({member.side for member in members}) > 1:
        raise BadInput("A blend needs two or more different policies of one side.")
    if not math.isfinite(total) or min(shares.values()) <= 0:
        raise BadInput("Each share of a blend must be a number above 0.")
    parts = [(share / total, m.source) for share, m in zip(shares.values(), members, strict=True)]
    parent = "+".join(member.name for member in members)
    return Proposal(side=members[0].side, source=format_blend(parts), origin=BY_HAND, parent=parent)


def removal(population: Population, name: str) -> Removal:
    """Returns the request to remove a policy, which must be one that a user added."""
    if not (member := population.find(name)).by_hand:
        raise BadInput(
            f"{member.name} comes from {member.origin}. Only a policy that was added by hand can "
            "be removed."
        )
    return Removal(remove=member.name)


def submit(run: RunFolder, edit: Edit, *, seconds: float = math.inf) -> Verdict | None:
    """Has the learner carry out an edit, and returns its verdict.

    Returns None if that takes longer than `seconds`, and raises `BadInput` if the policy is
    refused.
    """
    if (answer := ask_learner(run, edit.model_dump_json().encode(), seconds=seconds)) is None:
        return None
    if (verdict := Verdict.model_validate_json(answer)).problem:
        raise BadInput(verdict.problem)
    return verdict

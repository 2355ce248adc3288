"""Carries out a user's requests in the learner: adding a policy, and removing an added one."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from volley.algorithms.psro import loop
from volley.algorithms.psro.jobs import Audit, Work
from volley.algorithms.psro.population import Population, Proposal
from volley.store.files import write_atomically


class Removal(BaseModel):
    """Asks for a policy that a user added to be taken out of the population."""

    remove: str


Edit = Proposal | Removal
EDITS: TypeAdapter[Edit] = TypeAdapter(Edit)


class Verdict(BaseModel):
    """Answers an `Edit` with the policy's name, or with a problem.

    Attributes:
        name: The policy that was added or removed.
        known: Whether the same program was already a member.
        problem: Why nothing was changed.
        edit: What was asked for, so that a program that is refused is not lost.
    """

    name: str = ""
    known: bool = False
    problem: str = ""
    edit: Edit | None = None


def read_edit(request: bytes) -> Edit | None:
    try:
        return EDITS.validate_json(request)
    except ValidationError:
        return None


def removed_file(run_folder: Path, name: str) -> Path:
    """Returns where the program of a removed policy is kept."""
    return run_folder / "policies" / f"{name}-removed.py"


def apply_edit(population: Population, edit: Edit | None, run_folder: Path) -> Work[Verdict]:
    """Changes the population. Applying an edit a second time changes nothing more."""
    if edit is None:
        return Verdict(problem="The request cannot be read.")
    if isinstance(edit, Removal):
        return _remove(population, edit.remove, run_folder)
    for member in population.members_of(edit.side):
        if member.source == edit.source:
            return Verdict(name=member.name, known=True)
    outcome = yield from loop.admit(population, edit)
    if isinstance(outcome, Audit):
        flags = f" ({', '.join(outcome.flags)})" * bool(outcome.flags)
        return Verdict(problem=f"The audit bars the policy{flags}: {outcome.error}.")
    return Verdict(name=outcome.name)


def _remove(population: Population, name: str, run_folder: Path) -> Verdict:
    for member in population.members:
        if member.name == name and member.by_hand:
            (kept := removed_file(run_folder, name)).parent.mkdir(exist_ok=True)
            write_atomically(kept, member.source.encode())
            population.remove([name])
            population.solve()
            population.revise_round()
            break
    return Verdict(name=name)

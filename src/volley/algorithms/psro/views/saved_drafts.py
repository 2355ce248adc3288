"""Keeps the programs that a user has typed in the editor, and that have not joined the run."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from volley.store.run import RunFolder
from volley.store.user_work import UserWork

PolicyName = Annotated[str, Field(pattern=r"^p[0-9]{1,12}$")]


class Draft(BaseModel):
    """Holds the editor's content.

    Attributes:
        policy: What the page was told of the policy, which may since have left the population.
        problem: Why the text was last refused.
        changed: When it was last saved, in milliseconds since 1970.
    """

    policy: dict[str, Any]
    text: str
    problem: str
    changed: int


def drafts(run: RunFolder) -> dict[str, Draft]:
    """Returns the drafts, by the name of the policy that each changes."""
    return UserWork(run, "drafts", Draft).read_all()


def save_draft(run: RunFolder, name: PolicyName, draft: Draft | None) -> str:
    """Stores a draft, or deletes it if it is None. Returns why it could not, or an empty string."""
    return UserWork(run, "drafts", Draft).write(name, draft)

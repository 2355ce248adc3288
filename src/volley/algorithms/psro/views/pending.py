"""Lists the edits that wait for the learner, and the verdicts that came after nobody waited."""

from dataclasses import dataclass

from pydantic import ValidationError

from volley.algorithms.psro.edits import Edit, Removal, Verdict, read_edit, removed_file
from volley.algorithms.psro.population import Population
from volley.store.requests import RequestQueue
from volley.store.run import RunFolder
from volley.telemetry.status import read_status


@dataclass(frozen=True)
class EditNotice:
    """Tells a page how an edit stands.

    Attributes:
        text: What has become of it, in sentences.
        state: `waiting`, `done` or `refused`.
        name: The member that it has become, if any.
        source: Its program, unless it is a removal.
        ticket: The name by which a verdict that nobody has read is dismissed.
    """

    text: str
    state: str
    name: str = ""
    source: str = ""
    ticket: str = ""


def notices(run: RunFolder, population: Population) -> list[EditNotice]:
    """Returns the unread verdicts, and then the edits that still wait, each from the oldest."""
    queue, found = RequestQueue(run), []
    for ticket, answer in queue.unread_answers().items():
        try:
            found.append(
                verdict_notice(run, population, Verdict.model_validate_json(answer), ticket)
            )
        except ValidationError:
            continue
    edits = (read_edit(request) for request in queue.waiting().values())
    return found + [waiting_notice(run, edit) for edit in edits if edit]


def waiting_notice(run: RunFolder, edit: Edit) -> EditNotice:
    status = read_status(run)
    event = "the round to end" if status.live else "the run's learner"
    text = f"{_subject(edit)} waits for {'the run to be resumed' if status.paused else event}."
    return EditNotice(text, "waiting", source=getattr(edit, "source", ""))


def verdict_notice(
    run: RunFolder, population: Population, verdict: Verdict, ticket: str = ""
) -> EditNotice:
    name, edit, source = verdict.name, verdict.edit, getattr(verdict.edit, "source", "")
    if verdict.problem:
        text = f"{_subject(edit)} was refused. {verdict.problem}"
        return EditNotice(text, "refused", source=source, ticket=ticket)
    if isinstance(edit, Removal):
        text = f"Removed {name}. Its program is kept in {removed_file(run.path, name)}."
        return EditNotice(text, "done", ticket=ticket)
    member = next((each for each in population.members if each.name == name), None)
    if verdict.known:
        text = f"That program is already {name}."
    else:
        comparison = member.comparison.summary() if member and member.comparison else ""
        text = f"{_subject(edit)} has joined as {name}. {comparison}".strip()
    return EditNotice(text, "done", name if member else "", source, ticket)


def _subject(edit: Edit | None) -> str:
    if isinstance(edit, Removal):
        return f"The removal of {edit.remove}"
    if edit is None or not edit.parent:
        return "Your policy"
    return f"Your {'blend' if '+' in edit.parent else 'edit'} of {edit.parent}"

"""Serves PSRO's tab of the dashboard, which shows the population and edits its policies.

A handler that is given a user's program answers with its problem rather than raising it, since a
draft that does not work yet is no failure of the request.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from volley.algorithms.psro import user_policies
from volley.algorithms.psro.analysis import explain
from volley.algorithms.psro.analysis.overview import load_population, overview
from volley.algorithms.psro.edits import Edit
from volley.algorithms.psro.population import Population, Program
from volley.algorithms.psro.views.pending import EditNotice, notices, verdict_notice, waiting_notice
from volley.algorithms.psro.views.saved_drafts import PolicyName, drafts, save_draft
from volley.errors import BadInput
from volley.plugin import Views
from volley.store.requests import RequestQueue
from volley.store.run import RunFolder
from volley.telemetry.status import read_status

_MAX_MATRIX_SIZE = 24
_WAIT_SECONDS = 20.0  # This is below the time limit of a slow handler.


def show_population(run: RunFolder) -> dict[str, Any]:
    """Returns the overview, or a `message` while there is none, as in a run's first round."""
    try:
        population = load_population(run)
    except BadInput as error:
        return {"message": str(error)}
    summary = overview(population, max_size=_MAX_MATRIX_SIZE)
    return {**vars(summary), "edits": notices(run, population)}


def show_policy(run: RunFolder, name: str) -> dict[str, Any]:
    """Returns a policy's program, and an observation for the what-if form to start from."""
    population = load_population(run)
    member = population.find(name)
    side = population.game.sides[member.side]
    return {
        "member": member,
        "side": side.name,
        "removable": member.by_hand,
        "comparison": member.comparison and member.comparison.summary(),
        "fields": side.fields,
        "actions": side.actions,
        "observation": explain.nearest_observation(population, member.side, {}),
    }


def rules(run: RunFolder, name: str) -> explain.RuleUsage:
    population = load_population(run)
    return explain.rule_usage(population, population.find(name))


def decide(run: RunFolder, side: str, source: str, observation: dict[str, Any]) -> explain.Decision:
    """Returns the decision of a member's program, or of a draft."""
    population = load_population(run)
    index = user_policies.find_side(population, side)
    program: Program | None = next(
        (m for m in population.members_of(index) if m.source == source), None
    )
    try:
        program = program or user_policies.from_source(population, source, side=side)
        return explain.decision(population, program, observation)
    except BadInput as error:
        return explain.Decision(observation, {}, None, str(error))


def add(run: RunFolder, side: str, source: str, parent: PolicyName) -> EditNotice:
    return _submit(run, partial(user_policies.from_source, text=source, side=side, parent=parent))


def blend(run: RunFolder, name: str, other: str, share: float) -> EditNotice:
    if not 0 < share < 1:
        return EditNotice("The share must be between 0 and 100%.", "refused")
    return _submit(run, partial(user_policies.from_blend, shares={name: 1 - share, other: share}))


def remove(run: RunFolder, name: str) -> EditNotice:
    return _submit(run, partial(user_policies.removal, name=name))


def dismiss(run: RunFolder, ticket: Annotated[str, Field(pattern=r"^[0-9a-f-]{1,64}$")]) -> None:
    """Deletes a verdict that the user has now read."""
    try:
        RequestQueue(run).take_answer(ticket)
    except OSError as error:
        raise BadInput(f"{run} cannot be changed: {error.strerror}.") from None


def _submit(run: RunFolder, make_edit: Callable[[Population], Edit]) -> EditNotice:
    """Sends an edit to the learner. It does not wait for a live one, whose round may be long."""
    try:
        edit = make_edit(load_population(run))
        seconds = 0 if read_status(run).live else _WAIT_SECONDS
        verdict = user_policies.submit(run, edit, seconds=seconds)
    except BadInput as error:
        return EditNotice(str(error), "refused")
    if verdict is None:
        return waiting_notice(run, edit)
    return verdict_notice(run, load_population(run), verdict)


def population_views() -> Views:
    """Returns the tab. A handler that may run a policy is `slow`, to keep it out of the server."""
    return Views(
        folder=Path(__file__).with_name("static"),
        tabs={"population": "Population"},
        quick={
            "population": show_population,
            "policy": show_policy,
            "dismiss": dismiss,
            "drafts": drafts,
            "save_draft": save_draft,
        },
        slow={"rules": rules, "decide": decide, "add": add, "blend": blend, "remove": remove},
    )

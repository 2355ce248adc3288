"""Defines the commands that change a run's population: `add`, `edit`, `blend` and `remove`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from volley.algorithms.psro.commands import PolicyName, SideName, open_population
from volley.algorithms.psro.commands.formatting import print_result, with_error
from volley.algorithms.psro.source_files import read_source
from volley.errors import BadInput
from volley.flags import Json, RunPath, Trust
from volley.store.files import write_atomically
from volley.store.run import RunFolder

if TYPE_CHECKING:
    from volley.algorithms.psro.edits import Edit, Verdict
    from volley.algorithms.psro.population import Proposal

commands = Typer()


def _carry_out(run: RunFolder, edit: "Edit", doing: str) -> "Verdict":
    """Waits for the run's learner to carry out an edit."""
    from volley.algorithms.psro.user_policies import submit
    from volley.telemetry.status import read_status

    if read_status(run).paused:
        raise BadInput(f"{run} is paused, and its population cannot change. Resume it, or stop it.")
    print(f"{doing} it. A run that is training ends its round first.", file=sys.stderr)
    verdict = submit(run, edit)
    assert verdict
    return verdict


def _submit(folder: Path, proposal: "Proposal", *, as_json: bool) -> None:
    """Has a proposal scored, and prints the new member's score, weight and gain on its parent."""
    from volley.algorithms.psro.analysis.overview import load_population, summarise_policies

    verdict = _carry_out(run := RunFolder(folder), proposal, "Scoring")
    population = load_population(run)
    policy = next(
        p for p in summarise_policies(population, proposal.side) if p.name == verdict.name
    )
    opening = "That program is already there as" if verdict.known else "Added"
    score = f"it scores {with_error(policy.score, policy.score_error)} against the mixture"
    text = f"{opening} {policy.name}: {score}, and has weight {policy.weight:.3f}."
    text += f" The audit flags it: {', '.join(policy.flags)}." * bool(policy.flags)
    if comparison := population.find(policy.name).comparison:
        text += f"\n{comparison.summary()}"
    result = {**vars(policy), "added": not verdict.known, "comparison": comparison}
    print_result(result, text, as_json=as_json)


@commands.command()
def add(
    run: RunPath,
    file: Annotated[Path, Argument(metavar="FILE.py", help="A program that defines act(obs).")],
    side: SideName = "",
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Score a policy of your own, and add it to the population."""
    from volley.algorithms.psro.user_policies import from_source

    proposal = from_source(open_population(run, trust), read_source(file), side=side)
    _submit(run, proposal, as_json=as_json)


@commands.command()
def edit(run: RunPath, name: PolicyName, trust: Trust = False, as_json: Json = False) -> None:
    """Open a copy of a policy in $EDITOR, and add the result to the population."""
    from volley.algorithms.psro.user_policies import from_source

    population = open_population(run, trust)
    member = population.find(name)
    side = population.game.sides[member.side].name
    if not (copy := run / "policies" / f"{member.name}-edit.py").exists():
        try:
            copy.parent.mkdir(exist_ok=True)
            write_atomically(copy, member.source.encode())
        except OSError as error:
            raise BadInput(f"{copy} cannot be written: {error.strerror}.") from None
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        subprocess.run([*shlex.split(editor), copy], check=True, stdout=2 if as_json else None)
    except (OSError, ValueError, subprocess.CalledProcessError):
        advice = "Set EDITOR, or use `volley psro add`."
        raise BadInput(f"The editor {editor!r} failed. {advice}") from None
    try:
        proposal = from_source(population, read_source(copy), side=side, parent=member.name)
        _submit(run, proposal, as_json=as_json)
    except BadInput as error:
        raise BadInput(f"{error} Your edit is kept in {copy}, and `edit` reopens it.") from None
    copy.unlink()


@commands.command()
def blend(
    run: RunPath,
    parts: Annotated[list[str], Argument(metavar="POLICY[:SHARE]...", help="As in p3:0.7 p8:0.3.")],
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Add a policy that averages other policies' action probabilities."""
    from volley.algorithms.psro.user_policies import from_blend

    shares: dict[str, float] = {}
    for part in parts:
        name, colon, share = part.partition(":")
        if (name := name.removesuffix(".py")) in shares:
            raise BadInput(f"{name} is named twice. Give each policy one share.")
        try:
            shares[name] = float(share) if colon else 1.0
        except ValueError:
            raise BadInput(f"{part}: write a name and its share, such as {name}:0.7.") from None
    _submit(run, from_blend(open_population(run, trust), shares), as_json=as_json)


@commands.command()
def remove(run: RunPath, name: PolicyName, trust: Trust = False, as_json: Json = False) -> None:
    """Take a policy that you added out of the population."""
    from volley.algorithms.psro.edits import removed_file
    from volley.algorithms.psro.user_policies import removal

    name = _carry_out(RunFolder(run), removal(open_population(run, trust), name), "Removing").name
    kept, nash_conv = removed_file(run, name), open_population(run, trust).nash_conv()
    text = f"Removed {name}. Its program is kept in {kept}."
    text += "" if nash_conv is None else f" nash_conv is now {nash_conv:z.4f}."
    print_result({"name": name, "file": kept, "nash_conv": nash_conv}, text, as_json=as_json)

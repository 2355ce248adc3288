"""Builds the prompts for a language model."""

import hashlib
from collections.abc import Mapping
from string import Template

from volley.algorithms.psro.analysis.clustering import describe
from volley.algorithms.psro.games.base import Game
from volley.algorithms.psro.oracles.llm_client import Messages
from volley.algorithms.psro.oracles.llm_feedback import fenced, main_opponents
from volley.algorithms.psro.population import Member, Population
from volley.algorithms.psro.programs.check import MAX_SOURCE_LENGTH
from volley.algorithms.psro.programs.net import parse_net
from volley.algorithms.psro.programs.rule_source import format_table
from volley.algorithms.psro.programs.rules import Condition, Rule

_SYSTEM = "You write strong, readable Python policies for games. Reply with one Python code block."
# The constant parts come first, so that a server can cache them.
_TEMPLATE = """$rules

$contract

An example of the form, with no strategy behind it:
$example

$style

Your opponent is drawn from this mixture for each match, and you are not told which it is:

$opponents

$errors

$feedback

Write a new `act(obs)` that scores as much as it can against the mixture. Work out how these \
opponents play and where they are weak. Where a match gives you time, model the opponent from what \
it does, and adapt. Use as much code as that takes, explain the strategy in comments, and write no \
tests."""
_MAX_ERRORS = 3
_MAX_SUMMARY_LENGTH = 1500  # In characters.


def contract(game: Game, side: int) -> str:
    """Describes the function `act` that the model must write.

    It names fewer imports than are allowed, since a small model imports every module that it reads
    of.
    """
    spec = game.sides[side]
    fields = [f"- obs.{line}" for line in spec.describe_fields()]
    if (names := game.step_fields(side)) is not None:
        fields.append(
            "- obs.history: a list with a step for each of my earlier decisions in this match, "
            "oldest first. step.action is what I did, and these are the fields as I saw them next: "
            + ", ".join(f"step.{name}" for name in names)
        )
    memory = (
        "Its result must depend on obs alone. Import nothing."
        if game.tree
        else "Variables outside the function last for one match. Import only math and random."
    )
    opening = f"Write `def act(obs)` for the {spec.name}. It is called for each decision, with:"
    actions = (
        f"The actions are {', '.join(map(repr, spec.actions))}. Return one legal action, or a "
        "dict from actions to probabilities, in which illegal ones are ignored. An error or an "
        f"illegal action loses the match. {memory} The program may have "
        f"{MAX_SOURCE_LENGTH:,} characters."
    )
    legal = "- obs.legal: the list of actions that are legal now"
    return "\n".join([opening, *fields, legal, actions])


def example(game: Game, side: int) -> str:
    """Returns a program that shows the form of a policy, and is not meant to play well."""
    spec = game.sides[side]
    legal, uniform = spec.always_legal, (1.0,) * len(spec.actions)
    column = next((n for n, field in enumerate(spec.fields) if field.values), 0)
    test = Condition(column, "==", 0 if spec.fields[column].values else spec.fields[column].low)
    rules = Rule((test,), spec.pure(legal[0]) if legal else uniform), Rule((), uniform)
    return format_table(spec, rules)


def digest(member: Member) -> str:
    return hashlib.sha256(f"{member.side} {member.source}".encode()).hexdigest()


def too_long_to_show(population: Population, side: int) -> list[Member]:
    """Returns the main opponents whose code does not fit in `llm.opponent_lines`."""
    room, left_out = population.config.llm.opponent_lines, []
    for member, _ in main_opponents(population, side):
        lines = max(len(member.source) // 60 + 1, member.source.count("\n"))
        if lines <= room:
            room -= lines
        else:
            left_out.append(member)
    return left_out


def summary_prompt(game: Game, member: Member) -> Messages | None:
    """Asks for a program's strategy in words. A net's weights would tell a model nothing."""
    if parse_net(game.sides[member.side], member.source):
        return None
    task = (
        "Describe this program's strategy in at most 150 words and with no code, for a player who "
        "wants to beat it: what it does when, what it remembers, and where it is weak."
    )
    fields = "\n".join(f"- obs.{line}" for line in game.sides[member.side].describe_fields())
    request = "\n\n".join([game.rules, fields, fenced(member.source), task])
    return [{"role": "user", "content": request}]


def _opponents(population: Population, side: int, summaries: Mapping[str, str]) -> str:
    """Describes the main opponents: by their code, or else a summary, or else their behaviour."""
    in_words, parts = too_long_to_show(population, side), []
    for member, share in main_opponents(population, side):
        shown = f"\n{fenced(member.source)}"
        if member in in_words:
            summary = summaries.get(digest(member), "")[:_MAX_SUMMARY_LENGTH]
            shown = f" {summary or describe(population, [member])}"
        parts.append(f"{member.name}, in {share:.0%} of matches:{shown}")
    return "\n\n".join(parts)


def build_prompt(
    population: Population, side: int, summaries: Mapping[str, str], feedback: str = ""
) -> Messages:
    """Returns the chat messages that ask for a program, from `llm.template` or the default."""
    game, settings = population.game, population.config.llm
    refused = [each.audit.error for each in population.record.refused if each.side == side]
    errors = "".join([f"\n- {error}" for error in dict.fromkeys(reversed(refused))][:_MAX_ERRORS])
    parts = {
        "rules": game.rules,
        "contract": contract(game, side),
        "example": fenced(example(game, side)),
        "style": settings.style and f"Play in this style: {settings.style}",
        "opponents": _opponents(population, side, summaries),
        "errors": errors and f"Earlier programs were refused for these errors:{errors}",
        "feedback": feedback,
    }
    template = Template(settings.template or _TEMPLATE)
    request = template.substitute(parts)
    if feedback and "feedback" not in template.get_identifiers():  # Refinement needs it.
        request += f"\n\n{feedback}"
    return [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": request}]

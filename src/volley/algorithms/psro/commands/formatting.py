"""Formats the results of the `volley psro` commands as plain text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic_core import to_json

if TYPE_CHECKING:
    from volley.algorithms.psro.analysis.explain import Decision, RuleUsage
    from volley.algorithms.psro.analysis.overview import Overview, PayoffMatrix, PolicySummary

_MAX_ROUNDS = 10


def print_result(result: object, text: str, *, as_json: bool) -> None:
    """Prints the JSON or the text. Control characters are replaced, as a model may write them."""
    if as_json:
        print(to_json(result, ensure_ascii=True).decode())
    else:
        print("".join(c if c.isprintable() or c in "\n\t" else "?" for c in text))


def columns(rows: Sequence[Sequence[object]], *, numbers: int) -> list[str]:
    """Aligns a table. After the first column, `numbers` columns are aligned to the right."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            f"{cell!s:{'>' if 0 < index <= numbers else '<'}{width}}"
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def with_error(mean: float, error: float) -> str:
    return f"{mean:+z.2f} +/- {error:.2f}" if error else f"{mean:+z.3f}"


def _policies(policies: Sequence["PolicySummary"]) -> list[str]:
    rows = [["policy", "weight", "score", "lines", "round", "parent", "origin", "flags"]]
    for p in policies:
        numbers = f"{p.weight:.3f}", with_error(p.score, p.score_error), str(p.lines), str(p.round)
        rows.append([p.name, *numbers, p.parent, p.origin, " ".join(p.flags)])
    return columns(rows, numbers=4)


def _matrix(matrix: "PayoffMatrix", *, exact: bool) -> list[str]:
    rows = [
        [name, *map(with_error, means, errors)]
        for name, means, errors in zip(matrix.rows, matrix.means, matrix.errors, strict=True)
    ]
    counts = [count for row in matrix.counts for count in row]
    how = "exact" if exact else f"with standard errors, from {min(counts)} to {max(counts)} matches"
    table = columns([["", *matrix.columns], *rows], numbers=len(matrix.columns))
    return [f"Payoffs of each row against each column, {how}:", *table]


def _measured(value: float | None) -> str:
    return "not measured" if value is None else f"{value:z.4f}"


def overview_text(view: "Overview", *, max_listed: int | None) -> str:
    """Formats an overview. With `max_listed`, it shortens the lists of policies and rounds."""
    ended = view.rounds[-1].round if view.rounds else 0
    lines = [f"{view.game}, after {ended} rounds ({view.solver}). Policies: {view.made_by}."]
    for side in view.sides:
        mixed, shown = sum(p.weight > 0 for p in side.policies), side.policies[:max_listed]
        more = " --all lists them." * (len(shown) < len(side.policies))
        size = f"{mixed} of its {len(side.policies)} policies"
        lines += ["", f"The {side.name}'s mixture has {size}.{more}"]
        lines += [*_policies(shown), "", *_matrix(side.payoffs, exact=view.exact), ""]
        rows = [(f"{c.weight:.3f}", len(c.policies), c.label) for c in side.clusters]
        lines += columns([("weight", "policies", "cluster of similar behaviour"), *rows], numbers=1)
    if rounds := view.rounds[:: -1 - len(view.rounds) // _MAX_ROUNDS if max_listed else -1][::-1]:
        measure = "nash_conv" if view.exact else "lower bound on exploitability"
        rows = [(str(r.round), r.policies, _measured(r.exploitability)) for r in rounds]
        lines += ["", *columns([("round", "policies", measure), *rows], numbers=1)]
    return "\n".join(lines)


def rule_usage_text(name: str, usage: "RuleUsage") -> str:
    rows = [("", "fired", "share", "rule")]
    for rule in usage.rules:
        share, when = rule.fired / usage.decisions, f"if {rule.when}" if rule.when else "otherwise"
        rows.append((f"line {rule.line}", str(rule.fired), f"{share:.1%}", f"{when}: {rule.then}"))
    opening = f"{name} made {usage.decisions:,} decisions in {usage.matches:,} matches"
    failed = f", and failed in {usage.failures:,}" * bool(usage.failures)
    return "\n".join([f"{opening} against the mixture{failed}.", *columns(rows, numbers=2)])


def decision_text(decision: "Decision") -> str:
    text = ", ".join(f"{action} {p:.0%}" for action, p in decision.probabilities.items())
    line = f" (line {decision.line})" if decision.line else ""
    return (f"fails: {decision.error}" if decision.error else text) + line

"""Finds the fields, values and actions that a program names and its game does not have.

Such a slip may sit in a rule that seldom fires, or only make a test false, so playing the program
would not always show it.
"""

import ast
import difflib
from collections.abc import Iterator, Sequence

from volley.algorithms.psro.programs.check import find_act
from volley.algorithms.psro.spaces import HISTORY, LEGAL, SideSpec

_Slip = tuple[int, str]  # A line, and what is wrong there.


def check_spelling(side: SideSpec, source: str, *, history: bool = False) -> str:
    """Returns the first misspelling in a program that has passed `check_source`, if it has one.

    `history` says whether the game gives `obs.history`.
    """
    act = find_act(ast.parse(source))
    assert act
    slips = [
        slip
        for value in _returned(act)
        for slip in _unknown(_constants(value), side.actions, "an action")
    ]
    obs = [*act.args.posonlyargs, *act.args.args][0].arg
    if not _is_changed(act, obs):
        fields = [*side.attributes, LEGAL, *[HISTORY] * history]
        slips += (slip for node in ast.walk(act) for slip in _misread(side, fields, obs, node))
    return "line {}: {}".format(*min(slips)) if slips else ""


def not_one_of(name: object, known: Sequence[object], what: str) -> str:
    """Says that a name is not `what`, with the likeliest of the `known` ones, or all of them."""
    words = {each.lower(): each for each in known if isinstance(each, str)}
    if close := difflib.get_close_matches(str(name).lower(), words, n=1):
        return f"{name!r} is not {what}. The nearest is {words[close[0]]!r}"
    return f"{name!r} is not {what}. Choose from {', '.join(map(repr, known))}"


def _returned(node: ast.AST) -> Iterator[ast.expr]:
    """Yields what a function returns, but not what the functions inside it do."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value:
            yield child.value
        elif not isinstance(child, ast.FunctionDef | ast.ClassDef):
            yield from _returned(child)


def _constants(node: ast.expr | None) -> list[ast.Constant]:
    """Returns the strings that an expression gives: itself, its branches, its keys or its items."""
    parts: Sequence[ast.expr | None] = []
    match node:
        case ast.Constant(str()):
            return [node]
        case ast.IfExp(_, first, second):
            parts = [first, second]
        case ast.Dict(keys):
            parts = keys
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            parts = items
    return [constant for part in parts for constant in _constants(part)]


def _unknown(names: list[ast.Constant], known: Sequence[object], what: str) -> list[_Slip]:
    return [(n.lineno, not_one_of(n.value, known, what)) for n in names if n.value not in known]


def _is_changed(act: ast.FunctionDef, obs: str) -> bool:
    """Returns whether the program assigns to `obs` or into it, so that its fields are not known."""
    for node in ast.walk(act):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            target = getattr(node, "value", node)
            if isinstance(target, ast.Name) and target.id == obs:
                return True
    return False


def _field(obs: str, node: ast.AST) -> str | None:
    """Returns NAME from `obs.NAME`, `obs["NAME"]` or `obs.get("NAME")`."""
    match node:
        case ast.Attribute(ast.Name(owner), name) if not hasattr(dict, name):
            pass
        case ast.Subscript(ast.Name(owner), ast.Constant(str(name))):
            pass
        case ast.Call(ast.Attribute(ast.Name(owner), "get"), [ast.Constant(str(name)), *_]):
            pass
        case _:
            return None
    return name if owner == obs else None


def _misread(side: SideSpec, fields: list[str], obs: str, node: ast.AST) -> list[_Slip]:
    """Checks a field that is read, or the strings that a field is compared with."""
    if isinstance(node, ast.expr) and (name := _field(obs, node)) and name not in fields:
        return [(node.lineno, not_one_of(name, fields, "a field"))]
    match node:
        case ast.Compare(action, [ast.In() | ast.NotIn()], [legal]) if _field(obs, legal) == LEGAL:
            return _unknown(_constants(action), side.actions, "an action")
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
            return _unknown_values(side, obs, left, right) + _unknown_values(side, obs, right, left)
        # A string on the right of `in` is not a value, since it is searched for substrings.
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.Tuple() | ast.List() | ast.Set()]):
            return _unknown_values(side, obs, left, node.comparators[0])
    return []


def _unknown_values(side: SideSpec, obs: str, read: ast.expr, given: ast.expr) -> list[_Slip]:
    field = next((each for each in side.fields if each.name == _field(obs, read)), None)
    if field is None or not field.values:
        return []
    return _unknown(_constants(given), field.values, f"a value of {field.name}")

"""Checks a program without running it, and says in plain words what is wrong.

This only gives early errors. The security boundary is the sandbox.
"""

import ast
import re

MAX_SOURCE_LENGTH = 32_000  # In characters.
_MAX_DEPTH = 200  # Code that walks the syntax tree later must not run out of stack.
_IMPORTS = ("collections", "functools", "itertools", "math", "statistics")
_FORBIDDEN = {"open", "exec", "eval", "compile", "input", "breakpoint", "globals", "locals", "vars"}
_HISTORY = re.compile(r"""(?<!\bself)\.\s*history\b|["']history["']""")


def check_source(source: str, *, exact: bool) -> str:
    """Returns the program's first problem, or an empty string.

    `exact` payoffs need every action probability, so they rule out the module `random`.
    """
    if len(source) > MAX_SOURCE_LENGTH:
        return f"it has {len(source):,} characters, and may have {MAX_SOURCE_LENGTH:,}"
    try:
        tree = ast.parse(source)
        if _depth(tree) > _MAX_DEPTH:
            raise RecursionError
        compile(tree, "policy", "exec")
        ast.unparse(tree)  # A blend and an export will need this to work.
    except SyntaxError as error:
        return f"line {error.lineno or 1}: {error.msg}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"it cannot be parsed: {str(error) or 'it is nested too deeply'}"
    for node in ast.walk(tree):
        if problem := _problem_at(node, _IMPORTS if exact else (*_IMPORTS, "random")):
            return f"line {getattr(node, 'lineno', 1)}: {problem}"
    if (act := find_act(tree)) is None:
        return "it has no function `act(obs)` at its top level"
    if not 1 <= len(args := act.args.posonlyargs + act.args.args) <= 1 + len(act.args.defaults):
        return f"line {act.lineno}: `act` takes {len(args)} arguments, and must take one, `obs`"
    return ""


def find_act(tree: ast.Module) -> ast.FunctionDef | None:
    """Returns the last top-level definition of `act`, which is the one that takes effect."""
    found = [s for s in tree.body if isinstance(s, ast.FunctionDef) and s.name == "act"]
    return found[-1] if found else None


def reads_history(source: str) -> bool:
    """Returns whether a program names `history` as an attribute or a key, and so is given it."""
    return bool(_HISTORY.search(source))


def _depth(tree: ast.AST) -> int:
    level, depth = [tree], 0
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def _problem_at(node: ast.AST, imports: tuple[str, ...]) -> str:
    advice = f"A policy may import {', '.join(imports)}"
    if "random" not in imports:
        advice += ". To play at random, return a dict of probabilities"
    match node:
        case ast.Import(names) if others := [n.name for n in names if n.name not in imports]:
            return f"`import {others[0]}` is not allowed. {advice}"
        case ast.ImportFrom(module, _, level) if level or module not in imports:
            return f"`from {module or '.'} import` is not allowed. {advice}"
        case ast.alias("*"):
            return "`import *` is not allowed. Name what you import"
        case ast.Name(name) if name in _FORBIDDEN:
            return f"`{name}` is not allowed"
        case ast.Name(name) | ast.Attribute(_, name) if name.startswith("__"):
            return "" if name in ("__name__", "__init__") else f"`{name}` is not allowed"
    return ""

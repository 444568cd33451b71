"""Two kinds of program that Python refuses, though each has one clear meaning: one that is indented
as a whole, and one with a `return` outside any function."""

from __future__ import annotations

import ast
import os
import warnings

from host_tools_run import RETURNED, SUSPENDED, allow_awaiting, keep_last_value, parse, to_code
from host_tools_source import lines_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_LOOPS = ast.For, ast.AsyncFor, ast.While


def _parse_indented(lines: list[str], filename: str) -> tuple[Any, str] | None:
    """None unless every statement is indented. Also returns the text that was parsed."""
    code = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    margin = code[0][: -len(code[0].lstrip(" \t"))] if code else ""
    if not margin:
        return None
    if all(line.startswith(margin) for line in code):
        text = "".join(line[len(margin) :] if line.startswith(margin) else line for line in lines)
        return parse(text, filename), text
    # If the lines without the margin are inside strings, then no string was indented with the code.
    text = "".join(lines)
    try:
        tree = parse("if 1:\n" + text, filename)
    except SyntaxError:
        return None
    if len(tree.body) > 1 or tree.body[0].orelse:
        return None
    tree.body = tree.body[0].body
    return ast.increment_lineno(tree, -1), text


def _blocks(node: Any) -> list[list[Any]]:
    """The lists of statements directly inside this one that run in the same scope."""
    if isinstance(node, _SCOPES):
        return []
    clauses = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    fields = "body", "orelse", "finalbody"
    return [getattr(clause, name) for clause in clauses for name in fields if hasattr(clause, name)]


def _returns(block: list[Any]) -> bool:
    return any(isinstance(node, ast.Return) or any(map(_returns, _blocks(node))) for node in block)


def _at(place: Any, node: Any) -> Any:
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _record(place: Any, *values: Any) -> Any:
    """Sets RETURNED to a tuple of the value, or to an empty one while no return is under way."""
    target = ast.Name(RETURNED, ast.Store())
    return _at(place, ast.Assign([target], ast.Tuple(list(values), ast.Load())))


def _suspend_return_in(finalbody: list[Any]) -> None:
    """A return goes on only if its `finally` runs to the end, with no `continue`, for example."""
    first, last = finalbody[0], finalbody[-1]

    def slot(use: Any) -> Any:
        return ast.Subscript(ast.Name(SUSPENDED, ast.Load()), key, use)

    # Parsed, because Python 3.8 has another tree for an index.
    parsed: Any = ast.parse(f"_[{id(finalbody)}]", mode="eval")
    key = parsed.body.slice
    save = ast.Assign([slot(ast.Store())], ast.Name(RETURNED, ast.Load()))
    restore = ast.Assign([ast.Name(RETURNED, ast.Store())], slot(ast.Load()))
    finalbody[:] = _at(first, save), _record(first), *finalbody, _at(last, restore)


def _break_at_returns(block: list[Any]) -> None:
    statements, block[:] = block[:], []
    for node in statements:
        if isinstance(node, ast.Return):
            block += _record(node, node.value or ast.Constant(None)), _at(node, ast.Break())
            continue
        block.append(node)
        if not _returns([node]):
            continue
        for inner in _blocks(node):
            _break_at_returns(inner)
        if getattr(node, "finalbody", None):
            _suspend_return_in(node.finalbody)
        # An exception in an __exit__ cancels a return, and may then be caught.
        for handler in getattr(node, "handlers", ()):
            handler.body.insert(0, _record(handler))
        if isinstance(node, _LOOPS):
            block.append(_at(node, ast.If(ast.Name(RETURNED, ast.Load()), [ast.Break()], [])))
        else:
            block.append(_record(node))


def _allow_returns(tree: Any) -> None:
    """Puts the statements in a loop that runs once, and makes each `return` a `break` out of it.

    In a function, names would not be globals. And an exception would reach `except` and __exit__,
    which would roll a transaction back.
    """
    first = next(index for index, node in enumerate(tree.body) if _returns([node]))
    rest = tree.body[first:]
    place = rest[0]
    _break_at_returns(rest)
    once = ast.While(ast.Constant(True), [*rest, _at(rest[-1], ast.Break())], [])
    slots = ast.Assign([ast.Name(SUSPENDED, ast.Store())], ast.Dict([], []))
    tree.body[first:] = _record(place), _at(place, slots), _at(place, once)


def _drop_returns(block: list[Any]) -> None:
    for index, node in enumerate(block):
        if isinstance(node, ast.Return):
            block[index] = _at(node, ast.Pass())
        for inner in _blocks(node):
            _drop_returns(inner)


def _compile(lines: list[str], filename: str, refusal: SyntaxError) -> tuple[CodeType, Any, str]:
    def read() -> tuple[Any, str]:
        return _parse_indented(lines, filename) or (parse("".join(lines), filename), "".join(lines))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree, text = read()
        if _returns(tree.body):
            # Our loop must not give a meaning to a stray `break` or `continue`.
            trial = read()[0]
            _drop_returns(trial.body)
            to_code(trial, filename)
    allow_awaiting(tree, text)
    keep_last_value(tree)
    if _returns(tree.body):
        _allow_returns(tree)
    with warnings.catch_warnings(record=True) as caught:
        code = to_code(tree, filename)
    for warning in caught:
        # The first attempt has warned of the lines that it reached.
        if warning.lineno >= (refusal.lineno or 0):
            warnings.showwarning(warning.message, warning.category, filename, warning.lineno)
    return code, tree, text


def compile_leniently(
    source: str | bytes, filename: str, refusal: SyntaxError
) -> tuple[CodeType, Any, str]:
    """Returns the code, its tree and its text, or raises the SyntaxError that remains."""
    try:
        lines = lines_of(source)
    except (SyntaxError, ValueError):
        raise refusal from None
    try:
        if isinstance(refusal, IndentationError) or "'return' outside" in refusal.msg:
            return _compile(lines, filename, refusal)
    except SyntaxError as error:
        refusal = error
    # Python quotes the file of that name in the working directory, which is not the program.
    if refusal.lineno and (not refusal.text or os.path.exists(filename)):
        refusal.text = "".join(lines[refusal.lineno - 1 : refusal.lineno])
    raise refusal

"""Lets a program await a plain wrapper.

A plain wrapper returns exact types, None among them, so its value cannot be made awaitable. The
places that await are rewritten instead. A call that is written there goes to the wrapper's twin in
host_tools.aio, and a value that was fetched earlier is wrapped in a coroutine.
"""

from __future__ import annotations

import ast
import builtins
import sys
from types import FunctionType, MethodType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

# The builtin through which rewritten code reaches this module. No program can spell it.
_SELF = "<awaitable>"
_VALUE_TYPES = type(None), bool, int, float, str, bytes, list, dict
_TAKE_ONE = "create_task", "ensure_future", "run", "run_until_complete", "shield", "wait_for"
_TAKE_A_LIST = "as_completed", "wait"
_TAKERS = "gather", *_TAKE_ONE, *_TAKE_A_LIST


async def _ready(value: Any) -> Any:
    return value


def awaitable(value: Any) -> Any:
    return _ready(value) if type(value) in _VALUE_TYPES else value


def _taker_name(function: Any) -> str:
    """Empty unless this is a function or method of asyncio that takes awaitables."""
    is_method = type(function) is MethodType
    if type(function.__func__ if is_method else function) is not FunctionType:
        return ""
    if function is getattr(sys.modules.get("asyncio"), "run", None):
        return "run"  # host_tools_await may have replaced it
    is_taker = str(function.__module__).startswith("asyncio.") and function.__name__ in _TAKERS
    is_event = function.__name__ == "wait" and is_method
    return function.__name__ if is_taker and not is_event else ""


def twin(function: Any, *taker: Any) -> Any:
    names = sys.modules.get("host_tools_names")
    if names and type(function) is FunctionType and all(map(_taker_name, taker)):
        return names.twins.get(function, function)
    return function


def accepting(function: Any) -> Any:
    name = _taker_name(function)

    def adapt(first: Any) -> Any:
        if name not in _TAKE_A_LIST:
            return awaitable(first)
        if type(first) not in (list, tuple, set) and not hasattr(first, "__next__"):
            return first
        items = map(awaitable, first)
        return list(map(sys.modules["asyncio"].ensure_future, items) if name == "wait" else items)

    def call(*positional: Any, **named: Any) -> Any:
        count = len(positional) if name == "gather" else 1
        return function(*map(adapt, positional[:count]), *positional[count:], **named)

    return call if name else function


def _through(helper: str, node: Any, *others: Any) -> Any:
    module = ast.copy_location(ast.Name(_SELF, ast.Load()), node)
    function = ast.copy_location(ast.Attribute(module, helper, ast.Load()), node)
    return ast.copy_location(ast.Call(function, [node, *others], []), node)


def _items(node: Any) -> Iterator[Any]:
    """The expressions whose values this one yields or collects."""
    if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
        for item in node.elts:
            yield from _items(item)
    elif isinstance(node, (ast.ListComp, ast.SetComp, ast.GeneratorExp)):
        yield from _items(node.elt)
    elif isinstance(node, ast.Starred):
        # In *f(), the items are those of f's value, and the call itself is not awaited.
        yield from () if isinstance(node.value, ast.Call) else _items(node.value)
    else:
        yield node


def _awaited_by(call: Any) -> list[Any]:
    name = _last_name(call.func)
    arguments = call.args if name == "gather" else call.args[:1]
    if name in _TAKE_A_LIST:
        arguments = [ast.Starred(argument, ast.Load()) for argument in arguments]
    return [item for argument in arguments for item in _items(argument)]


def _last_name(node: Any) -> str:
    return str(getattr(node, "attr", "") or getattr(node, "id", ""))


def _owner(node: Any) -> Any:
    """The `a` of a.b"""
    return node.value if isinstance(node, ast.Attribute) else None


def _calls_in_lists(nodes: list[Any], gathered: list[Any]) -> Iterator[Any]:
    """What is put in a list, such as `tasks`, that the program reads only to hand it to asyncio."""
    contents: dict[str, list[Any]] = {n.id: [] for n in gathered if isinstance(n, ast.Name)}
    harmless = set(gathered)
    added: list[Any]
    for node in nodes if contents else ():
        if isinstance(node, ast.Assign) and len(node.targets) == 1:
            harmless.add(node.targets[0])
            name, added = getattr(node.targets[0], "id", ""), [ast.Starred(node.value, ast.Load())]
        elif isinstance(node, ast.Call) and _last_name(node.func) == "append":
            harmless.add(_owner(node.func))
            name, added = getattr(_owner(node.func), "id", ""), node.args
        else:
            continue
        contents.get(name, []).extend(item for part in added for item in _items(part))
    for node in nodes:
        if isinstance(node, ast.Name) and node not in harmless:
            contents.pop(node.id, None)
    for items in contents.values():
        yield from items


def _use_twin(node: Any, *taker: Any) -> None:
    # A method's name on a later line gives its call that line in a traceback.
    if isinstance(node, ast.Call) and node.func.lineno == node.func.end_lineno:
        node.func = _through("twin", node.func, *taker)


def rewrite(tree: Any) -> None:
    setattr(builtins, _SELF, sys.modules[__name__])
    nodes = list(ast.walk(tree))
    calls = [n for n in nodes if isinstance(n, ast.Call) and _last_name(n.func) in _TAKERS]
    takers = [(call, call.func, _awaited_by(call)) for call in calls if call.args]
    gathered = [
        item
        for _, function, items in takers
        if getattr(_owner(function), "id", "") == "asyncio"
        for item in items
    ]
    for item in list(_calls_in_lists(nodes, gathered)):
        _use_twin(item)
    for call, function, items in takers:
        if function.lineno == function.end_lineno:
            call.func = _through("accepting", call.func)
        # Only the running program knows whose `gather` this is, so its name is read once more.
        if isinstance(_owner(function) or function, ast.Name):
            for item in items:
                _use_twin(item, function)
    for node in nodes:
        if isinstance(node, ast.Await) and not isinstance(node.value, ast.Constant):
            _use_twin(node.value)
            node.value = _through("awaitable", node.value)

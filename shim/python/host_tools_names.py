"""The functions and modules through which a program reaches the tools."""

from __future__ import annotations

import sys

from host_tools_calls import HostToolError, call_and_wait
from host_tools_json import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# For each plain wrapper, the one that host_tools_awaitable calls where the program awaits it.
twins: dict[Any, Any] = {}
# The members of each module that makes wrappers, and its table. The first has the whole table.
_served: list[tuple[dict[str, Any], dict[str, Any]]] = []


def _function(request: Callable[..., tuple[str, dict[str, Any]]], awaited: bool) -> Any:
    """`request` turns a call's arguments into a tool's name and arguments."""

    # From Python 3.11 a bare raise keeps the emptied traceback, and adds no line of this file.
    def plain(*positional: Any, **named: Any) -> Any:
        try:
            return call_and_wait(*request(*positional, **named))
        except (HostToolError, TypeError) as error:
            error.__traceback__ = None
            raise

    async def coroutine(*positional: Any, **named: Any) -> Any:
        from host_tools_extras import call_async

        try:
            return await call_async(*request(*positional, **named))
        except (HostToolError, TypeError) as error:
            error.__traceback__ = None
            raise

    if not awaited:
        twins[plain] = coroutine
    return coroutine if awaited else plain


def call(name: str, /, *positional: Any, **arguments: Any) -> Any:
    """Call any tool by its exact name, with keyword arguments or one dict of them."""
    if positional:
        from host_tools_arguments import bind_dict

        arguments = bind_dict(name, positional, arguments)
    return name, arguments


class _Signature:
    """Stands as a wrapper's __wrapped__, so that inspect is imported only by those who ask."""

    def __init__(self, parameters: list[list[Any]], others: str, returns: str) -> None:
        self.parts = parameters, others, returns

    @property
    def __signature__(self) -> Any:
        from host_tools_extras import signature

        return signature(*self.parts)


def _wrapper(path: str, entry: str, awaited: bool) -> Any:
    name, _, details = entry.partition("\n")
    parameters, others, returns, documentation = decode(details)
    exact = {parameter[0]: parameter[1] for parameter in parameters}

    # The host judges the arguments, since its refusal says how to mend them.
    def request(*positional: Any, **named: Any) -> tuple[str, dict[str, Any]]:
        if positional:
            from host_tools_arguments import bind

            named = bind(path, parameters, positional, named)
        arguments = {exact.get(key, key): value for key, value in named.items()}
        if len(arguments) < len(named):
            raise TypeError(f"{path}() got one argument under both of its spellings")
        return name, arguments

    wrapper = _named(_function(request, awaited), path, documentation or None)
    wrapper.__wrapped__ = _Signature(parameters, others, returns)
    return wrapper


def _named(function: Any, path: str, documentation: str | None) -> Any:
    function.__name__ = path.rpartition(".")[2]
    function.__module__ = "host_tools"
    function.__qualname__ = path
    function.__doc__ = documentation
    return function


def _serve(members: dict[str, Any], path: str, table: dict[str, Any], awaited: bool) -> None:
    """Has a module make each wrapper on first use. `path` is empty or ends with a dot."""

    def names() -> list[str]:
        return sorted({*table, *(name for name in members if not name.startswith("__"))})

    def find(attribute: str) -> Any:
        if attribute == "__all__":
            return names()
        is_special = attribute.startswith("__") and not attribute.endswith("___")
        entry = None if is_special and attribute.endswith("__") else table.get(attribute)
        if isinstance(entry, str):
            return members.setdefault(attribute, _wrapper(path + attribute, entry, awaited))
        if entry is not None:
            server = _module(path + attribute)
            _serve(vars(server), f"{path}{attribute}.", entry, awaited)
            return members.setdefault(attribute, server)
        try:
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            from host_tools_extras import no_such_tool

            raise no_such_tool(path, attribute, names())
        except AttributeError as error:
            error.__traceback__ = None
            raise

    _served.append((members, table))
    members.update(__getattr__=find, __dir__=names)


def _module(path: str) -> Any:
    return type(sys)(f"host_tools.{path}", "The host's tools; see help(host_tools).")


def _serve_all(members: dict[str, Any], path: str, table: dict[str, Any], awaited: bool) -> None:
    by_name = _named(_function(call, awaited), path + "call", call.__doc__)
    by_name.__wrapped__ = call
    members.setdefault("call", by_name)
    members["__path__"] = []  # a package, whose modules _ServerFinder finds
    _serve(members, path, table, awaited)


class _ServerFinder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(("host_tools.", "maf_host_tools.")):
            return None
        from host_tools_extras import find_server

        return find_server(name)


def furnish(members: dict[str, Any]) -> list[str]:
    """Fills in host_tools, replacing its __getattr__ and __dir__ last. Returns its names."""
    table = decode(members["__tools__"])
    aio = _module("aio")
    _serve_all(vars(aio), "aio.", table, awaited=True)
    members.setdefault("aio", aio)
    members.setdefault("HostToolError", HostToolError)
    _serve_all(members, "", table, awaited=False)
    sys.meta_path.insert(0, _ServerFinder)
    return list(members["__dir__"]())


def _overwrite(table: dict[str, Any], new: dict[str, Any]) -> None:
    """In place, so that a server's module which a program holds gets the new tools too."""
    for name, entry in list(table.items()):
        if isinstance(entry, dict):
            later = new.get(name, {})
            if isinstance(later, dict):
                _overwrite(entry, later)
                new[name] = entry
    table.clear()
    table.update(new)


def refurnish(text: str) -> None:
    """Forgets the wrappers that were made, so that they are made again from another table."""
    for members, table in _served:
        for name, entry in table.items():
            if isinstance(entry, str):
                members.pop(name, None)
    _overwrite(_served[0][1], decode(text))


if sys.hexversion < 0x030B0000 and sys.excepthook is sys.__excepthook__:
    from host_tools_extras import hide_own_lines

    sys.excepthook = hide_own_lines

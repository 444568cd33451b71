"""Plain functions written for LangChain. Its agents accept them and fill in their injected
arguments, which as ordinary tools' parameters a guest could set."""

import inspect
from typing import Any, get_args, get_origin

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, StructuredTool

from ._tools import _fixed_by_host, _inner_tool, _underlying


def _is_injected(hint: Any) -> bool:
    kind = get_origin(hint) or hint
    if kind is RunnableConfig or isinstance(hint, InjectedToolArg):
        return True
    # ToolRuntime goes by its name, since LangGraph may not be installed.
    if isinstance(kind, type) and (
        issubclass(kind, InjectedToolArg) or kind.__name__ == "ToolRuntime"
    ):
        return True
    return any(map(_is_injected, get_args(hint)))


def wrapped_if_injected(function: Any) -> Any:
    if not callable(function) or isinstance(function, type):
        return function
    inner = _inner_tool(function)
    underlying = _underlying(function)
    names = {**getattr(underlying, "__globals__", {}), **(inner.local_types if inner else {})}
    fixed = _fixed_by_host(function)

    def resolved(hint: Any) -> Any:
        try:
            return resolved(eval(hint, names)) if isinstance(hint, str) else hint
        except Exception:  # describing the function reports it
            return None

    hints = getattr(underlying, "__annotations__", {})
    supplied = {"return", *fixed}
    if not any(_is_injected(resolved(hints[name])) for name in hints.keys() - supplied):
        return function
    if not inspect.isroutine(function):
        raise TypeError(f"{function!r} has injected arguments, so make it a LangChain tool")
    is_async = inspect.iscoroutinefunction(function)
    return StructuredTool.from_function(
        func=None if is_async else function,
        coroutine=function if is_async else None,
        name=inner.name if inner else None,
        description=inner.description if inner else inspect.getdoc(function) or "",
    )

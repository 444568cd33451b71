"""Where a run learns that LangGraph called it. This module imports no framework."""

import contextvars
import functools
import sys
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec

from ._operations import Operation
from ._result import Result

if TYPE_CHECKING:
    from ._langchain_program import Program

P = ParamSpec("P")

# What `code_tool` knows of the call that a program serves.
tool_runtime: contextvars.ContextVar[Any] = contextvars.ContextVar("hostcall.runtime", default=None)
awaited = contextvars.ContextVar("hostcall.awaited", default=False)

programs: "weakref.WeakKeyDictionary[Operation, Program]" = weakref.WeakKeyDictionary()
# The program that has a session's turn, by the session.
holders: "weakref.WeakKeyDictionary[object, Program]" = weakref.WeakKeyDictionary()


def resumable(function: Callable[P, Result]) -> Callable[P, Result]:
    """Lets `interrupt()` in a tool suspend `run` or `Session.run`."""
    is_method = function.__qualname__ != function.__name__

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Result:
        work = functools.partial(function, *args, **kwargs)
        code = args[is_method] if len(args) > is_method else kwargs.get("code")
        if "langgraph.pregel" not in sys.modules or not isinstance(code, (str, bytes)):
            return work()
        from ._langchain_interrupts import run_in_node

        return run_in_node(work, code, args[0] if is_method else None)

    return wrapper


def abandon_suspended(session: object) -> None:
    """Stops the session's program if it waits for a graph to resume."""
    holder = holders.get(session)
    if holder and holder.suspended:
        holder.abandon()

"""Putting a program's calls before the agent's HumanInTheLoopMiddleware.

The middleware reads the model's messages, where it finds only the code tool. An agent that moved
its tools into programs would otherwise lose their review without a word.
"""

import sys
import uuid
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import ensure_config

from ._langchain_hook import tool_runtime
from ._registry import Registry
from ._tools import ToolError
from .errors import InvalidError


def _reviewers_in(node: dict[str, Any]) -> list[Any]:
    """LangGraph has no public way from a node to its graph. If this one goes, the run fails."""
    module = sys.modules.get("langchain.agents.middleware.human_in_the_loop")
    if module is None:
        return []
    loop = node["__pregel_call"].keywords["schedule_task"].__self__
    hooks = [each.bound for name, each in loop.nodes.items() if name.endswith(".after_model")]
    owners = [getattr(getattr(hook, "func", None), "__self__", None) for hook in hooks]
    found = [owner for owner in owners if isinstance(owner, module.HumanInTheLoopMiddleware)]
    return found[::-1]  # the order in which an agent runs them


class Review:
    def __init__(self, node: dict[str, Any]) -> None:
        self._reviewers = _reviewers_in(node)

    def check_covers(self, registry: Registry) -> None:
        """The library calls a tools file's tools itself, so they would pass unreviewed."""
        named = {name for reviewer in self._reviewers for name in reviewer.interrupt_on}
        if named and (missed := (named & registry._tool_names) - registry._functions.keys()):
            raise InvalidError(
                f'HumanInTheLoopMiddleware cannot review "{min(missed)}", which comes from a tools '
                'file; set "approve" there instead, and pass an approver that calls interrupt()'
            )

    def of(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments to call the tool with. This interrupts until a person has decided."""
        for reviewer in self._reviewers:
            if name in reviewer.interrupt_on:
                arguments = _decided(reviewer, name, arguments)
        return arguments


def _decided(reviewer: Any, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Shows the middleware the call as if the model had made it."""
    state = getattr(tool_runtime.get(), "state", {})
    call = {"name": name, "args": arguments, "id": f"call_{uuid.uuid4().hex}"}
    messages = [*state.get("messages", ()), AIMessage("", tool_calls=[call])]
    runtime = ensure_config()["configurable"]["__pregel_runtime"]
    try:
        update = reviewer.after_model({**state, "messages": messages}, runtime)
    except (KeyError, TypeError, ValueError) as error:
        message = f'tool "{name}" was not called, since its review failed: {error!r}'
        raise ToolError(message, code="denied") from error
    if update is None:
        return arguments
    revised, *rejections = update["messages"]
    if rejections:
        raise ToolError(rejections[0].text, code="denied")
    (call,) = revised.tool_calls
    if call["name"] != name:
        message = f'the reviewer wants "{call["name"]}" called instead, with {call["args"]}'
        raise ToolError(message, code="denied")
    return dict(call["args"])

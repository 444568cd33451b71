"""Other frameworks' tools, recognised without importing any framework.

An adapter is a module with `adapt(item, closing)`, which returns functions made with `tool`. What
they need kept open goes on `closing`, an ExitStack that ends with the registry.
"""

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterable
from typing import Any, Protocol


class Foreign(Protocol):
    """LangChain's BaseTool, OpenAI Agents' FunctionTool or a FastMCP server."""

    @property
    def name(self) -> str: ...


ToolLike = Callable[..., Any] | Foreign
Tools = Iterable[ToolLike] | Foreign

# An adapter may set this attribute of a function that needs approval, to an async function that
# takes the Call and returns True to let it through without asking.
APPROVAL_WAIVER = "__hostcall_approval_waiver__"

# A class's module and name, and its adapter. An instance can exist only if its module is loaded.
_ADAPTERS = (
    ("langchain_core.tools.base", "BaseTool", "._langchain_tools"),
    ("agents.tool", "FunctionTool", "._openai_agents_tools"),
    ("fastmcp.server.server", "FastMCP", "._fastmcp_tools"),
    ("mcp.server.fastmcp.server", "FastMCP", "._fastmcp_tools"),
)


def _adapter_of(item: object) -> str | None:
    for module, name, adapter in _ADAPTERS:
        if isinstance(item, getattr(sys.modules.get(module), name, ())):
            return adapter
    return None


def listed(tools: Any) -> list[Any]:
    """The items of a `tools` argument, which may be one server."""
    if _adapter_of(tools):
        return [tools]
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise TypeError("tools is a list of functions; for a tools file, use Registry.load")
    return list(tools)


def functions_of(item: Any, closing: contextlib.ExitStack) -> list[Callable[..., Any]]:
    adapter = _adapter_of(item)
    if adapter is None and "langchain_core" in sys.modules:
        from ._langchain_functions import wrapped_if_injected

        item = wrapped_if_injected(item)
        adapter = _adapter_of(item)
    if adapter is None:
        return [item]
    return list(importlib.import_module(adapter, __package__).adapt(item, closing))

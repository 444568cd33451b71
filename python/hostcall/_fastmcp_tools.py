"""The tools of a FastMCP server in this process as ours. They are called through an MCP client in
memory, so the server's lifespan, middleware, Context and error masking all apply."""

import asyncio
import base64
import contextlib
import contextvars
import inspect
import re
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import anyio
from anyio.from_thread import start_blocking_portal
from mcp.server.fastmcp import FastMCP as SdkFastMCP
from mcp.shared.memory import create_connected_server_and_client_session

from mcp import McpError, types

from ._none_defaults import accepting_none, none_defaults, without_nones
from ._tools import ToolError, adapted, settings_inside

# A server reports bad arguments as it does any failure, so only the text tells them apart.
_BAD_ARGUMENTS = re.compile(
    r"Input validation error|\d+ validation errors? for call\["
    r"|Error executing tool \S+ \d+ validation errors? for \w+Arguments\n"
)
# FastMCP's own tools that call any other by its name, and so would get round its approval.
_DISPATCHERS = (
    "BaseSearchTransform._make_call_tool.<locals>.call_tool",
    "CodeMode._make_execute_tool.<locals>.execute",
)


@contextlib.asynccontextmanager
async def _client_session(server: Any) -> AsyncIterator[Any]:
    if isinstance(server, SdkFastMCP):
        async with create_connected_server_and_client_session(server) as session:
            yield session
    else:
        from fastmcp import Client  # users of the MCP SDK's class need not have it

        async with Client(server) as client:
            yield client.session


async def _settings_of(server: Any, name: str, version: str | None = None) -> dict[str, Any]:
    if isinstance(server, SdkFastMCP):
        found = server._tool_manager.get_tool(name)
    else:
        from fastmcp.utilities.versions import VersionSpec

        found = await server.get_tool(name, VersionSpec(eq=version) if version else None)
    if found is None:  # as when middleware adds it: its function may ask for approval, unseen
        return {"approve": True}
    return await _settings_behind(server, found)


async def _settings_behind(server: Any, tool: Any) -> dict[str, Any]:
    """Those under a tool's decorator, past any mounts, transformations and proxies."""
    function = getattr(tool, "fn", None)
    if hasattr(tool, "parent_tool"):
        return await _settings_behind(server, tool.parent_tool) | settings_inside(function)
    if hasattr(tool, "_original_name"):
        return await _settings_of(tool._server, tool._original_name, tool.version)
    if hasattr(tool, "_client_factory"):
        client = tool._client_factory()
        client = await client if inspect.isawaitable(client) else client
        if behind := getattr(client.transport, "server", None):  # it is in this process
            return await _settings_of(behind, tool._backend_name or tool.name)
    if getattr(function, "__qualname__", None) in _DISPATCHERS:
        for hidden in await server._list_tools():
            if _is_destructive(hidden) or (await _settings_behind(server, hidden)).get("approve"):
                return {"approve": True}
    return settings_inside(function)


def _is_destructive(tool: Any) -> bool:
    return bool(tool.annotations and tool.annotations.destructiveHint)


class _Connection:
    """A server at work on a thread and a loop of its own, since it outlasts any caller's loop."""

    def __init__(self, server: Any) -> None:
        self.users = 0
        self._server = server
        with contextlib.ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            connecting = self._portal.wrap_async_context_manager(_client_session(server))
            self._session = stack.enter_context(connecting)
            self.close = stack.pop_all().close

    def tools(self) -> Iterator[Any]:
        cursor = None
        while True:
            page = self._portal.call(self._session.list_tools, cursor)
            yield from page.tools
            if not (cursor := page.nextCursor):
                return

    def settings_of(self, name: str) -> dict[str, Any]:
        return dict(self._portal.call(_settings_of, self._server, name))

    async def _request(self, name: str, arguments: dict[str, Any]) -> Any:
        # The SDK neither tells the server of a cancellation nor gives out a request's id.
        params = types.CancelledNotificationParams(requestId=self._session._request_id)
        try:
            return await self._session.call_tool(name, arguments)
        except asyncio.CancelledError:
            notification = types.ClientNotification(types.CancelledNotification(params=params))
            with anyio.move_on_after(1, shield=True):
                await self._session.send_notification(notification)
            raise

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        answer = self._portal.start_task_soon(self._request, name, arguments)
        return await asyncio.wrap_future(answer)


_connections: dict[int, _Connection] = {}
_connections_lock = threading.RLock()


@contextlib.contextmanager
def _connected(server: Any) -> Iterator[_Connection]:
    """Registries share a connection, or the first to close would end the others' lifespan."""
    with _connections_lock:
        # In an empty context, or every user's calls would see the first user's context variables.
        connection = _connections.get(id(server)) or contextvars.Context().run(_Connection, server)
        _connections[id(server)] = connection
        connection.users += 1
    try:
        yield connection
    finally:
        with _connections_lock:
            connection.users -= 1
            if not connection.users:
                _connections.pop(id(server)).close()


def _wraps_result(schema: dict[str, Any]) -> bool:
    """Whether the server puts the function's value in {"result": ...}, as MCP wants an object."""
    if schema.get("x-fastmcp-wrap-result"):
        return True
    # The SDK leaves no mark but the title, which it makes from the function's name.
    titled = re.fullmatch(r"[a-z_]\w*Output", schema.get("title", ""))
    return bool(titled) and list(schema.get("properties", ())) == ["result"]


def _output_schema(schema: dict[str, Any]) -> dict[str, Any] | None:
    if not _wraps_result(schema):
        return schema or None
    definitions = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return {**schema["properties"]["result"], **definitions}


def _block(content: Any) -> dict[str, Any]:
    block: dict[str, Any] = content.model_dump(mode="json", by_alias=True, exclude_none=True)
    for holder, key in (block, "data"), (block.get("resource", {}), "blob"):
        if key in holder:
            holder[key] = base64.b64decode(holder[key])
    return block


def _value(result: Any, wrapped: bool) -> Any:
    texts = [block.text for block in result.content if block.type == "text"]
    if result.isError:
        message = "\n".join(texts)
        bad_arguments = _BAD_ARGUMENTS.match(message)
        raise ToolError(message, code="invalid_arguments" if bad_arguments else "failed")
    if result.structuredContent is not None:
        return result.structuredContent["result"] if wrapped else result.structuredContent
    if len(texts) == len(result.content) == 1:
        return texts[0]
    return [_block(each) for each in result.content] or None


def _function(connection: _Connection, listed: Any) -> Callable[..., Any]:
    returns = listed.outputSchema or {}
    optional = none_defaults(listed.inputSchema)

    async def call(**sent: Any) -> Any:
        sent = without_nones(sent, optional)
        try:
            return _value(await connection.call(listed.name, sent), _wraps_result(returns))
        except McpError as error:
            bad_arguments = error.error.code == types.INVALID_PARAMS
            raise ToolError(
                str(error), code="invalid_arguments" if bad_arguments else "failed"
            ) from None

    settings = {
        "approve": _is_destructive(listed),
        "output_schema": _output_schema(returns),
        **connection.settings_of(listed.name),
        "name": listed.name,
        "description": listed.description or "",
        "input_schema": accepting_none(listed.inputSchema, optional),
    }
    return adapted(call, settings)


def adapt(server: Any, closing: contextlib.ExitStack) -> list[Callable[..., Any]]:
    connection = closing.enter_context(_connected(server))
    return [_function(connection, listed) for listed in connection.tools()]

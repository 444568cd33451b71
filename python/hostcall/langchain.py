"""Code mode for LangChain and LangGraph: `create_agent(model, [code_tool(tools)])`."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Annotated, Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, InjectedToolArg
from langgraph.prebuilt import ToolRuntime
from pydantic import BaseModel, Field, PrivateAttr

from . import _langchain_hook
from ._conversations import IDLE_SECONDS, ClosesConversations, Conversations
from ._foreign import Tools
from ._langchain_interrupts import NotResumedError
from ._registry import Registry
from ._result import Result

__all__ = ["CodeTool", "code_tool"]


class _Arguments(BaseModel):
    code: str = Field(description="The program to run.")
    runtime: Annotated[Any, InjectedToolArg] = None  # a graph fills it in, by its name


def _thread_id() -> str | None:
    """As text, since a checkpointer takes 7 and "7" for one thread."""
    found = ensure_config()["configurable"].get("thread_id")
    return None if found in (None, "") else str(found)


def _content(result: Result) -> Any:
    images = [
        {"type": "image", "base64": base64.b64encode(i.data).decode(), "mime_type": i.media_type}
        for i in result.images
    ]
    return [{"type": "text", "text": result.for_model()}, *images] if images else result.for_model()


@contextlib.contextmanager
def _serving(runtime: Any, *, awaited: bool) -> Iterator[None]:
    runtime_token = _langchain_hook.tool_runtime.set(runtime)
    awaited_token = _langchain_hook.awaited.set(awaited)
    try:
        yield
    finally:
        _langchain_hook.awaited.reset(awaited_token)
        _langchain_hook.tool_runtime.reset(runtime_token)


class CodeTool(BaseTool, ClosesConversations):
    """The tool that `code_tool` makes. As a context manager, it closes its sessions at the end."""

    _conversations: Conversations = PrivateAttr()

    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        args, kwargs = super()._to_args_and_kwargs(tool_input, tool_call_id)
        runtime = kwargs.get("runtime")
        # Outside a graph nothing overwrites a "runtime" that the model made up.
        runtime = runtime if isinstance(runtime, ToolRuntime) else None
        return args, {**kwargs, "runtime": runtime, "call_id": tool_call_id}

    def _answer(self, content: Any, ok: bool, call_id: str | None) -> Any:
        if call_id is None:
            return content
        status = "success" if ok else "error"
        return ToolMessage(content, tool_call_id=call_id, name=self.name, status=status)

    def _run(self, code: str, *, runtime: Any, call_id: str | None) -> Any:
        try:
            with _serving(runtime, awaited=False):
                result = self._conversations.run(_thread_id(), code)
        except NotResumedError as error:
            return self._answer(f"[hostcall] {error}", False, call_id)
        return self._answer(_content(result), result.ok, call_id)

    async def _arun(self, code: str, *, runtime: Any, call_id: str | None) -> Any:
        try:
            with _serving(runtime, awaited=True):
                result = await self._conversations.arun(_thread_id(), code)
        except NotResumedError as error:
            return self._answer(f"[hostcall] {error}", False, call_id)
        return self._answer(_content(result), result.ok, call_id)


def code_tool(tools: Tools | Registry = (), *, name: str = "execute", **options: Any) -> CodeTool:
    """A LangChain tool that runs the model's programs, which can call `tools`. Each `thread_id`
    has a session, until `close` or `idle_timeout`; without one, each program has its own.
    `options` are those of `hostcall.Session`."""
    options.setdefault("approval_timeout", options.get("idle_timeout", IDLE_SECONDS))
    # In a shared registry, a plain tool that waits for one person would be busy for everyone.
    conversations = Conversations(tools=tools, share_registry=False, **options)
    made = CodeTool(name=name, description=conversations.prompt(), args_schema=_Arguments)
    made._conversations = conversations
    return made

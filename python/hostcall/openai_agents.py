"""Code mode for OpenAI Agents: `Agent(name="analyst", tools=[code_tool(tools)])`."""

import _thread
import base64
import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Hashable
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolOutputImage,
    ToolOutputText,
    get_current_trace,
)
from pydantic import BaseModel, Field, ValidationError

from ._conversations import ClosesConversations, Conversations
from ._foreign import Tools
from ._openai_agents_tools import serving
from ._registry import Registry
from ._result import Result
from .errors import CancelledError

__all__ = ["CodeTool", "code_tool", "run_context"]


class _Arguments(BaseModel):
    code: str = Field(description="The program to run.")


def run_context(context: Any) -> contextlib.AbstractContextManager[None]:
    """Gives function tools their context while the block runs programs without `code_tool`.
    `context` is what you would pass to `Runner.run`, or a RunContextWrapper. A guardrail's
    tripwire is raised at the end of the block."""
    wrapped = isinstance(context, RunContextWrapper)
    return serving(context if wrapped else RunContextWrapper(context))


def _group_id(context: Any) -> object:
    given = getattr(context.run_config, "group_id", None)
    return given or getattr(get_current_trace(), "group_id", None)


def _output(result: Result) -> Any:
    images = [
        ToolOutputImage(image_url=f"data:{i.media_type};base64,{base64.b64encode(i.data).decode()}")
        for i in result.images
    ]
    return [ToolOutputText(text=result.for_model()), *images] if images else result.for_model()


class _RunKeys:
    """A key for each `Runner.run` that names no conversation. The framework tells a tool nothing of
    a run's end, but all of a run's contexts share one Usage, which lives as long as its result."""

    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._keys: dict[int, Hashable] = {}

    def key_of(self, context: Any) -> Hashable:
        fresh = object()
        key = self._keys.setdefault(id(context.usage), fresh)
        if key is fresh:
            ending: Any = weakref.finalize(context.usage, self._end, id(context.usage))
            ending.atexit = False
        return key

    def _end(self, address: int) -> None:
        # Closing takes locks, which the thread that is collecting may hold.
        _thread.start_new_thread(self._close, (self._keys.pop(address),))

    def _close(self, key: Hashable) -> None:
        with contextlib.suppress(CancelledError):  # exit has begun, and closes it
            self._conversations.close(key)


@dataclasses.dataclass
class CodeTool(ClosesConversations, FunctionTool):
    """The tool that `code_tool` makes. As a context manager, it closes its sessions at the end."""

    _conversations: Conversations = dataclasses.field(kw_only=True, repr=False)


def code_tool(
    tools: Tools | Registry = (),
    *,
    name: str = "execute",
    conversation: Callable[[Any], object] = _group_id,
    **options: Any,
) -> CodeTool:
    """A FunctionTool that runs the model's programs, which can call `tools`. Each conversation has
    a session, until `close` or `idle_timeout`. `conversation` gets the run's context and returns
    an id, by default the `group_id`; without one, each `Runner.run` is a conversation.
    `options` are those of `hostcall.Session`."""
    if not callable(conversation):
        raise TypeError(f"conversation is a function of the context, and not {conversation!r}")
    conversations = Conversations(tools=tools, **options)
    runs = _RunKeys(conversations)

    async def execute(context: Any, arguments: str) -> Any:
        try:
            code = _Arguments.model_validate_json(arguments).code
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            return f'Nothing ran. The arguments must be {{"code": "the program"}}: {fault}'
        named = conversation(context)
        key = runs.key_of(context) if named in (None, "") else str(named)
        with serving(context):
            return _output(await conversations.arun(key, code))

    return CodeTool(
        name=name,
        description=conversations.prompt(),
        params_json_schema=_Arguments.model_json_schema(),
        on_invoke_tool=execute,
        _conversations=conversations,
    )

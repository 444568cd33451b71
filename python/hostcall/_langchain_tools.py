"""LangChain's tools as ours. They are invoked as an agent invokes them, so their validation,
callbacks and error handlers all apply."""

import contextlib
import dataclasses
import functools
import uuid
from collections.abc import Callable, Mapping
from typing import Any, get_args, get_origin, get_type_hints

from langchain_core.messages import ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, Tool, ToolException
from langchain_core.tools.base import get_all_basemodel_annotations
from pydantic import ValidationError

from ._langchain_hook import awaited, tool_runtime
from ._none_defaults import accepting_none, none_defaults, without_nones
from ._tools import ToolError, adapted, settings_inside
from ._values import loaded

_NOTHING: Any = object()


def _of_langgraph(name: str) -> Any:
    """A tool that does not use LangGraph's classes needs only langchain-core."""
    return loaded("langgraph.prebuilt", name)


def _marker_of(hint: Any) -> Any:
    """The annotation that makes a parameter the host's, as an instance if it has settings."""
    if (get_origin(hint) or hint) in _of_langgraph("ToolRuntime"):
        return get_origin(hint) or hint
    if isinstance(hint, InjectedToolArg):
        return hint
    if isinstance(hint, type) and not get_origin(hint) and issubclass(hint, InjectedToolArg):
        return hint()
    return next(filter(None, map(_marker_of, get_args(hint))), None)


def _injected_parameters(foreign: BaseTool) -> dict[str, Any]:
    function = getattr(foreign, "func", None) or getattr(foreign, "coroutine", None) or foreign._run
    hints = list(get_all_basemodel_annotations(foreign.get_input_schema()).items())
    with contextlib.suppress(NameError, TypeError):  # a partial, or hints for type checkers only
        hints += get_type_hints(function, include_extras=True).items()
    return {name: marker for name, hint in hints if (marker := _marker_of(hint))}


def _input_schema(foreign: BaseTool, injected: Mapping[str, Any]) -> dict[str, Any]:
    model: Any = foreign.tool_call_schema
    if isinstance(foreign, Tool) and foreign.args_schema is None:
        schema = {"properties": foreign.args, "required": list(foreign.args)}
    elif isinstance(model, dict):
        schema = dict(model)
    else:
        schema = model.model_json_schema() if hasattr(model, "model_fields") else model.schema()
        # LangChain drops other names in silence, and one could be an injected field's alias.
        schema = {**schema, "additionalProperties": False}
    shown = {k: v for k, v in schema.get("properties", {}).items() if k not in injected}
    required = [name for name in schema.get("required", ()) if name not in injected]
    rest = {k: v for k, v in schema.items() if k not in ("title", "description")}
    return {**rest, "type": "object", "properties": shown, "required": required}


def _member(holder: Any, name: str) -> Any:
    if isinstance(holder, Mapping):
        return holder.get(name, _NOTHING)
    return getattr(holder, name, _NOTHING)


class _Invocation:
    """One call. Given a call's id, LangChain turns the tool's value into text, and without one it
    passes a handled error off as a value. So a copy of the tool is invoked, which notes what the
    original returns."""

    def __init__(self, foreign: BaseTool, injected: Mapping[str, Any], sent: dict[str, Any]):
        if forbidden := injected.keys() & sent.keys():
            message = f'tool "{foreign.name}" has no parameter "{min(forbidden)}"'
            raise ToolError(message, code="invalid_arguments")
        self._started = False
        self._returned = _NOTHING
        self._injected = injected
        self._config = ensure_config()
        self._id = f"call_{uuid.uuid4().hex}"
        given = {name: self._inject(name, marker) for name, marker in injected.items()}
        arguments = sent | {name: value for name, value in given.items() if value is not _NOTHING}
        self._call = {"type": "tool_call", "name": foreign.name, "id": self._id, "args": arguments}

        @functools.wraps(foreign._run)
        def run(*args: Any, **kwargs: Any) -> Any:
            self._started = True
            self._returned = foreign._run(*args, **kwargs)
            return self._returned

        @functools.wraps(foreign._arun)
        async def arun(*args: Any, **kwargs: Any) -> Any:
            self._started = True
            self._returned = await foreign._arun(*args, **kwargs)
            return self._returned

        self._tool = foreign.model_copy()
        vars(self._tool).update(_run=run, _arun=arun)

    def _runtime(self) -> Any:
        from langgraph.prebuilt import ToolRuntime
        from langgraph.runtime import DEFAULT_RUNTIME

        if runtime := tool_runtime.get():
            return dataclasses.replace(runtime, config=self._config, tool_call_id=self._id)
        graph = self._config["configurable"].get("__pregel_runtime", DEFAULT_RUNTIME)
        return ToolRuntime(
            state=None,
            context=graph.context,
            config=self._config,
            stream_writer=graph.stream_writer,
            tool_call_id=self._id,
            store=graph.store,
        )

    def _inject(self, name: str, marker: Any) -> Any:
        if marker in _of_langgraph("ToolRuntime"):
            return self._runtime()
        if isinstance(marker, InjectedToolCallId):
            return self._id
        if isinstance(marker, _of_langgraph("InjectedStore")):
            store = self._runtime().store
            return _NOTHING if store is None else store
        if isinstance(marker, _of_langgraph("InjectedState")):
            state = self._runtime().state
            state = {"messages": state} if isinstance(state, list) else state
            if state is None:
                return _NOTHING
            return _member(state, marker.field) if marker.field else state
        configurable = self._config["configurable"]
        graph = tool_runtime.get() or configurable.get("__pregel_runtime")
        return configurable.get(name, _member(graph and graph.context, name))

    def _refusal(self, error: Exception) -> Exception:
        if isinstance(error, ToolException):
            return ToolError(str(error))
        if self._started or not isinstance(error, ValidationError):
            return error
        faults = error.errors()
        if lacking := self._injected.keys() & {part for each in faults for part in each["loc"][:1]}:
            return TypeError(
                f'the host has no valid value for the injected argument "{min(lacking)}": state '
                "comes through code_tool, a store from the graph, and others from the graph's "
                'context or config["configurable"]'
            )
        # Not the error's own text, which quotes the input and with it the injected values.
        told = "; ".join(
            f"at {'.'.join(map(str, ('$', *each['loc'])))}: {each['msg']}" for each in faults
        )
        message = f'bad arguments for tool "{self._tool.name}" {told}'
        return ToolError(message, code="invalid_arguments")

    def _value(self, output: Any) -> Any:
        if isinstance(output, ToolMessage) and output.status == "error":
            raise ToolError(output.text, code="failed" if self._started else "invalid_arguments")
        value = self._returned
        if value is _NOTHING:
            value = output
        elif self._tool.response_format == "content_and_artifact":
            value = value[0]  # the artifact is what its author keeps from the model
        if isinstance(value, ToolMessage):
            return value.content
        if isinstance(value, ToolOutputMixin):
            raise ToolError(
                f'tool "{self._tool.name}" ran, but returned a {type(value).__name__}, which has '
                "no effect from a program; the agent must call this tool directly"
            )
        return value

    def invoke(self) -> Any:
        try:
            return self._value(self._tool.invoke(self._call, self._config))
        except (ToolException, ValidationError) as error:
            raise self._refusal(error) from None

    async def ainvoke(self) -> Any:
        try:
            return self._value(await self._tool.ainvoke(self._call, self._config))
        except (ToolException, ValidationError) as error:
            raise self._refusal(error) from None


def adapt(foreign: BaseTool, closing: contextlib.ExitStack) -> list[Callable[..., Any]]:
    injected = _injected_parameters(foreign)
    schema = _input_schema(foreign, injected)
    optional = none_defaults(schema)
    if hasattr(foreign, "coroutine"):
        has_async, has_sync = bool(foreign.coroutine), bool(getattr(foreign, "func", None))
    else:
        has_async, has_sync = type(foreign)._arun is not BaseTool._arun, True

    def call(**sent: Any) -> Any:
        sent = without_nones(sent, optional)
        if has_sync and not (has_async and awaited.get()):
            try:
                return _Invocation(foreign, injected, sent).invoke()
            except NotImplementedError:  # how a class says that it is async only
                if not has_async:
                    raise
        return _Invocation(foreign, injected, sent).ainvoke()

    functions = [getattr(foreign, name, None) for name in ("_run", "_arun", "func", "coroutine")]
    settings = {
        "concurrent": True,  # as in LangChain's own agents
        **settings_inside(*functions),
        "name": foreign.name,
        "description": foreign.description,
        "input_schema": accepting_none(schema, optional),
    }
    return [adapted(call, settings)]

"""OpenAI Agents' function tools as ours. The framework's Runner, not the tool, applies
`is_enabled`, `needs_approval` and guardrails, so each is applied again here."""

import contextlib
import contextvars
import copy
import dataclasses
import inspect
import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelBehaviorError,
    RunContextWrapper,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailData,
    ToolOutputGuardrailTripwireTriggered,
    ToolOutputText,
    default_tool_error_function,
)
from agents.agent_tool_state import consume_agent_tool_run_result, get_agent_tool_state_scope
from agents.exceptions import ToolTimeoutError
from agents.tool import (
    invoke_function_tool,
    maybe_invoke_function_tool_failure_error_function,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall
from pydantic import ValidationError

from ._foreign import APPROVAL_WAIVER
from ._none_defaults import accepting_none, none_defaults, without_nones
from ._registry import Call
from ._tools import ToolError, adapted, settings_inside


@dataclasses.dataclass
class Serving:
    """The agent's run that a program serves, and the tripwire that must end that run."""

    context: Any
    tripped: Exception | None = None


_serving: contextvars.ContextVar[Serving] = contextvars.ContextVar("hostcall.agents")


@contextlib.contextmanager
def serving(context: Any) -> Iterator[None]:
    current = Serving(context)
    token = _serving.set(current)
    try:
        yield
    finally:
        _serving.reset(token)
        current.context = None  # a session keeps a copy of the variables that it was opened with
    if current.tripped:
        raise current.tripped


async def _settled(answer: Any) -> Any:
    return await answer if inspect.isawaitable(answer) else answer


def _implied_arguments(foreign: FunctionTool) -> dict[str, Any]:
    """A strict schema requires every parameter and drops defaults of None. A program may leave
    these out, and the tool's guards still see them all, as they do when a model calls it."""
    if not foreign.strict_json_schema:
        return {}
    return {
        name: schema.get("default")
        for name, schema in foreign.params_json_schema.get("properties", {}).items()
        if "default" in schema or {"type": "null"} in schema.get("anyOf", ())
    }


def _input_schema(foreign: FunctionTool) -> dict[str, Any]:
    schema = {k: v for k, v in foreign.params_json_schema.items() if k != "title"}
    implied = _implied_arguments(foreign)
    required = [name for name in schema.get("required", ()) if name not in implied]
    schema = {**schema, "type": "object", "required": required}
    return accepting_none(schema, _none_defaults(foreign))


def _function_of(foreign: FunctionTool) -> Any:
    """`function_tool` keeps its function nowhere but in a closure."""
    invoke = getattr(foreign.on_invoke_tool, "_invoke_tool_impl", foreign.on_invoke_tool)
    if inspect.isfunction(invoke) and "the_func" in invoke.__code__.co_freevars:
        return inspect.getclosurevars(invoke).nonlocals["the_func"]
    return None


def _settings_of(foreign: FunctionTool) -> dict[str, Any]:
    return settings_inside(_function_of(foreign))


def _none_defaults(foreign: FunctionTool) -> set[str]:
    function = _function_of(foreign)
    parameters = inspect.signature(function).parameters.values() if function else ()
    # A default may be a Field, which holds the real one.
    known = [p.name for p in parameters if getattr(p.default, "default", p.default) is None]
    return none_defaults(foreign.params_json_schema, known)


class _Invocation:
    def __init__(self, foreign: FunctionTool, sent: dict[str, Any]) -> None:
        self._tool = foreign
        self._serving = _serving.get(Serving(None))
        optional = _none_defaults(foreign)
        self._arguments = _implied_arguments(foreign) | dict.fromkeys(optional) | sent
        try:
            text = json.dumps(without_nones(self._arguments, optional), ensure_ascii=False)
        except TypeError:
            raise self._bad_arguments("it takes JSON, which has no bytes") from None
        call_id = f"call_{uuid.uuid4().hex}"
        call = ResponseFunctionToolCall(
            type="function_call", call_id=call_id, name=foreign.name, arguments=text
        )
        outer = self._serving.context or RunContextWrapper(None)
        agent = getattr(outer, "agent", None) or Agent(name="hostcall")
        self._context = ToolContext.from_agent_context(outer, call_id, call, agent)

    def _bad_arguments(self, fault: str) -> ToolError:
        message = f'bad arguments for tool "{self._tool.name}": {fault}'
        return ToolError(message, code="invalid_arguments")

    async def _check_enabled(self) -> None:
        if self._serving.tripped:
            raise ToolError("a guardrail has stopped the agent", code="denied")
        enabled = self._tool.is_enabled
        if callable(enabled) and not await _settled(enabled(self._context, self._context.agent)):
            raise ToolError(f'tool "{self._tool.name}" is not enabled', code="denied")

    async def waives_approval(self) -> bool:
        await self._check_enabled()
        needs, call_id = self._tool.needs_approval, self._context.tool_call_id
        if callable(needs) and not await _settled(needs(self._context, self._arguments, call_id)):
            return True
        standing_answer = self._context.is_tool_approved(self._tool.name, call_id)
        if standing_answer is False:
            raise ToolError(f'calls to tool "{self._tool.name}" were rejected', code="denied")
        return bool(standing_answer)

    async def _guard(self, guardrails: Any, data: Any, tripwire: Any) -> None:
        for guardrail in guardrails or ():
            verdict = await guardrail.run(data)
            if verdict.behavior["type"] == "reject_content":
                raise ToolError(verdict.behavior["message"], code="denied")
            if verdict.behavior["type"] != "allow":
                self._serving.tripped = tripwire(guardrail=guardrail, output=verdict)
                raise ToolError("a guardrail has stopped the agent", code="denied")

    async def _guard_output(self, output: Any) -> None:
        await self._guard(
            self._tool.tool_output_guardrails,
            ToolOutputGuardrailData(self._context, self._context.agent, output),
            ToolOutputGuardrailTripwireTriggered,
        )

    async def _refusal(self, error: Exception) -> Exception:
        """The framework's default text quotes the exception, so only an author's own is told."""
        if isinstance(error, ToolTimeoutError):
            return ToolError(str(error), code="timeout")
        if isinstance(error, ToolError):
            refusal = error
        elif isinstance(error, ModelBehaviorError) and isinstance(error.__cause__, ValidationError):
            faults = error.__cause__.errors()
            refusal = self._bad_arguments(
                "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in faults)
            )
        elif isinstance(error, _settings_of(self._tool).get("expose", ())):
            refusal = ToolError(f"{type(error).__name__}: {error}")
        else:
            message = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=self._context, error=error
            )
            if message is None:
                return error
            if (
                resolve_function_tool_failure_error_function(self._tool)
                is default_tool_error_function
            ):
                await self._guard_output(message)
                return error
            refusal = ToolError(str(message))
        await self._guard_output(str(refusal))
        return refusal

    async def invoke(self) -> Any:
        context = self._context
        await self._check_enabled()
        await self._guard(
            self._tool.tool_input_guardrails,
            ToolInputGuardrailData(context, context.agent),
            ToolInputGuardrailTripwireTriggered,
        )
        # The original returns its failures and timeouts as text.
        raising = set_function_tool_failure_error_function(copy.copy(self._tool), None)
        raising.timeout_behavior = "raise_exception"
        try:
            value = await invoke_function_tool(
                function_tool=raising, context=context, arguments=context.tool_arguments
            )
        except Exception as error:
            raise await self._refusal(error)  # noqa: B904 (it may be the error itself)
        scope = get_agent_tool_state_scope(context)
        inner_run = consume_agent_tool_run_result(context.tool_call, scope_id=scope)
        if inner_run and inner_run.interruptions:
            raise ToolError(
                f'the agent behind tool "{self._tool.name}" stopped for an approval, which a '
                "program cannot wait for; the agent must call this tool directly",
                code="denied",
            )
        await self._guard_output(value)
        # The copy cannot reach the error handler of a tool that another one wraps.
        if isinstance(value, str) and value.startswith(default_tool_error_function(context, "")):
            raise RuntimeError(value)
        return value.text if isinstance(value, ToolOutputText) else value


def adapt(foreign: FunctionTool, closing: contextlib.ExitStack) -> list[Callable[..., Any]]:
    if not foreign.is_enabled:
        return []

    async def call(**sent: Any) -> Any:
        return await _Invocation(foreign, sent).invoke()

    async def waives_approval(asked: Call) -> bool:
        return await _Invocation(foreign, asked.arguments).waives_approval()

    settings = {
        **_settings_of(foreign),
        "name": foreign.name,
        "description": foreign.description,
        "input_schema": _input_schema(foreign),
    }
    if foreign.needs_approval and not settings.get("approve"):
        setattr(call, APPROVAL_WAIVER, waives_approval)
        settings["approve"] = True
    return [adapted(call, settings)]

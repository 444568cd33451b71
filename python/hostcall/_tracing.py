"""OpenTelemetry spans for executions and calls, by the GenAI conventions for `execute_tool`.

OpenTelemetry is never imported first here: a host that has not imported it has no tracer provider.
"""

import contextlib
import contextvars
import importlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from . import _native
from ._registry import Call, Registry
from ._result import Result

EXECUTION_TOOL = "execute_code"  # as `hostcall serve` names it
# Stands for a name that no tool has, which is the guest's own text and could hold anything.
UNKNOWN_TOOL = "_OTHER"
CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
CONTENT_CHARACTERS = 32_768


def _api(module: str) -> Any:
    return importlib.import_module(f"opentelemetry.{module}")


class Span:
    def __init__(
        self, tracer: Any, tool: str, parent: Any, registry: Registry, has_content: bool
    ) -> None:
        self._tracer = tracer
        self._registry = registry
        self.has_content = has_content
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.type": "function",
        }
        self._span = tracer.start_span(f"execute_tool {tool}", parent, attributes=attributes)
        self._as_parent = _api("trace").set_span_in_context(self._span, parent)
        self.is_recording: bool = self._span.is_recording()

    def current_in(self, context: contextvars.Context) -> contextvars.Context:
        """A copy of `context` in which this is the current span."""
        copy = context.copy()
        copy.run(_api("context").attach, self._as_parent)
        return copy

    def start_call(self, call: Call) -> "Span":
        tool = call.tool if call.tool in self._registry._tool_names else UNKNOWN_TOOL
        child = Span(self._tracer, tool, self._as_parent, self._registry, self.has_content)
        child._span.set_attributes(
            {"hostcall.run.id": call.run_id, "hostcall.call.number": call.number}
        )
        child.set_content("arguments", call.arguments)
        return child

    def set_content(self, part: str, value: object) -> None:
        """Records the "arguments" or the "result", if the host has asked for them."""
        if self.has_content and self.is_recording:
            text = _native.to_json(value)
            if len(text) > CONTENT_CHARACTERS:  # as a string, so that it is still JSON
                text = _native.to_json(text[:CONTENT_CHARACTERS] + "…")
            self._span.set_attribute(f"gen_ai.tool.call.{part}", text)

    def set_result(self, result: Result) -> None:
        counts = {f"hostcall.calls.{name}": n for name, n in vars(result.calls).items()}
        self._span.set_attributes({"hostcall.status": result.status, **counts})
        if result.exit_code is not None:
            self._span.set_attribute("process.exit.code", result.exit_code)
        self.set_content("result", result.for_model())
        if not result.ok:
            self._fail(result.error.code if result.error else "guest")

    def _fail(self, kind: str) -> None:
        # No description and no exception event: an error's text may quote arguments or code.
        self._span.set_attribute("error.type", kind)
        self._span.set_status(_api("trace").StatusCode.ERROR)

    def end(self, failure: str | None) -> None:
        if failure:
            self._fail(failure)
        self._span.end()


@contextlib.contextmanager
def execution_span(registry: Registry, code: str | bytes | None) -> Iterator[Span | None]:
    """A child of the current span, or None if there is no code or no OpenTelemetry."""
    if code is None or "opentelemetry.trace" not in sys.modules:
        yield None
        return
    tracer = _api("trace").get_tracer("hostcall", _native.VERSION)
    asked = os.environ.get(CONTENT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")
    span = Span(tracer, EXECUTION_TOOL, None, registry, has_content=asked)
    failure = None
    try:
        if asked:
            source = code.encode(errors="replace") if isinstance(code, str) else code
            span.set_content("arguments", {"code": source.decode(errors="replace")})
        yield span
    except BaseException as error:
        failure = type(error).__qualname__
        raise
    finally:
        span.end(failure)

"""Telling an observer, and the trace, of each call's beginning and end."""

import contextvars
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, get_args

from ._callbacks import Bound, Loop, call_user, log
from ._display import CallList, in_notebook
from ._registry import Call
from ._terms import Refusal
from ._tracing import Span


class Observer(Protocol):
    """Is told of every call, refused ones too. What `begin` returns is handed to `end`, which comes
    before the program gets its answer. Either may be async."""

    def begin(self, call: Call, /) -> Any: ...

    def end(self, call: Call, refusal: Refusal | None, begun: Any, /) -> object: ...


def check_observer(observer: object) -> None:
    if observer is None:
        return
    if isinstance(observer, type) or not all(
        callable(getattr(observer, method, None)) for method in ("begin", "end")
    ):
        raise TypeError(
            "observer is an object with the methods begin(call) and end(call, refusal, begun), "
            f"and not {observer!r}"
        )


class _OpenCall(NamedTuple):
    call: Call
    span: Span | None
    context: contextvars.Context
    begun: object


class Watch:
    """The calls of one execution. The extension calls `begin`, `returned` and `end`."""

    def __init__(
        self,
        observer: Observer | None,
        execution: Span | None,
        context: contextvars.Context,
        find_loop: Callable[[], Loop],
    ) -> None:
        self._observer = observer
        self._execution = execution if execution and execution.is_recording else None
        self._context = execution.current_in(context) if execution else context
        self._find_loop = find_loop
        self._open: dict[int, _OpenCall] = {}
        # Only where it can be shown, since being told of a call takes the GIL twice more.
        self.call_list = CallList() if in_notebook() else None
        self.wants_calls = any(w is not None for w in (observer, self._execution, self.call_list))
        self.wants_values = self._execution is not None and self._execution.has_content

    def context_of(self, number: int | None) -> contextvars.Context:
        """The caller's context, in which the current span is that call's or the execution's."""
        found = None if number is None else self._open.get(number)
        return found.context if found else self._context

    def begin(self, bound: Bound, run_id: str, number: int, tool: str, arguments: Any) -> None:
        call = Call(run_id, number, tool, arguments or {})
        span = self._execution.start_call(call) if self._execution else None
        context = span.current_in(self._context) if span else self._context
        begun = self._tell(bound, context, "begin", call)
        self._open[number] = _OpenCall(call, span, context, begun)

    def returned(self, bound: Bound, number: int, value: object) -> None:
        found = self._open.get(number)
        if found and found.span:
            found.span.set_content("result", value)

    def end(self, bound: Bound, number: int, code: int) -> None:
        call, span, context, begun = self._open.pop(number)
        refusal = get_args(Refusal)[code - 1] if code else None
        if self.call_list:
            self.call_list.add(call, refusal)
        self._tell(bound, context, "end", call, refusal, begun)
        if span:
            span.end(refusal)

    def _tell(
        self, bound: Bound, context: contextvars.Context, method: str, call: Call, *more: object
    ) -> object:
        if self._observer is None:
            return None
        try:
            function = functools.partial(getattr(self._observer, method), call, *more)
            return call_user(function, bound, context, self._find_loop)
        except BaseException:
            log.warning("call %04d: the observer's %s failed", call.number, method, exc_info=True)
            return None

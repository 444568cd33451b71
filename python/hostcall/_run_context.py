"""The Python side of one run: the extension calls these methods, on the library's threads."""

import codecs
import functools
from collections.abc import Awaitable, Callable
from typing import Any, get_args

from . import errors
from ._callbacks import Bound, Loop, call_user, log, spare_loop
from ._foreign import APPROVAL_WAIVER
from ._langchain_hook import programs
from ._observer import Observer, Watch
from ._operations import Operation
from ._registry import Call, Judge, Registry
from ._result import Artifact
from ._terms import Refusal, Stream, position
from ._tools import ToolError
from ._tracing import Span

OnOutput = Callable[[Stream, str], object]
Deliver = Callable[[Artifact], str | None | Awaitable[str | None]]

_RETURNED = 0
_DENY, _ALLOW, _ALLOW_FOR_RUN = range(3)


def _refusal(code: Refusal, message: str | None = None) -> tuple[int, str | None]:
    return position("code", code, Refusal) + 1, message


def _message_of(error: BaseException) -> str:
    return str(error).replace("\0", "\\0").encode(errors="backslashreplace").decode()


def _loop_for(operation: Operation) -> Loop:
    callers = operation.loop
    return callers if operation.awaited and callers else spare_loop(blocked=callers)


class RunContext:
    def __init__(
        self,
        operation: Operation,
        registry: Registry,
        approver: Judge | None,
        on_output: OnOutput | None,
        sink: Deliver | None,
        observer: Observer | None,
        span: Span | None,
    ) -> None:
        self._context = operation.context
        self._loop = functools.partial(_loop_for, operation)
        self._program = programs.get(operation)
        if self._program:
            self._program.review.check_covers(registry)
        self.watch = Watch(observer, span, operation.context, self._loop)
        self._functions = registry._functions
        self._policy = registry._policy
        self._approver = approver
        self.can_approve = approver is not None or any(
            hasattr(function, APPROVAL_WAIVER) for _, function in self._functions.values()
        )
        self._on_output = on_output
        self._sink = sink
        self._decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in range(2)]

    def _call_user(
        self, bound: Bound, function: Any, *args: object, call: int | None = None
    ) -> Any:
        context = self.watch.context_of(call)
        work = functools.partial(function, *args)
        if self._program and call is not None:
            return self._program.call(
                lambda lent: call_user(work, bound, lent, self._loop),
                bound,
                context,
                approving=function is self._approver,
            )
        return call_user(work, bound, context, self._loop)

    def call(
        self, bound: Bound, run_id: str, number: int, name: str, arguments: dict[str, Any]
    ) -> tuple[int, object]:
        tool, function = self._functions[name]

        def apply() -> object:
            reviewed = self._program.review.of(name, arguments) if self._program else arguments
            return tool.apply(function, reviewed)

        try:
            return _RETURNED, self._call_user(bound, apply, call=number)
        except ToolError as error:
            return _refusal(error.code, _message_of(error))
        except BaseException as error:
            if isinstance(error, (errors.TimeoutError, errors.CancelledError)) and bound.reached():
                return _refusal("timeout")
            if isinstance(error, tool.expose):
                return _refusal("failed", f"{type(error).__name__}: {_message_of(error)}")
            report = 'call %04d: tool "%s" failed'
            self._context.copy().run(log.warning, report, number, name, exc_info=error)
            return _refusal("failed")

    def decide(self, bound: Bound, *call: Any) -> tuple[int, str | None]:
        return self._judge(bound, "policy", self._policy, Call(*call))

    def approve(self, bound: Bound, *call: Any) -> tuple[int, str | None]:
        asked = Call(*call)
        _, function = self._functions.get(asked.tool, (None, None))
        if waiver := getattr(function, APPROVAL_WAIVER, None):
            verdict, reason = self._judge(bound, "tool's needs_approval", waiver, asked)
            if verdict == _ALLOW or reason:
                return verdict, reason
        if self._approver is None:
            return _DENY, f'tool "{asked.tool}" needs approval, and the host has no approver'
        return self._judge(bound, "approver", self._approver, asked)

    def _judge(
        self, bound: Bound, role: str, judge: Judge | None, call: Call
    ) -> tuple[int, str | None]:
        try:
            answer = self._call_user(bound, judge, call, call=call.number)
            if isinstance(answer, bool):
                return _ALLOW if answer else _DENY, None
            if answer == "for_run":
                return _ALLOW_FOR_RUN, None
            raise TypeError(f'an answer is True, False or "for_run", and not {answer!r}')
        except ToolError as error:
            return _DENY, _message_of(error)
        except BaseException:
            if not bound.reached():
                log.warning("call %04d: the %s failed", call.number, role, exc_info=True)
            return _DENY, None

    def show(self, bound: Bound, stream: int, chunk: bytes, final: bool = False) -> None:
        text = self._decoders[stream].decode(chunk, final)
        try:
            if text:
                self._call_user(bound, self._on_output, get_args(Stream)[stream], text)
        except BaseException:
            if not bound.reached():
                log.warning("on_output failed", exc_info=True)

    def end_output(self, bound: Bound) -> None:
        for stream in range(len(self._decoders)):
            self.show(bound, stream, b"", final=True)

    def deliver(self, bound: Bound, fields: tuple[Any, ...]) -> str | None:
        try:
            handle = self._call_user(bound, self._sink, Artifact(*fields))
        except errors.Error:
            raise
        except Exception as error:
            log.warning("the output sink failed", exc_info=True)
            raise errors.HostSystemError(f"the output sink failed: {error!r}") from error
        return None if handle is None else str(handle)

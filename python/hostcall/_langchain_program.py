"""A program that can outlast the LangGraph node which started it.

When a tool calls `interrupt()`, the program stays where it is, waiting for that call, while the
node ends. Replaying it later would repeat what it did to its variables and files, and a program
that reads the time or a random number would not make the same calls.
"""

import contextvars
import dataclasses
import functools
import itertools
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Interrupt

from . import _native, errors
from ._callbacks import Bound
from ._langchain_hook import holders, programs
from ._langchain_review import Review
from ._operations import Operation
from ._result import Result
from ._tools import ToolError

# LangGraph's keys in config["configurable"].
SCRATCHPAD = "__pregel_scratchpad"
SEND = "__pregel_send"
RESUME_MAP = "__pregel_resume_map"
RESUME = "__resume__"

# A cancellation is a descriptor, which does not wake a thread that waits on a condition.
CANCEL_CHECK_SECONDS = 0.1
# Our clock must run out before the library's.
TIMEOUT_MARGIN_SECONDS = 5

changed = threading.Condition()  # guards all programs and their tasks


@dataclasses.dataclass(eq=False)
class Question:
    interrupt: Any
    answered: bool = False
    answer: Any = None


class _CallMemory:
    """LangGraph matches answers to interrupts by their order in a node, but a program's calls
    overlap, and only the interrupted one runs again. So each call has an order of its own."""

    def __init__(self, subgraph_numbers: Iterator[int]) -> None:
        self._answers: list[Any] = []
        self._for_subgraphs: dict[str, Any] = {}
        self._subgraph_number = functools.cache(lambda _: next(subgraph_numbers))

    def install(self) -> None:
        config = var_child_runnable_config.get()
        node = config["configurable"]
        self._namespace = node["checkpoint_ns"]
        subgraphs = itertools.count()
        own = {
            SCRATCHPAD: dataclasses.replace(
                node[SCRATCHPAD],
                resume=self._answers,
                interrupt_counter=itertools.count().__next__,
                get_null_resume=lambda consume=False: None,
                subgraph_counter=lambda: self._subgraph_number(next(subgraphs)),
            ),
            SEND: lambda writes: node[SEND]([each for each in writes if each[0] != RESUME]),
            RESUME_MAP: self._for_subgraphs,
        }
        var_child_runnable_config.set({**config, "configurable": node | own})

    def remember(self, question: Question) -> None:
        if question.interrupt.id == Interrupt.from_ns(None, self._namespace).id:
            self._answers.append(question.answer)
        else:
            self._for_subgraphs = {question.interrupt.id: question.answer}


class Program:
    """Runs as an operation of its own. The node that attends it lends it a context and a loop."""

    def __init__(self, node: dict[str, Any], code: str | bytes, session: object) -> None:
        self.code = code
        self.session = weakref.ref(session) if session else lambda: None
        self.thread_id = node.get("thread_id")
        self.step = node.get("checkpoint_map", {}).get("")
        self.can_resume = node.get("__pregel_checkpointer") is not None
        self.review = Review(node)
        self.operation: Operation | None = None
        self.outcome: Future[Result] = Future()
        self.suspended = False
        self.abandoned = False
        self.patience = 0.0  # the seconds that it may yet be suspended
        self.last_slot = -1  # of its answers, in the node's list
        self.turned_away: set[object] = set()  # programs that found it suspended
        self._questions: list[Question] = []
        self._escaped: BaseException | None = None
        self._stopping = False
        self._timed_out = False
        self._timeout = self._time_left = float("inf")
        self._running = self._approving = 0
        self._context = self._first_context = contextvars.Context()
        # A subgraph's checkpoints are filed by this number. The node's own count from 0.
        self._subgraph_numbers = itertools.count(time.time_ns())

    def start(self, work: Callable[[], Result]) -> None:
        self.operation = Operation(awaited=False)
        self._first_context = self.operation.context
        programs[self.operation] = self
        if session := self.session():
            holders.setdefault(session, self)
        self.outcome.add_done_callback(self._ended)
        self.operation.thread_for(work, self.outcome).start()

    def _ended(self, _: object) -> None:
        with changed:
            if self.operation:
                del programs[self.operation]
            if (session := self.session()) and holders.get(session) is self:
                del holders[session]
            changed.notify_all()

    def library_timeout(self, timeout: float, approval_timeout: float) -> float:
        """The library's clock does not stop for a suspension, so `attend` keeps the time."""
        if not self.can_resume:
            return timeout
        self._timeout = self._time_left = timeout
        self.patience = approval_timeout
        return timeout + approval_timeout + TIMEOUT_MARGIN_SECONDS

    def stop(self) -> None:
        with changed:
            self._stopping = True
            if self.operation:
                _native.cancel_request(self.operation.cancel)
            changed.notify_all()

    def abandon(self) -> None:
        with changed:
            self.abandoned = True
            self.suspended = False
            self.stop()

    def suspend(self) -> None:
        assert self.operation
        self.suspended = True
        self.operation.awaited = False  # the node's loop may close
        self.turned_away.clear()
        changed.notify_all()

    def attend(self, caller: Operation, cancelled: Callable[[], bool]) -> Question | Result:
        """Lets it run until it ends, or has a question and no call under way. Needs the lock."""
        assert self.operation
        self.operation.loop, self.operation.awaited = caller.loop, caller.awaited
        self._context = contextvars.copy_context()
        self.suspended = False
        changed.notify_all()
        while not self.outcome.done():
            if cancelled() or (self._escaped and not self._running):
                self.stop()
            elif self._time_left <= 0 and not self._stopping:
                self._timed_out = True
                self.stop()
            busy = self._running or self._stopping or any(q.answered for q in self._questions)
            if self._questions and not busy:
                return self._questions[0]
            began, counts = time.monotonic(), not self._approving
            changed.wait(CANCEL_CHECK_SECONDS)
            self._time_left -= (time.monotonic() - began) * counts
        if self._escaped:
            raise self._escaped
        return self._result()

    def _result(self) -> Result:
        result = self.outcome.result()
        if not (self._timed_out and result.status == "cancelled"):
            return result
        message = f"the program did not end within the timeout of {self._timeout:g} s"
        return dataclasses.replace(
            result,
            status="timeout",
            error=errors.TimeoutError(message),
            _for_model=message.join(result.for_model().rsplit(str(result.error), 1)),
        )

    def _context_for(self, of_call: contextvars.Context, memory: _CallMemory) -> Any:
        """That of the node that attends now, with what was set for this call, such as its span."""
        context = self._context.copy()
        for variable, value in of_call.items():
            if variable not in self._first_context or self._first_context[variable] is not value:
                context.run(variable.set, value)
        context.run(memory.install)
        return context

    def _wait_to_call(self, bound: Bound, question: Question | None) -> None:
        def must_wait() -> bool:
            if self.suspended or self._escaped or self._stopping:
                return True
            return not question.answered if question else bool(self._questions)

        try:
            while must_wait():
                if bound.reached():
                    raise ToolError("the call ended while the graph was paused", code="timeout")
                changed.wait(CANCEL_CHECK_SECONDS)
        finally:
            if question in self._questions:
                self._questions.remove(question)
                changed.notify_all()

    def call(
        self,
        invoke: Callable[[contextvars.Context], Any],
        bound: Bound,
        context: contextvars.Context,
        approving: bool,
    ) -> Any:
        """Calls a tool, a policy or an approver, and again after each of its interrupts."""
        memory = _CallMemory(self._subgraph_numbers)
        question = None
        while True:
            with changed:
                self._wait_to_call(bound, question)
                self._running += 1
                self._approving += approving
            try:
                if question:
                    memory.remember(question)
                return invoke(self._context_for(context, memory))
            except GraphBubbleUp as signal:
                asks = isinstance(signal, GraphInterrupt) and self.can_resume and signal.args[0]
                question = Question(asks[0]) if asks else None
                with changed:
                    if question:
                        self._questions.append(question)
                    else:
                        self._escaped = self._escaped or signal
            finally:
                with changed:
                    self._running -= 1
                    self._approving -= approving
                    changed.notify_all()

"""Carrying a program's interrupts to LangGraph, and finding the program again on resuming.

LangGraph resumes a node by running it from its start, and stores the answers to the node's
interrupts as a list in the checkpoint. Before a program's first question we put a token in that
list. It leads back to the node's programs, and where it leads nowhere, as in another process, it
shows that calls have been made which must not be made again.
"""

import collections
import math
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from . import _native, errors
from ._callbacks import Bound
from ._langchain_hook import holders
from ._langchain_program import (
    CANCEL_CHECK_SECONDS,
    RESUME,
    SCRATCHPAD,
    SEND,
    Program,
    Question,
    changed,
)
from ._operations import current
from ._result import Result

_TOKEN_PREFIX = "hostcall-suspended:"
_GONE = "it waited too long, its session was closed, or another process started it"

_interrupted: dict[str, "_Task"] = {}


class NotResumedError(errors.SandboxGoneError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"the interrupted program cannot be resumed: {why}. It was not run again, since the "
            "calls before the interrupt have been made; the interrupted call did not finish"
        )


class _Task:
    """The programs of one task of a graph, over all of its attempts."""

    def __init__(self) -> None:
        self.token = _TOKEN_PREFIX + uuid.uuid4().hex
        self.programs: dict[object, Program] = {}
        self.pending: tuple[Program, Question] | None = None  # the graph shows one at a time
        self._timer: threading.Timer | None = None
        self._since = 0.0

    def keep(self, seconds: float) -> None:
        """Finished programs are kept too, in case the node is interrupted again."""
        _interrupted[self.token] = self
        if self._timer:
            self._timer.cancel()
        self._since = time.monotonic()
        self._timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._expire)
        self._timer.daemon = True
        self._timer.start()

    def count_wait(self) -> None:
        for program in self.programs.values():
            if program.suspended:
                program.patience -= time.monotonic() - self._since

    def _expire(self) -> None:
        with changed:
            if self._timer is threading.current_thread():
                self.forget()

    def forget(self) -> None:
        _interrupted.pop(self.token, None)
        for program in self.programs.values():
            if program.suspended:
                program.abandon()


class _Attempt:
    """One run of a node, from its start to its end or an interrupt."""

    def __init__(self, node: dict[str, Any]) -> None:
        self._scratchpad, self._send = node[SCRATCHPAD], node[SEND]
        answers = self._scratchpad.resume
        token = next((a for a in answers if isinstance(a, str) and a.startswith(_TOKEN_PREFIX)), "")
        if token and token not in _interrupted:
            raise NotResumedError(_GONE)
        self.task = _interrupted[token] if token else _Task()
        self.task.count_wait()
        self.stopped_by: BaseException | None = None
        self._seen: collections.Counter[str | bytes] = collections.Counter()
        self._slot = -1
        self._stand_ins: list[object] = []

    def program_for(self, node: dict[str, Any], code: str | bytes, session: object) -> Program:
        self._seen[code] += 1
        key = code, self._seen[code]
        program = self.task.programs.get(key)
        if program and program.abandoned:
            raise NotResumedError(_GONE)
        if program and program.operation:
            if session is not program.session():
                self._stand_ins.append(session)
            return program
        if not program and self.task.pending and not self.stopped_by:
            self.task.forget()
            raise NotResumedError("the node now runs a different program")
        if session in self._stand_ins:
            raise errors.InvalidError(
                "this session was opened after an interrupt, and lacks the variables of the "
                "programs before it; open the session outside the node"
            )
        program = self.task.programs[key] = Program(node, code, session)
        return program

    def skip_answers_of(self, program: Program) -> None:
        while self._slot < program.last_slot:
            self._slot = self._scratchpad.interrupt_counter()
            self._send([(RESUME, self._scratchpad.resume)])

    def ask(self, program: Program, question: Question) -> None:
        self.settle()
        if question.answered:
            return
        for each in self.task.programs.values():
            self.skip_answers_of(each)
        if program.last_slot < 0:
            program.last_slot = self._slot = self._scratchpad.interrupt_counter()
            self._scratchpad.resume.insert(self._slot, self.task.token)
            self._send([(RESUME, self._scratchpad.resume)])
        self.task.pending = program, question
        self.settle()

    def settle(self) -> None:
        """Gets the answer to the pending question, or raises the graph's interrupt."""
        if self.stopped_by:
            raise self.stopped_by
        if not self.task.pending:
            return
        program, question = self.task.pending
        self.skip_answers_of(program)
        try:
            question.answer = interrupt(question.interrupt.value)
        except GraphInterrupt as signal:
            self.stopped_by = signal
            raise
        question.answered = True
        self.task.pending = None
        program.last_slot = self._slot = self._slot + 1


def _attempt_of(node: dict[str, Any]) -> _Attempt:
    # The scratchpad has no room for attributes, but this closure is made and freed with it.
    notes = vars(node[SCRATCHPAD].get_null_resume)
    attempt: _Attempt = notes.get("hostcall") or _Attempt(node)
    notes["hostcall"] = attempt
    return attempt


def _await_turn(
    program: Program, node: dict[str, Any], attempt: _Attempt, cancelled: Callable[[], bool]
) -> None:
    """A graph shows an interrupt only once its whole step has ended, so a program must not wait
    for a suspended one of the same step. It ends its task unfinished, and comes back on resuming,
    when it does wait."""
    identity = node["checkpoint_ns"], program.code
    session = program.session()
    while session and (holder := holders.get(session)) and not cancelled():
        if holder.suspended and holder.thread_id == program.thread_id:
            if holder.step != program.step:  # the conversation went on without an answer
                holder.abandon()
                if holder.code == program.code and node.get("__pregel_resuming"):
                    raise NotResumedError("the graph's state was changed meanwhile")
            elif attempt.stopped_by or identity not in holder.turned_away:
                holder.turned_away.add(identity)
                raise attempt.stopped_by or GraphInterrupt()
        changed.wait(CANCEL_CHECK_SECONDS)


def run_in_node(work: Callable[[], Result], code: str | bytes, session: object) -> Result:
    node = (var_child_runnable_config.get() or {}).get("configurable", {})
    if SCRATCHPAD not in node:
        return work()
    caller = current()
    cancelled = Bound(math.inf, _native.cancel_fd(caller.cancel)).reached
    with changed:
        attempt = _attempt_of(node)
        program = attempt.program_for(node, code, session)
        if not program.operation:
            _await_turn(program, node, attempt, cancelled)
            program.start(work)
        try:
            attempt.skip_answers_of(program)
            if attempt.task.pending and attempt.task.pending[0] is program:
                attempt.settle()
            while isinstance(outcome := program.attend(caller, cancelled), Question):
                attempt.ask(program, outcome)
            return outcome
        except BaseException as error:
            if error is attempt.stopped_by:
                program.suspend()
                attempt.task.keep(program.patience)
            else:
                program.stop()
            raise

"""Sessions: an interpreter that lasts.

A Session is only the user's reference. Its _Member holds the library's session and stays in `_open`
until that is closed, so the collector never frees it on a thread that the closing would wait for.
The members that come from one opening share a _Family, which holds what they all borrow.
"""

import _thread
import contextlib
import dataclasses
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NoReturn, ParamSpec

from . import _native
from ._backend import Backend
from ._callbacks import log
from ._foreign import Tools
from ._langchain_hook import resumable
from ._observer import Observer
from ._operations import Resource, awaitable, blocking, within
from ._plan import (
    Borrowed,
    Inputs,
    Limits,
    Output,
    Path,
    Plan,
    Settings,
    borrow,
    guest_options,
    locate_interpreter,
)
from ._registry import Judge, Registry
from ._result import Result
from ._run_context import Deliver, OnOutput
from ._sandbox import Sandbox
from ._sandbox import Settings as SandboxSettings
from ._terms import Channel, Egress, Language, expect, seconds
from ._tracing import execution_span
from .errors import CancelledError, Error

P = ParamSpec("P")

_open: set["_Member"] = set()


class _Family:
    def __init__(self, settings: Settings, lent: Borrowed, stack: contextlib.ExitStack) -> None:
        self.settings = settings
        self.lent = lent
        self._stack = stack
        self._lock = threading.Lock()
        self._members = 0

    def join(self) -> None:
        with self._lock:
            self._members += 1

    def leave(self) -> None:
        with self._lock:
            self._members -= 1
            last = not self._members
        if last:
            self._stack.close()


class _Member(Resource):
    _noun = "session"

    def __init__(self, handle: object, family: _Family) -> None:
        self.family = family
        family.join()
        _open.add(self)
        super().__init__(handle)

    @contextlib.contextmanager
    def operate(self) -> Iterator[object]:
        self.family.lent.sandbox._check_caller()
        with self._use() as handle:
            yield handle

    def _free(self) -> None:
        try:
            _open.remove(self)
        except KeyError:
            return
        try:
            _native.session_close(self._handle)
        except Error as error:
            # Raising could replace the result of the execution that closing has waited for.
            log.warning("a session may have left something in its sandbox: %s", error)
        finally:
            self.family.leave()

    @blocking
    def end(self) -> None:
        """Closes it as an operation, which exit waits for."""
        self.family.lent.sandbox._check_caller()
        self.close()


def _close(member: _Member) -> None:
    if not member._closed:
        with contextlib.suppress(CancelledError):  # exit has begun, and closes it
            member.end()


class Session:
    """An interpreter that lasts: each program finds the variables, imports and files that earlier
    ones left. `setup` is a program that must succeed first. A session that has been unused for
    `idle_timeout` seconds ends. The other arguments are those of `hostcall.run`."""

    @blocking
    def __init__(
        self,
        *,
        tools: Tools | Registry = (),
        sandbox: str | Sandbox | Backend = "bwrap",
        settings: SandboxSettings | None = None,
        egress: Egress | None = None,
        allowed_hosts: Collection[str] = (),
        setup: str | None = None,
        idle_timeout: float = 1800,
        language: Language | None = None,
        interpreter: Path | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
        limits: Limits | None = None,
        channel: Channel = "auto",
        inputs: Inputs | None = None,
        output_sink: Path | Deliver | None = None,
        on_output: OnOutput | None = None,
        observer: Observer | None = None,
        approver: Judge | None = None,
        approval_timeout: float = 600,
        journal: Path | None = None,
        journal_payloads: bool = False,
    ) -> None:
        expect("setup", setup, str | bytes | None, "a program's text")
        chosen = Settings(
            language=language,
            timeout=timeout,
            limits=limits,
            output_sink=output_sink,
            on_output=on_output,
            observer=observer,
            approver=approver,
            approval_timeout=approval_timeout,
        )
        interpreter = locate_interpreter(interpreter, sandbox)
        options = guest_options(interpreter, env, channel)
        options["idle_timeout"] = float(seconds("idle_timeout", idle_timeout))
        plan = Plan(chosen, inputs, (), options, journal, journal_payloads)
        with contextlib.ExitStack() as stack:
            lent = borrow(stack, tools, sandbox, settings, interpreter, egress, allowed_hosts)
            with execution_span(lent.registry, setup) as span:
                planned, _ = stack.enter_context(plan.opened(lent.registry, span))
                handle = _native.session_open(
                    lent.sandbox_handle, lent.registry_handle, planned, setup
                )
            self._member = _Member(handle, _Family(chosen, lent, stack.pop_all()))

    def __del__(self) -> None:
        if hasattr(self, "_member") and not self._member._closed:
            # The threading module takes locks, which the thread that is collecting may hold.
            _thread.start_new_thread(_close, (self._member,))

    @blocking
    @resumable
    def run(
        self,
        code: str,
        *,
        language: Language | None = None,
        timeout: float | None = None,
        limits: Limits | None = None,
        inputs: Inputs | None = None,
        outputs: Iterable[str | Output] = (),
        output_sink: Path | Deliver | None = None,
        on_output: OnOutput | None = None,
        observer: Observer | None = None,
        approver: Judge | None = None,
        approval_timeout: float | None = None,
    ) -> Result:
        """Runs `code` after the programs that were asked for earlier; `timeout` counts from its
        start. An argument or a limit that is None is the session's. The result's `state` says what
        became of the variables. Ctrl-C interrupts the program and keeps the session."""
        expect("code", code, (str, bytes), "the program's text")
        family = self._member.family
        settings = family.settings.overridden(
            timeout=timeout,
            limits=limits,
            output_sink=output_sink,
            on_output=on_output,
            observer=observer,
            approver=approver,
            approval_timeout=approval_timeout,
        )
        # The library inherits the session's language itself, as a default that a fence overrules.
        plan = Plan(dataclasses.replace(settings, language=language), inputs, outputs)
        with self._member.operate() as handle:
            return plan.execute(
                family.lent.registry,
                code,
                lambda planned: _native.session_run(handle, planned, code),
            )

    @blocking
    def fork(self, *, timeout: float = 120) -> "Session":
        """A session with a copy of the variables and the working directory, in the same sandbox.
        It may outlive this one. Raises UnsupportedError once JavaScript has run."""
        forked = object.__new__(type(self))
        with self._member.operate() as handle:
            copy = _native.session_fork(handle, within(timeout))
            forked._member = _Member(copy, self._member.family)
        return forked

    @blocking
    def prompt(self, language: Language | None = None) -> str:
        """Text for a model: how to call the session's tools, their signatures, the limits, what
        lasts, and the guest's well-known packages."""
        family = self._member.family
        plan = Plan(family.settings.overridden(None, language=language), None)
        with self._member.operate() as handle, plan.opened(family.lent.registry) as (planned, _):
            return _native.session_prompt(handle, planned)

    def close(self) -> None:
        """Stops the session's processes and removes its files. Executions that are under way finish
        first; new ones are refused."""
        _close(self._member)

    arun = awaitable(run)
    aprompt = awaitable(prompt)
    afork = awaitable(fork)
    aclose = awaitable(close)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Session cannot be copied or pickled; use its fork method")

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> "Session":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _opener(kind: Callable[P, Session]) -> Callable[P, Session]:
    """A function with the signature of the class, for type checkers."""

    def open_session(*args: P.args, **kwargs: P.kwargs) -> Session:
        """Opens a Session, and takes its arguments."""
        return kind(*args, **kwargs)

    return open_session


aopen_session = awaitable(_opener(Session))

"""Calling a user's plain or async function from one of the library's threads."""

import asyncio
import contextvars
import inspect
import logging
import os
import select
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from . import _native, errors

Loop = asyncio.AbstractEventLoop

# Nothing tells a waiting thread that a loop was closed.
LOOP_CHECK_SECONDS = 0.2

log = logging.getLogger("hostcall")

_bound: contextvars.ContextVar["Bound"] = contextvars.ContextVar("hostcall.bound")
_spare_loops: list[Loop] = []
_spare_lock = threading.Lock()


class Bound:
    """When a callback must give up. The descriptor is valid only until it has ended."""

    def __init__(self, seconds: float, cancel_fd: int) -> None:
        self.deadline = time.monotonic() + seconds
        self.cancel_fd = cancel_fd
        self.ended = False
        self.thread = threading.get_ident()

    def remaining(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def reached(self) -> bool:
        return self.ended or not self.remaining() or _any_readable([self.cancel_fd], 0)

    def error(self) -> errors.Error:
        if self.remaining():
            return errors.CancelledError("cancelled")
        return errors.TimeoutError("the deadline passed")


def cancelled() -> bool:
    """In a tool, whether its call has timed out or its run has ended. A plain function cannot be
    interrupted, so a long one should ask now and then."""
    bound = _bound.get(None)
    return bound is not None and bound.reached()


def bound_of_this_thread() -> Bound | None:
    """That of the callback that this thread is in. None once it is reached, to allow a cleanup."""
    bound = _bound.get(None)
    mine = bound is not None and bound.thread == threading.get_ident() and not bound.reached()
    return bound if mine else None


def _any_readable(descriptors: list[int], seconds: float) -> bool:
    poller = select.poll()
    for descriptor in descriptors:
        if descriptor >= 0:
            poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


def spare_loop(blocked: Loop | None = None) -> Loop:
    """A loop on a thread of ours. A caller that blocks one of them gets the next."""
    with _spare_lock:
        index = _spare_loops.index(blocked) + 1 if blocked in _spare_loops else 0
        if index == len(_spare_loops):
            loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="hostcall-loop", daemon=True).start()
            _spare_loops.append(loop)
        return _spare_loops[index]


def _forget_spare_loops() -> None:
    global _spare_lock
    _spare_lock = threading.Lock()
    _inherited_loops.extend(_spare_loops)
    _spare_loops.clear()


# Kept, because finalising one would disturb the parent's.
_inherited_loops: list[Loop] = []
os.register_at_fork(after_in_child=_forget_spare_loops)


class _Errand:
    """An awaitable on a loop, watched from another thread."""

    def __init__(self, work: Awaitable[Any], loop: Loop) -> None:
        self.work = work
        self.loop = loop
        self.task: asyncio.Task[None] | None = None
        self.outcome: Future[Any] = Future()
        self.done = _native.cancel_new()

    async def _perform(self) -> None:
        try:
            self.outcome.set_result(await self.work)
        except BaseException as error:  # SystemExit too, which would stop the loop
            self.outcome.set_exception(error)

    def _start(self) -> None:
        self.task = self.loop.create_task(self._perform())
        self.task.add_done_callback(lambda _: _native.cancel_request(self.done))

    def _cancel(self) -> None:
        if self.task:
            self.task.cancel()

    def _post(self, action: Callable[[], None]) -> None:
        try:
            self.loop.call_soon_threadsafe(action)
        except RuntimeError:
            if not self.loop.is_closed():
                raise

    def _pending(self) -> bool:
        return not self.loop.is_closed() and not (self.task and self.task.done())

    def finish(self, bound: Bound) -> Any:
        done_fd = _native.cancel_fd(self.done)
        self._post(self._start)
        while self._pending() and not bound.reached():
            _any_readable([done_fd, bound.cancel_fd], min(bound.remaining(), LOOP_CHECK_SECONDS))
        gave_up = self._pending()
        if gave_up:
            self._post(self._cancel)
        while self._pending() and self.loop.is_running():
            _any_readable([done_fd], LOOP_CHECK_SECONDS)
        if self.outcome.done() and not isinstance(self.outcome.exception(), asyncio.CancelledError):
            return self.outcome.result()
        if gave_up:
            raise bound.error()
        if self.loop.is_closed():
            raise errors.SandboxGoneError("the event loop of an async function is closed")
        raise errors.BackendError("the task of an async function was cancelled")


def call_user(
    function: Callable[[], Any],
    bound: Bound,
    context: contextvars.Context,
    find_loop: Callable[[], Loop],
) -> Any:
    """Calls `function` in a copy of `context`, and awaits what it returns if that is awaitable."""

    def call() -> Any:
        _bound.set(bound)
        value = function()
        try:
            if inspect.isawaitable(value):
                return _Errand(value, find_loop()).finish(bound)
            return value
        finally:
            if inspect.iscoroutine(value) and inspect.getcoroutinestate(value) == "CORO_CREATED":
                value.close()

    return context.copy().run(call)

"""Blocking calls into the library, which Ctrl-C, a task's cancellation or exit can end."""

import asyncio
import contextlib
import contextvars
import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, NoReturn, ParamSpec, TypeVar

from . import _native
from ._callbacks import Bound, bound_of_this_thread
from ._terms import seconds
from .errors import CancelledError, InvalidError, SealedError

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound="Resource")

EXIT_PATIENCE_SECONDS = 30
# A signal that another thread takes does not wake the main one.
SIGNAL_CHECK_SECONDS = 0.1

_this_thread = threading.local()
_changed = threading.Condition()
_under_way: set["Operation"] = set()
_resources: "weakref.WeakSet[Resource]" = weakref.WeakSet()
_exiting = False


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


class Operation:
    """One call from a user, and what its callbacks need to know of that user."""

    def __init__(self, *, awaited: bool) -> None:
        self.cancel = _native.cancel_new()
        self.context = contextvars.copy_context()
        self.loop = running_loop()
        self.awaited = awaited

    def is_under_way(self) -> bool:
        return self in _under_way

    def perform(self, work: Callable[[], T]) -> T:
        with _changed:
            if _exiting:
                raise CancelledError("the Python interpreter is exiting")
            _under_way.add(self)
        _this_thread.operation = self
        try:
            return work()
        finally:
            _this_thread.operation = None
            with _changed:
                _under_way.discard(self)
                _changed.notify_all()

    def thread_for(self, work: Callable[[], T], outcome: "Future[T]") -> threading.Thread:
        # A thread of its own, since a pool would cap the runs that can be under way.
        def settle() -> None:
            if not outcome.set_running_or_notify_cancel():
                return
            try:
                outcome.set_result(self.context.copy().run(self.perform, work))
            except BaseException as error:
                outcome.set_exception(error)

        return threading.Thread(target=settle, name="hostcall", daemon=True)


def current() -> Operation:
    operation: Operation = _this_thread.operation
    return operation


def within(timeout: float) -> tuple[float, object]:
    return seconds("timeout", timeout), current().cancel


def _wait_interruptibly(operation: Operation, work: Callable[[], T], outer: Bound | None) -> T:
    outcome: Future[T] = Future()
    ended = threading.Event()
    outcome.add_done_callback(lambda _: ended.set())
    try:
        operation.thread_for(work, outcome).start()
        while not ended.wait(SIGNAL_CHECK_SECONDS):
            if outer and outer.reached():
                raise outer.error()
    except BaseException:
        _native.cancel_request(operation.cancel)
        outcome.cancel()
        ended.wait()
        raise
    return outcome.result()


def blocking(function: Callable[P, T]) -> Callable[P, T]:
    """Makes a function an operation. Signal handlers run only while the main thread is in Python,
    so that thread leaves the work to another. So does a callback, whose end ends its work too."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        work = functools.partial(function, *args, **kwargs)
        if getattr(_this_thread, "operation", None):
            return work()
        operation = Operation(awaited=False)
        outer = bound_of_this_thread()
        if (outer or threading.get_ident() == threading.main_thread().ident) and not _exiting:
            return _wait_interruptibly(operation, work, outer)
        return operation.perform(work)

    return wrapper


def shielded_from_anyio() -> contextlib.AbstractContextManager[object]:
    """anyio cancels a task again on every turn of the loop until it leaves the cancelled scope, so
    a task that waits there for a cleanup would keep a processor busy."""
    anyio = sys.modules.get("anyio")
    return anyio.CancelScope(shield=True) if anyio else contextlib.nullcontext()


def awaitable(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The twin of a blocking function for asyncio."""

    @functools.wraps(function)
    async def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        loop = asyncio.get_running_loop()
        operation = Operation(awaited=True)
        outcome: Future[T] = Future()
        ended = asyncio.Event()

        def wake(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop is closed
                loop.call_soon_threadsafe(ended.set)

        outcome.add_done_callback(wake)
        operation.thread_for(functools.partial(function, *args, **kwargs), outcome).start()
        try:
            await ended.wait()
        except asyncio.CancelledError:
            _native.cancel_request(operation.cancel)
            with shielded_from_anyio():
                while not ended.is_set():
                    with contextlib.suppress(asyncio.CancelledError):
                        await ended.wait()
            raise
        except BaseException:
            _native.cancel_request(operation.cancel)
            raise
        return outcome.result()

    wrapper.__name__ = "a" + function.__name__
    wrapper.__qualname__ = function.__qualname__.removesuffix(function.__name__) + wrapper.__name__
    return wrapper


class Resource:
    """An object of the library. It is freed once it is closed and its last use has ended."""

    _noun = ""  # what messages call it, if not the name of its class

    def __init__(self, handle: object) -> None:
        self._handle = handle
        self._lock = threading.Lock()
        self._users = 0
        self._closed = False
        self._changing = False
        with _changed:
            _resources.add(self)

    @contextlib.contextmanager
    def _use(self, *, to_change: bool = False) -> Iterator[object]:
        kind = self._noun or type(self).__name__.lower()
        with self._lock:
            if self._closed:
                raise InvalidError(f"the {kind} is closed")
            if self._changing:
                raise InvalidError(f"the {kind} is still being set up")
            if to_change and self._users:
                raise SealedError(f"the {kind} is in use, so it cannot change")
            self._users += 1
            self._changing = to_change
        process = os.getpid()
        try:
            yield self._handle
        finally:
            with self._lock:
                if process == os.getpid():  # a fork counts its own uses only
                    self._users -= 1
                self._changing = False
                last = self._closed and not self._users
            if last:
                self._free()

    def _free(self) -> None:
        """Each close after the first calls it again."""
        _native.close(self._handle)

    def close(self) -> None:
        """Lets go of it. Work that is under way finishes first; new work is refused."""
        with self._lock:
            self._closed = True
            unused = not self._users
        if unused:
            self._free()

    aclose = awaitable(close)

    def __reduce__(self) -> NoReturn:
        # A copy would count its uses apart, and could free the handle under another's.
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")

    def __enter__(self: R) -> R:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self: R) -> R:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def end_all() -> None:
    """Stops and reclaims what daemon threads still run, and closes what is still open."""
    global _exiting
    with _changed:
        _exiting = True
        for operation in _under_way:
            _native.cancel_request(operation.cancel)
        _changed.wait_for(lambda: not _under_way, EXIT_PATIENCE_SECONDS)
        left_open = list(_resources)
    for resource in left_open:
        resource.close()
    _native.stop()


def _forget_parent() -> None:
    global _changed
    _changed = threading.Condition()
    _under_way.clear()
    for resource in _resources:
        resource._lock = threading.Lock()
        resource._users = 0


os.register_at_fork(after_in_child=_forget_parent)

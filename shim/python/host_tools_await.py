"""Top-level await, on one event loop that lasts from one program to the next."""

from __future__ import annotations

import asyncio
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Coroutine

_loop = asyncio.new_event_loop()
_owner = os.getpid()
# Never closed or collected: that would unregister descriptors from the parent's epoll too.
_inherited: list[object] = []
_asyncio_run = asyncio.run


def _run_nested(*positional: Any, **named: Any) -> Any:
    """asyncio.run in a program that also awaits. Our loop stands still meanwhile."""
    running = asyncio._get_running_loop()
    if running is not _loop:
        return _asyncio_run(*positional, **named)
    asyncio._set_running_loop(None)
    try:
        return _asyncio_run(*positional, **named)
    finally:
        asyncio.set_event_loop(running)
        asyncio._set_running_loop(running)


async def _outcome(program: Coroutine[Any, Any, Any]) -> BaseException | None:
    try:
        await program
    except BaseException as error:
        return error
    return None


def _run_until_done(task: asyncio.Task[Any]) -> None:
    # Not run_until_complete, which fails on a stop left over from an interrupted program.
    while not task.done():
        _loop.run_forever()


def run(program: Coroutine[Any, Any, Any]) -> None:
    global _loop
    if _loop.is_closed():
        _loop = asyncio.new_event_loop()
    asyncio.set_event_loop(_loop)
    task = _loop.create_task(_outcome(program))
    task.add_done_callback(lambda _: _loop.stop())
    if asyncio.run is _asyncio_run:
        asyncio.run = _run_nested
    try:
        _run_until_done(task)
        error = task.result()
    except (KeyboardInterrupt, SystemExit) as interruption:
        task.cancel()
        _run_until_done(task)
        error = interruption if task.cancelled() else task.result()
        if isinstance(error, asyncio.CancelledError):
            # This traceback shows where the program was waiting.
            error = interruption.with_traceback(error.__traceback__)
    finally:
        if asyncio.run is _run_nested:
            asyncio.run = _asyncio_run
    if error is not None:
        raise error


def forget_loop() -> None:
    global _loop, _owner
    _inherited.append((_loop, asyncio.all_tasks(_loop)))
    _loop, _owner = asyncio.new_event_loop(), os.getpid()
    asyncio.set_event_loop(_loop)


def close_loop() -> None:
    """Ends the tasks that are left, as asyncio.run does."""
    if _loop.is_closed() or _owner != os.getpid():
        return
    tasks = asyncio.all_tasks(_loop)
    for task in tasks:
        task.cancel()

    async def wind_down() -> None:
        await asyncio.gather(*tasks, return_exceptions=True)
        await _loop.shutdown_asyncgens()

    run(wind_down())
    _loop.close()

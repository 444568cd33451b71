"""Cancellation as FastAPI does it: again on every turn of the loop."""

import asyncio
import threading

import pytest

pytest.importorskip("anyio")

import anyio
import hostcall

CALL = "import host_tools; host_tools.block()"


class CountingLoop(asyncio.SelectorEventLoop):
    callbacks = 0

    def call_soon(self, *args, **kwargs):
        self.callbacks += 1
        return super().call_soon(*args, **kwargs)


async def in_a_run(tools):
    await hostcall.arun(CALL, tools=tools)


async def in_a_session(tools):
    async with await hostcall.aopen_session(tools=tools) as session:
        await session.arun(CALL)


async def in_a_scope(tools):
    async with hostcall.Router(min_isolation="container") as router:
        router.add("bwrap")
        async with router.scope("tenant", "thread") as key:
            sandbox = await router.aacquire(key, hostcall.Spec("analysis"))
            await hostcall.arun(CALL, tools=tools, sandbox=sandbox)


@pytest.mark.parametrize("work", [in_a_run, in_a_session, in_a_scope])
def test_a_cancelled_scope_leaves_the_loop_idle_during_the_cleanup(work):
    loop, released = CountingLoop(), threading.Event()

    async def main():
        def block():
            loop.call_soon_threadsafe(scope.cancel)
            released.wait(60)

        with anyio.CancelScope() as scope:
            await work([block])
        return scope.cancelled_caught

    try:
        assert loop.run_until_complete(main())
    finally:
        released.set()
        loop.close()
    assert loop.callbacks < 100

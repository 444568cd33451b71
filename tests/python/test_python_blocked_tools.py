"""A slow tool holds up neither other runs nor the end of its own."""

import asyncio
import functools
import gc
import threading
import time

import hostcall
import pytest
from harness import PATIENCE, wait_for

CALL = "import host_tools; print(host_tools.block())"
# Well under the 10 s for which a program that has exited waits for its tools.
PROMPTLY = 6


class Blocker:
    def __init__(self):
        self.started, self.released, self.returned = (threading.Event() for _ in range(3))

    def block(self):
        self.started.set()
        self.released.wait(PATIENCE)
        self.returned.set()
        return "late"

    async def cancel(self, work):
        task = asyncio.create_task(work)
        await asyncio.to_thread(self.started.wait, PATIENCE)
        began = time.monotonic()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert time.monotonic() - began < PROMPTLY and not self.returned.is_set()


@pytest.fixture
def blocker():
    made = Blocker()
    yield made
    made.released.set()


def test_only_async_tools_are_concurrent_unless_they_say_otherwise():
    async def fetch(): ...

    def plain(): ...

    class Client:
        async def __call__(self): ...

    def is_serial(function, **settings):
        with hostcall.Registry([hostcall.tool(name="f", **settings)(function)]) as tools:
            return "one call at a time" in tools.prompt().lower()

    assert not any(map(is_serial, [fetch, functools.partial(fetch), Client()]))
    assert is_serial(plain) and not is_serial(plain, concurrent=True)
    assert is_serial(hostcall.tool(concurrent=False)(fetch))


def test_one_users_slow_async_call_does_not_hold_up_anothers(sandbox):
    async def main():
        both = asyncio.Event()
        arrived = []

        async def block():
            arrived.append(None)
            if len(arrived) == 2:
                both.set()
            await both.wait()
            return "met"

        with hostcall.Registry([block]) as tools:
            runs = [hostcall.arun(CALL, tools=tools, sandbox=sandbox, timeout=30) for _ in "ab"]
            return [result.stdout for result in await asyncio.gather(*runs)]

    assert asyncio.run(main()) == ["met\n", "met\n"]


def test_cancelling_leaves_nothing_and_the_tool_may_return_after_all_is_closed(blocker):
    with hostcall.open_sandbox() as box:
        asyncio.run(blocker.cancel(hostcall.arun(CALL, tools=[blocker.block], sandbox=box)))
        assert box.list() == {}
    gc.collect()
    blocker.released.set()
    wait_for(blocker.returned.is_set)


def test_a_session_outlives_a_cancelled_call_and_says_when_the_next_timed_out_behind_it(
    blocker, tmp_path
):
    journal = tmp_path / "journal"
    with hostcall.Session(tools=[blocker.block], journal=journal, journal_payloads=True) as session:
        session.run("kept = 42").check()
        asyncio.run(blocker.cancel(session.arun(CALL)))

        def says_so():
            return 'queue of tool "block"' in session.run(CALL, timeout=0.5).for_model()

        wait_for(says_so)  # on a loaded machine, the timeout may come before the call
        assert 'queue of tool "block"' in str(hostcall.read_journal(journal))
        blocker.released.set()
        result = session.run(CALL + "; kept").check()
        assert (result.stdout, result.value) == ("late\n", 42)


def test_a_cancelled_program_whose_threads_wait_for_a_blocked_tool_keeps_its_variables(blocker):
    program = """
import concurrent.futures, host_tools
before = 42
with concurrent.futures.ThreadPoolExecutor() as pool:
    pool.submit(host_tools.block).result()
"""
    # On a loaded machine, the second in which it must yield can pass, so it has several tries.
    with hostcall.Session(tools=[hostcall.tool(concurrent=True)(blocker.block)]) as session:

        def yields():
            blocker.started.clear()
            asyncio.run(blocker.cancel(session.arun(program)))
            return session.run("globals().get('before')").value == 42

        assert any(yields() for _ in range(5))


def test_a_timeout_does_not_wait_for_a_blocked_tool(blocker, sandbox):
    def times_out_in_the_tool():
        began = time.monotonic()
        result = hostcall.run(CALL, tools=[blocker.block], sandbox=sandbox, timeout=0.5)
        assert result.status == "timeout" and time.monotonic() - began < PROMPTLY
        assert "queue" not in result.for_model()
        return result.calls.unfinished == 1

    wait_for(times_out_in_the_tool)


@pytest.mark.parametrize(
    "start",
    [
        "hostcall.run(program, tools=[block])",
        "with hostcall.Session(tools=[block]) as session: session.run(program)",
    ],
)
def test_ctrl_c_and_exit_do_not_wait_for_a_blocked_tool(python, start):
    script = f"""
import hostcall, os, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
program = {CALL!r}
def block():
    global began
    began = time.monotonic()
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()
try:
    {start}
except KeyboardInterrupt:
    print(time.monotonic() - began)
"""
    assert float(python("-c", script)) < PROMPTLY

"""A session among the host's threads, event loops, signals, collector and exit."""

import asyncio
import concurrent.futures
import contextvars
import copy
import gc
import os
import threading

import hostcall
import pytest
from harness import PATIENCE, Sleeper, wait_for
from hostcall import errors

user = contextvars.ContextVar("user")


def test_each_execution_has_its_callers_loop_and_context(sandbox):
    seen = []

    @hostcall.tool(approve=True)
    async def who() -> str:
        seen.append(asyncio.get_running_loop())
        return user.get()

    async def approver(call):
        seen.append(asyncio.get_running_loop())
        return user.get() != "nobody"

    async def ask(name):
        user.set(name)
        seen.clear()
        result = await session.arun("host_tools.who()")
        assert set(seen) == {asyncio.get_running_loop()}
        return result.value

    options = {"tools": [who], "approver": approver, "setup": "import host_tools"}
    with hostcall.Session(sandbox=sandbox, **options) as session:
        assert [asyncio.run(ask(name)) for name in ("a", "b", "nobody")] == ["a", "b", None]
        blocking_caller = contextvars.Context()
        blocking_caller.run(user.set, "c")
        assert blocking_caller.run(session.run, "host_tools.who()").value == "c"


def test_a_setup_that_runs_again_has_the_new_callers_loop_and_context(sandbox):
    async def who() -> str:
        return user.get()

    async def begin():
        user.set("first")
        setup = "import tools from 'host_tools'; let name = await tools.who()"
        return await hostcall.aopen_session(
            sandbox=sandbox, tools=[who], language="javascript", setup=setup
        )

    async def resume(session):
        user.set("second")
        return (await session.arun("name")).check().value

    with asyncio.run(begin()) as session:
        assert session.run("process.kill(process.pid, 'SIGKILL')").state == "lost"
        assert asyncio.run(resume(session)) == "second"


def test_the_async_forms_leave_the_loop_free_and_forks_run_at_once():
    async def main():
        arrived, both = [], asyncio.Event()

        async def loop_id() -> int:
            return id(asyncio.get_running_loop())

        @hostcall.tool(concurrent=True)
        async def meet() -> None:
            arrived.append(1)
            if len(arrived) == 2:
                both.set()
            await both.wait()

        setup = "import host_tools as t; loop = t.loop_id()"
        async with (
            await hostcall.aopen_session(tools=[loop_id, meet], setup=setup) as trunk,
            await trunk.afork() as branch,
        ):
            results = await asyncio.gather(*(s.arun("t.meet(); loop") for s in (trunk, branch)))
        assert [result.value for result in results] == [await loop_id()] * 2
        with pytest.raises(errors.InvalidError, match="the session is closed"):
            await branch.arun("1")

    asyncio.run(main())


def test_cancelling_a_task_interrupts_its_execution_and_keeps_the_session(sandbox):
    async def main():
        started = asyncio.Event()

        async def start() -> None:
            started.set()

        async with await hostcall.aopen_session(sandbox=sandbox, tools=[start]) as session:
            code = "import host_tools, time; n = 1; host_tools.start(); time.sleep(900)"
            running = asyncio.create_task(session.arun(code, timeout=900))
            await started.wait()
            queued = asyncio.create_task(session.arun("n = 2"))
            await asyncio.sleep(0.05)
            for task in (queued, running):
                task.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await task
            return (await session.arun("n")).value

    assert asyncio.run(main()) == 1


def test_ctrl_c_interrupts_the_execution_and_keeps_the_session(python):
    script = """
import hostcall, os, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def press() -> None:
    os.kill(os.getpid(), signal.SIGINT)
with hostcall.Session(tools=[press], setup="import host_tools, time") as session:
    try:
        session.run("n = 7; host_tools.press(); time.sleep(900)", timeout=900)
    except KeyboardInterrupt:
        print(session.run("n").value)
"""
    assert python("-c", script) == "7\n"


def test_closing_lets_another_threads_execution_finish(sandbox):
    started, closed, before = threading.Event(), threading.Event(), sandbox.list()

    def pause() -> bool:
        started.set()
        return closed.wait(PATIENCE)

    session = hostcall.Session(sandbox=sandbox, tools=[pause])
    with concurrent.futures.ThreadPoolExecutor() as pool:
        running = pool.submit(session.run, "import host_tools; host_tools.pause()")
        assert started.wait(PATIENCE)
        session.close()
        for use in (lambda: session.run("1"), session.fork, session.prompt):
            with pytest.raises(errors.InvalidError, match="the session is closed"):
                use()
        closed.set()
        assert running.result().value is True
    session.close()
    assert sandbox.list() == before


def test_a_collected_session_is_closed(sandbox):
    before = sandbox.list()
    session = hostcall.Session(sandbox=sandbox)
    session.cycle = session, session.fork()
    assert sandbox.list() != before
    del session
    wait_for(lambda: gc.collect() >= 0 and sandbox.list() == before)


def test_sessions_that_are_open_or_running_at_exit_are_closed(python, tmp_path):
    sleeper = Sleeper()
    script = f"""
import hostcall, threading
box = hostcall.open_sandbox(
    "local", min_isolation="os_process", egress="unrestricted", work_root={str(tmp_path)!r})
started = threading.Event()
def start() -> None:
    started.set()
session = hostcall.Session(sandbox=box, tools=[start], setup="import host_tools, subprocess")
branch = session.fork()
code = "child = subprocess.Popen({sleeper.argv}); host_tools.start(); child.wait()"
threading.Thread(target=branch.run, args=[code], daemon=True).start()
started.wait()
"""
    python("-c", script)
    assert (sleeper.count(), list(tmp_path.iterdir())) == (0, [])


def test_a_fork_keeps_alive_what_it_borrows(tmp_path):
    def answer() -> int:
        return 42

    journal = tmp_path / "journal"
    with hostcall.open_sandbox() as box, hostcall.Registry([answer]) as tools:
        trunk = hostcall.Session(sandbox=box, tools=tools, journal=journal)
    with trunk:
        branch = trunk.fork()
    del trunk, box, tools
    gc.collect()
    with branch:
        assert branch.run("import host_tools; host_tools.answer()").value == 42
        assert "answer(" in branch.prompt()
    assert "answer" in [record.get("tool") for record in hostcall.read_journal(journal)]


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer cannot fork with threads")
def test_a_forked_host_neither_uses_nor_closes_its_parents_session(python):
    script = """
import hostcall, os, sys, warnings
warnings.simplefilter("ignore", DeprecationWarning)
session = hostcall.Session(setup="n = 7")
if os.fork() == 0:
    try:
        session.run("n = 0")
    except hostcall.errors.InvalidError as error:
        print("belongs to the parent" in str(error))
    sys.exit()
print(os.wait()[1], session.run("n").value)
"""
    assert python("-c", script) == "True\n0 7\n"


def test_bad_arguments_are_named_and_spoil_nothing(sandbox):
    with pytest.raises(errors.InvalidError, match="idle_timeout"):
        hostcall.Session(idle_timeout=0)
    with pytest.raises(TypeError, match="setup"):
        hostcall.Session(setup=["import math"])
    with hostcall.Session(sandbox=sandbox, setup="n = 1") as session:
        for name, bad in [("timeout", 0), ("language", "perl"), ("limits", {}), ("approver", 1)]:
            with pytest.raises((TypeError, errors.InvalidError), match=name):
                session.run("n = 2", **{name: bad})
        with pytest.raises(TypeError, match="fork"):
            copy.copy(session)
        assert session.run("n").value == 1


def test_an_async_backend_serves_a_session_but_no_caller_who_would_block_it(sandbox):
    class Remote:
        async def exec(self, script, timeout):
            done = await sandbox.aexec(script, timeout=timeout)
            return done.exit_code, done.stdout, done.stderr

    async def main():
        async with (
            await hostcall.aopen_sandbox(Remote(), work_root=sandbox.work_root) as remote,
            await hostcall.aopen_session(sandbox=remote, setup="n = 7") as session,
        ):
            with pytest.raises(errors.InvalidError, match="block"):
                session.run("n = 0")
            return (await session.arun("n")).value

    before = sandbox.list()
    assert (asyncio.run(main()), sandbox.list()) == (7, before)

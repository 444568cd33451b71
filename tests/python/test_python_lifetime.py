"""Loops, threads, cancellation, exit and references."""

import asyncio
import contextvars
import gc
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import hostcall
import pytest
from harness import PATIENCE, Sleeper, wait_for

request = contextvars.ContextVar("request")

# For scripts whose run must leave nothing in the folder that they are given.
ON_THIS_MACHINE = """
import asyncio, hostcall, os, signal, sys, threading, time
box = hostcall.open_sandbox(
    "local", min_isolation="os_process", egress="unrestricted", work_root=sys.argv[0]
)
def leftovers():
    return [name for _, _, names in os.walk(sys.argv[0]) for name in names]
"""


def call(name):
    return f"host_tools {name} '{{}}'"


def test_async_tools_run_on_the_callers_loop_under_arun_and_on_another_under_run(sandbox):
    loops = []

    async def note():
        loops.append(asyncio.get_running_loop())

    async def main():
        await hostcall.arun(call("note"), language="sh", tools=[note], sandbox=sandbox)
        hostcall.run(call("note"), language="sh", tools=[note], sandbox=sandbox)
        return asyncio.get_running_loop()

    own = asyncio.run(main())
    assert [loop is own for loop in loops] == [True, False]


def test_an_async_tool_may_block_on_a_run_with_async_tools(sandbox):
    async def inner():
        return 42

    async def outer():
        return int(hostcall.run(call("inner"), language="sh", tools=[inner]).stdout)

    result = hostcall.run(call("outer"), language="sh", tools=[outer], sandbox=sandbox)
    assert result.stdout == "42\n"


def test_a_run_that_a_plain_tool_started_ends_with_the_tools_call(sandbox):
    started, after = threading.Event(), []

    def outer():
        tools = [hostcall.tool(name="start")(lambda: started.set())]
        try:
            program = f"{call('start')}; sleep 900"
            hostcall.run(program, language="sh", tools=tools, sandbox=box, timeout=900)
        except hostcall.errors.CancelledError:
            after.append(box.list())

    def wait():
        started.wait(PATIENCE)

    with hostcall.open_sandbox() as box:
        program = f"{call('outer')} & {call('wait')}"
        hostcall.run(program, language="sh", tools=[outer, wait], sandbox=sandbox)
        wait_for(lambda: after)
    assert after == [{}]


def test_many_aruns_share_a_registry_at_once_and_each_tool_sees_its_callers_context(sandbox):
    count = 12

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        arrived, all_here = [], asyncio.Event()

        @hostcall.tool(concurrent=True)
        async def meet():
            arrived.append(None)
            if len(arrived) == count:
                all_here.set()
            await all_here.wait()
            return request.get()

        tools = hostcall.Registry([meet, hostcall.tool(name="whose")(lambda: request.get())])

        async def serve(number):
            request.set(number)
            program = f"{call('meet')}; {call('whose')}"
            return await hostcall.arun(program, language="sh", tools=tools, sandbox=sandbox)

        return await asyncio.gather(*map(serve, range(count)))

    printed = [result.stdout for result in asyncio.run(main())]
    assert printed == [f"{number}\n{number}\n" for number in range(count)]


def test_many_threads_run_at_once(sandbox):
    barrier = threading.Barrier(6, timeout=PATIENCE)

    def meet():
        barrier.wait()
        return request.get()

    def serve(number):
        request.set(number)
        return int(hostcall.run(call("meet"), language="sh", tools=[meet], sandbox=sandbox).stdout)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(serve, range(6))) == list(range(6))


def test_a_cancelled_task_has_stopped_and_reclaimed_its_run_and_cancelled_its_tool():
    sleeper, ended = Sleeper(), []

    async def main(box):
        started = asyncio.Event()

        async def hang():
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0)
                ended.append(True)

        program = f"{' '.join(sleeper.argv)} & {call('hang')}"
        task = asyncio.create_task(hostcall.arun(program, language="sh", tools=[hang], sandbox=box))
        await started.wait()
        while task.cancel():
            await asyncio.sleep(0.001)
        assert task.cancelled() and ended

    with hostcall.open_sandbox() as box:
        asyncio.run(main(box))
        assert box.list() == {}
        assert sleeper.argv[1].encode() not in box.exec("cat /proc/[0-9]*/cmdline").stdout


@pytest.mark.parametrize("start", ["hostcall.run({})", "asyncio.run(awake(hostcall.arun({})))"])
def test_ctrl_c_stops_and_reclaims_the_run_before_it_propagates(python, tmp_path, start):
    arguments = f'"{call("interrupt")}; sleep 900", language="sh", tools=[interrupt], sandbox=box'
    script = f"""{ON_THIS_MACHINE}
signal.signal(signal.SIGINT, signal.default_int_handler)
async def awake(work):
    # An idle loop misses a signal that comes just before it sleeps.
    def tick():
        asyncio.get_running_loop().call_later(0.05, tick)
    tick()
    await work
def interrupt():
    print(bool(leftovers()))
    os.kill(os.getpid(), signal.SIGINT)
try:
    {start.format(arguments)}
except KeyboardInterrupt:
    print(leftovers())
"""
    assert python("-c", script, tmp_path) == "True\n[]\n"


def test_exit_reclaims_the_run_of_a_daemon_thread(python, tmp_path):
    script = f"""{ON_THIS_MACHINE}
started = threading.Event()
async def hang():
    started.set()
    await asyncio.Event().wait()
def work():
    hostcall.run("{call("hang")}", language="sh", tools=[hang], sandbox=box)
threading.Thread(target=work, daemon=True).start()
started.wait()
print(bool(leftovers()))
"""
    assert python("-c", script, tmp_path) == "True\n"
    assert list(tmp_path.iterdir()) == []


def test_exit_is_quiet_while_callbacks_still_run_and_return(python):
    script = """
import hostcall, time
class Stuck:
    def exec(self, script):
        while time.monotonic() < until[0] + int(script) / 200:
            time.sleep(0.001)
        return 0, ""
until = [float("inf")]
box = hostcall.open_sandbox(Stuck())
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(20) as pool:
    futures = [pool.submit(box.exec, str(number), timeout=0.05) for number in range(20)]
print({future.exception().code for future in futures})
until[0] = time.monotonic()
"""
    assert python("-c", script) == "{'timeout'}\n"


def test_exit_is_quiet_while_a_tool_that_its_run_gave_up_on_still_runs(python):
    script = f"""
import hostcall, threading, time
started = threading.Event()
def stuck():
    started.set()
    while True:
        time.sleep(0.001)
def wait():
    started.wait()
program = "{call("stuck")} & {call("wait")}"
print(hostcall.run(program, language="sh", tools=[stuck, wait]).calls.unfinished)
"""
    assert python("-c", script) == "1\n"


def test_a_forked_child_leaves_its_parents_sandbox_alone_and_has_its_own(python):
    script = """
import hostcall, os, sys, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)
threads = os.listdir("/proc/self/task")
box = hostcall.open_sandbox()
# A thread that is ending may hold a lock of the sanitizer's allocator, which the child would need.
while os.listdir("/proc/self/task") != threads:
    time.sleep(0.01)
if os.fork() == 0:
    try:
        box.exec("true")
    except hostcall.errors.InvalidError:
        print(hostcall.run("echo child", language="sh").stdout, end="")
    sys.exit()
os.wait()
print(box.exec("echo parent").stdout.decode(), end="")
"""
    assert python("-c", script) == "child\nparent\n"


def test_closing_lets_a_run_that_is_under_way_finish():
    box = hostcall.open_sandbox()

    def close():
        box.close()
        tools.close()
        return "closed"

    tools = hostcall.Registry([close])
    result = hostcall.run(f"{call('close')}; echo on", language="sh", tools=tools, sandbox=box)
    assert result.check().stdout == '"closed"\non\n'


def test_an_object_that_holds_a_registry_of_its_own_methods_is_collected(sandbox):
    class Agent:
        def __init__(self):
            self.tools = hostcall.Registry([self.act], policy=self.allow)

        def act(self): ...

        def allow(self, call):
            return True

    agent = Agent()
    hostcall.run(call("act"), language="sh", tools=agent.tools, sandbox=sandbox).check()
    gone = weakref.ref(agent)
    del agent
    wait_for(lambda: gc.collect() >= 0 and gone() is None)


def test_calls_and_runs_leak_no_references_objects_or_descriptors(guest):
    value = {"key" * 2: [10**30, 1.5, "text", b"bytes", {7}]}
    watched = [value, *value, *value["keykey"]]

    async def give(sent: list):
        return value

    def fail():
        raise hostcall.ToolError("no")

    def exercise():
        program = """
for _ in range(100):
    host_tools.give(sent=[{"key": "text"}, 10**30, b"bytes"]), outcome(host_tools.fail)
open("out", "w").close()
"""
        tools = hostcall.Registry([give, fail], policy=lambda call: True)
        guest(program, tools=tools, outputs=["out"], output_sink=repr, on_output=print)
        tools.close()

    def counts():
        gc.collect()
        references = sum(map(sys.getrefcount, watched))
        return references, sys.getallocatedblocks(), len(os.listdir("/proc/self/fd"))

    def leaves_nothing():
        references, blocks, descriptors = counts()
        exercise()
        now = counts()
        return now[0] <= references and now[1] < blocks + 50 and now[2] <= descriptors

    # Caches fill and threads end in their own time, but a leak shows in every round.
    assert any(leaves_nothing() for _ in range(20))

"""A Python host that is short of descriptors, or has closed its standard streams."""

MANY_AT_ONCE = """
import asyncio, gc, hostcall, os, resource
async def main(sandbox):
    def run():
        return hostcall.arun("echo hi", language="sh", sandbox=sandbox, timeout=300)
    (await run()).check()
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (60, limits[1]))
    async def outcome():
        try:
            return (await run()).check().stdout
        except hostcall.Error as error:
            return str(error)
    outcomes = set(await asyncio.gather(*(outcome() for _ in range(150)))) - {"hi\\n"}
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert outcomes and all("ulimit -n" in text for text in outcomes), outcomes
    for _ in range(3000):
        gc.collect()
        if len(os.listdir("/proc/self/fd")) <= before:
            return print("nothing leaked")
        await asyncio.sleep(0.01)
import logging
logging.disable()
with hostcall.open_sandbox() as sandbox:
    asyncio.run(main(sandbox))
"""

FIRST_LOOP = """
import hostcall, os, resource
with hostcall.open_sandbox() as sandbox:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in range(len(os.listdir("/proc/self/fd")), 64):
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
        try:
            print(hostcall.run("echo hi", language="sh", sandbox=sandbox).check().stdout, end="")
            break
        except hostcall.Error as error:
            assert "ulimit -n" in str(error), error
"""

CLOSED_STREAMS = """
import hostcall, os
with hostcall.open_sandbox() as sandbox:
    out = os.dup(1)
    os.closerange(0, 2)
    os.write(out, hostcall.run("echo hi", language="sh", sandbox=sandbox).stdout.encode())
"""


def test_too_many_runs_at_once_name_the_remedy_and_leak_nothing(python):
    assert python("-c", MANY_AT_ONCE) == "nothing leaked\n"


def test_no_limit_aborts_the_first_run_of_a_process(python):
    assert python("-c", "import logging; logging.disable()" + FIRST_LOOP) == "hi\n"


def test_a_host_may_have_closed_its_standard_streams(python):
    assert python("-c", CLOSED_STREAMS) == "hi\n"

"""A run that ends while the host has no descriptor to spare waits for one."""

STARVED = """
import asyncio, hostcall, logging, os, resource, threading
logging.disable()
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
taken = [os.open("/dev/null", os.O_RDONLY) for _ in range(16)]

def starve() -> None:
    '''Leaves no free number under the limit, for longer than an ordinary failure is tried again.'''
    resource.setrlimit(resource.RLIMIT_NOFILE, (16, limits[1]))
    threading.Timer(4, resource.setrlimit, (resource.RLIMIT_NOFILE, limits)).start()
    loop.call_soon_threadsafe(task.cancel)

with hostcall.open_sandbox() as sandbox:
    loop = asyncio.new_event_loop()
    code = "import host_tools, time; host_tools.starve(); time.sleep(300)"
    task = loop.create_task(hostcall.arun(code, tools=[starve], sandbox=sandbox, timeout=300))
    loop.run_until_complete(asyncio.wait([task]))
    assert task.cancelled(), task
    loop.close()
    print(hostcall.run("echo hi", language="sh", sandbox=sandbox).check().stdout, end="")
"""


def test_a_stop_that_lacks_descriptors_spares_the_shared_sandbox(python):
    assert python("-c", STARVED) == "hi\n"

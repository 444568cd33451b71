"""A host may fork without exec, as a process pool or a preforking server does."""

import json
import os
import signal
import sys

import pytest
from harness import Sleeper, wait_for

# A thread that is ending may hold a lock of the sanitizer's allocator, which a fork would need.
pytestmark = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="the sanitizer cannot fork a process that has threads"
)

START = """
import asyncio, hostcall, os, signal, sys, threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)

def in_fork(work):
    sys.stdout.flush()
    child = os.fork()
    if child == 0:
        work()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0

def call(name, tools, **options):
    code = f"import host_tools; print(host_tools.{name}())"
    return hostcall.run(code, tools=tools, **options).check().stdout.strip()
"""

# Its one tool names the process that started it. It does not end when its input does.
SERVER = """
import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    answer = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "host", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"{os.getppid()} {os.getpid()}"}]},
    }.get(request["method"])
    reply = {"result": answer} if answer else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
os.execvp(sys.argv[1], sys.argv[1:])
"""


def tools_file(folder, server_then, command=("true",)):
    server = {"command": sys.executable, "args": ["-c", SERVER, *server_then]}
    path = folder / "tools.json"
    tools = {"tools": {"slow": {"command": list(command)}}, "mcpServers": {"s": server}}
    path.write_text(json.dumps(tools))
    return str(path)


def test_a_registry_works_in_a_fork_with_servers_of_its_own(python, tmp_path):
    script = """
async def pid():
    return os.getpid()
tools = hostcall.Registry([pid])
tools.load(sys.argv[0])
def use():
    host, server = call("s.host", tools, journal=sys.argv[1]).split()
    assert host == call("pid", tools, journal=sys.argv[1]) == str(os.getpid())
    return server
in_fork(use)
first = use()
in_fork(lambda: (use(), in_fork(use)))
in_fork(tools.close)
print(use() == first, [r["type"] for r in hostcall.read_journal(sys.argv[1])].count("start"))
"""
    journal = str(tmp_path / "journal")
    assert python("-c", START + script, tools_file(tmp_path, ["true"]), journal) == "True 10\n"


def test_a_tool_that_is_busy_in_the_parent_is_free_in_the_fork(python):
    script = """
parent, began, may_end = os.getpid(), threading.Event(), threading.Event()
@hostcall.tool(concurrent=False)
def one():
    if os.getpid() == parent:
        began.set()
        may_end.wait()
    return "ended"
tools = hostcall.Registry([one])
thread = threading.Thread(target=lambda: print(call("one", tools)))
thread.start()
began.wait()
in_fork(lambda: print(call("one", tools)))
may_end.set()
thread.join()
"""
    assert python("-c", START + script) == "ended\nended\n"


@pytest.mark.parametrize("name", ["bwrap", "local"])
def test_an_inherited_sandbox_names_the_fork_and_stays_the_parents(python, name):
    script = """
box = hostcall.open_sandbox(sys.argv[0], min_isolation="os_process",
                            egress="unrestricted" if sys.argv[0] == "local" else None)
box.write("kept", "kept")
def use():
    for attempt in lambda: box.read("kept"), lambda: hostcall.run("pass", sandbox=box):
        try:
            attempt()
        except hostcall.errors.InvalidError as error:
            print("fork" in str(error))
    box.close()
in_fork(use)
print(box.read("kept").decode())
"""
    assert python("-c", START + script, name) == "True\nTrue\nkept\n"


def test_a_router_opens_another_sandbox_in_a_fork(python):
    script = """
router = hostcall.Router(min_isolation="container")
router.add("bwrap")
key = hostcall.Key("scope", "thread")
def show():
    print(router.acquire(key, hostcall.Spec("kind")).stat("kept").type)
router.acquire(key, hostcall.Spec("kind")).write("kept", "")
in_fork(lambda: (show(), router.dispose(key)))
show()
"""
    assert python("-c", START + script) == "absent\nregular\n"


def test_a_fork_keeps_nothing_of_a_killed_host_running(python, tmp_path):
    script = """
if os.fork():
    os.wait()
    sys.exit()
tools = hostcall.Registry()
tools.load(sys.argv[0])
box = hostcall.open_sandbox()
box.exec(f"setsid {sys.argv[1]} >/dev/null 2>&1 &")
threading.Thread(target=call, args=("slow", tools), kwargs={"sandbox": box}).start()
while not os.path.exists(sys.argv[2]):
    time.sleep(0.01)
print(call("s.host", tools).split()[1])
sys.stdout.flush()
fork = os.fork()
if fork == 0:
    os.close(1), os.close(2)
    time.sleep(600)
    os._exit(0)
print(fork, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    sleeper = Sleeper()
    sleep, began = " ".join(sleeper.argv), str(tmp_path / "began")
    tools = tools_file(tmp_path, sleeper.argv, ["sh", "-c", f': >"$0"; exec {sleep}', began])
    server, fork = map(int, python("-c", START + script, tools, sleep, began).split())

    def server_has_ended():
        try:
            return not os.readlink(f"/proc/{server}/exe")
        except OSError:
            return True

    try:
        wait_for(lambda: server_has_ended() and sleeper.count() == 0)
    finally:
        os.kill(fork, signal.SIGKILL)

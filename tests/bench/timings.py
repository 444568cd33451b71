"""The rows that time hostcall beside a baseline."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import unix_socket
import workloads
from host import Host

HERE = Path(__file__).parent
MIB = 1 << 20
# As in the guest, so that both sides start the same Python.
GUEST_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
BARE_PYTHON = ["python3", "-c", "import json"]
BARE_BWRAP = "bwrap --unshare-all --die-with-parent --ro-bind / / --proc /proc --dev /dev".split()
JAVASCRIPT_BATCH = 500
SH_BATCH = 50
PAYLOADS = 3

# Takes the row's size, and returns samples in nanoseconds.
Measure = Callable[[Host, int], list[float]]


class Unavailable(Exception):
    """One side of a row cannot run on this machine."""


@dataclass
class Row:
    name: str
    baseline_name: str
    ours: Measure
    baseline: Measure
    size: int
    smoke_size: int
    must: float | None = None  # ratios of the medians
    goal: float | None = None
    rounds: int = 5


def small_calls(channel):
    return lambda host, count: host.on(channel).perform(workloads.sequential_small_calls, count)


def small_calls_on_socket(_host, count):
    with unix_socket.client() as call:
        return workloads.sequential_small_calls(call, count)


def calls_on_tick(host, count):
    ticking = host.on("poll", "-t", "200")
    return ticking.perform(workloads.sequential_pauses, 2 + count, 0)[2:]


def calls_on_poll(host, count):
    return host.on("poll").perform(workloads.sequential_pauses, 1 + 50 * count, 0)[1:]


def javascript_batches(count):
    return max(count // JAVASCRIPT_BATCH, 1), min(count, JAVASCRIPT_BATCH)


def javascript_calls(host, count):
    if not shutil.which("node", path=GUEST_ENVIRONMENT["PATH"]):
        raise Unavailable("the sandbox has no node")
    code = (
        f'{(HERE / "small_calls.mjs").read_text()}\nimport tools from "host_tools";\n'
        f"console.log(JSON.stringify(await smallCalls(tools, ...{[*javascript_batches(count)]})));"
    )
    return json.loads(host.run(code, "-l", "javascript")[0]["stdout"])


def from_node(peer_name, *arguments):
    """The JSON that the peer's script in this folder prints."""
    if not shutil.which("node"):
        raise Unavailable("there is no node")
    command = ["node", HERE / f"{peer_name}.mjs", *map(str, arguments)]
    peer = subprocess.run(command, capture_output=True, text=True)
    if peer.returncode != 0:
        causes = [line.strip() for line in peer.stderr.splitlines() if "Error" in line]
        raise Unavailable(f"{peer_name} cannot run: {causes[0] if causes else peer.returncode}")
    return json.loads(peer.stdout)


def codemode_calls(_host, count):
    return from_node("codemode", *javascript_batches(count))


def from_sh(command):
    def measure(host, count):
        code = f"{(HERE / 'batches.sh').read_text()}\nbatches {count} {SH_BATCH} {command}"
        return list(map(int, host.run(code, "-l", "sh")[0]["stdout"].split()))

    return measure


def payload_row(shape, direction, workload):
    def on_socket(_host, size):
        with unix_socket.client(with_bytes=shape == "bytes") as call:
            return workload(call, PAYLOADS, shape, size)

    def ours(host, size):
        return host.perform(workload, PAYLOADS, shape, size)

    name = f"4 MiB of {shape} {direction}"
    return Row(name, "Unix socket", ours, on_socket, 4 * MIB, MIB // 8, 2, 1, rounds=3)


def waves(host, count):
    return host.perform(workloads.awaited_waves, count, 64, 100)


def one_sleep(_host, count):
    return workloads.timed(lambda: time.sleep(0.1), count)


def time_command(command, count, program=b"", environment=GUEST_ENVIRONMENT):
    def start():
        ended = subprocess.run(command, input=program, env=environment, stderr=subprocess.PIPE)
        assert ended.returncode == 0, ended.stderr

    return workloads.timed(start, count)


def cold_runs(host, count):
    command = [host.build / "hostcall", "run", "-"]
    return time_command(command, count, b"import host_tools", os.environ)


def bare_bwrap(_host, count):
    return time_command(BARE_BWRAP + BARE_PYTHON, count)


def warm_runs(host, count):
    return [run["took"] for run in host.run("import host_tools", "-n", str(1 + count))[1:]]


def bare_python(_host, count):
    return time_command(BARE_PYTHON, count)


def last_calls(times):
    return lambda host, count: host.perform(workloads.last_of_many_calls, times * count, count)


ROWS = [
    Row("small call, Python", "Unix socket", small_calls("stream"), small_calls_on_socket,
        2000, 20, must=1.6, goal=1.2, rounds=10),
    Row("small call, JavaScript", "codemode", javascript_calls, codemode_calls,
        3000, 20, must=3, goal=1, rounds=3),
    Row("small call, sh", "/bin/true",
        from_sh("""host_tools echo '{"number": 1, "text": "hello"}'"""), from_sh("/bin/true"),
        4, 1, must=5, goal=2),
    payload_row("records", "to the host", workloads.send_payloads),
    payload_row("records", "to the guest", workloads.fetch_payloads),
    payload_row("bytes", "to the host", workloads.send_payloads),
    payload_row("bytes", "to the guest", workloads.fetch_payloads),
    Row("64 calls at once, 100 ms tool", "100 ms sleep", waves, one_sleep,
        3, 1, must=1.3, goal=1.05, rounds=3),
    Row("cold run", "bwrap and python3", cold_runs, bare_bwrap,
        2, 1, must=1.5, goal=1.2, rounds=20),
    Row("warm run", "python3", warm_runs, bare_python, 8, 1, must=1.4, goal=0.2),
    Row("a call at 100,000 calls", "at 10,000", last_calls(10), last_calls(1),
        10_000, 100, must=1.2, goal=1, rounds=2),
    Row("small call, poll channel", "poll every 200 ms", calls_on_poll, calls_on_tick,
        3, 1, rounds=2),
]  # fmt: skip

"""Measures each channel on Docker, in execs and in the time of one bare `docker exec`."""

import argparse
import contextlib
import inspect
import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import workloads

IMAGE = "localhost/hostcall-test:python"
ROUNDS = 3
BARE_EXECS = 8


@dataclass
class Row:
    name: str
    channel: str
    workload: str | None  # a function of workloads.py; None measures a whole, empty run
    count: int = 1
    tool_ms: int | None = None
    most_execs: float | None = None
    most_exec_times: float | None = None


CALLS = "sequential_pauses"
ROWS = [
    Row("stream, call", "stream", CALLS, 1000, 0, most_exec_times=0.01),
    Row("exchange, call", "exchange", CALLS, 30, 0, most_execs=1.1, most_exec_times=1.3),
    Row("exchange, 20 ms tool", "exchange", CALLS, 30, 20, most_execs=1.1, most_exec_times=1.3),
    Row("exchange, 200 ms tool", "exchange", CALLS, 10, 200, most_execs=2),
    Row("exchange, 32 calls at once", "exchange", "waves_of_32", most_execs=8),
    Row("exchange, whole run", "exchange", None, most_execs=6),
    Row("exchange, 5 s idle", "exchange", "idle_ticks", 2, most_execs=1),
    Row("stream, whole run", "stream", None),
    # Empty probes are counted too, so the promise of three round trips is not judged here.
    Row("poll, call", "poll", CALLS, 10, 0),
]

LINE = "{:28} {:>10} {:>10} {:>11} {:>14} {:>7} {:>13}"


@contextlib.contextmanager
def bare_container():
    run = ["docker", "run", "--detach", "--network=none", IMAGE, "sleep", "86400"]
    name = subprocess.check_output(run, text=True).strip()
    try:
        yield name
    finally:
        subprocess.run(["docker", "rm", "--force", name], stdout=subprocess.DEVNULL, check=True)


def time_bare_exec(container):
    began = time.perf_counter_ns()
    subprocess.run(["docker", "exec", container, "sh", "-c", ":"], check=True)
    return time.perf_counter_ns() - began


def run_programs(build, channel, *programs):
    """The result of each, with the run's nanoseconds as `took`."""
    argv = [build / "tests/engine_bench_host", f"docker:{IMAGE}", channel, *programs]
    lines = subprocess.check_output(argv).splitlines()
    pairs = zip(lines[::2], lines[1::2], strict=True)
    results = [{**json.loads(result), "took": int(ms) * 10**6} for result, ms in pairs]
    for result in results:
        assert (result["exit_code"], result["channel"]) == (0, channel), result
    return results


def measure(row, build):
    """Samples in nanoseconds, and the execs that each cost beyond those of an empty run."""
    if not row.workload:
        (result,) = run_programs(build, row.channel, "import host_tools")
        return [result["took"]], result["backend_ops"]
    arguments = row.count if row.tool_ms is None else f"{row.count}, {row.tool_ms}"
    code = (
        f"{inspect.getsource(workloads)}\nimport host_tools\n"
        f"print({row.workload}(host_tools.call, {arguments}))"
    )
    empty, result = run_programs(build, row.channel, "import host_tools", code)
    return json.loads(result["stdout"]), (result["backend_ops"] - empty["backend_ops"]) / row.count


def verdict(figure, most):
    return "" if most is None else f"<= {most:g} {'met' if figure <= most else 'MISSED'}"


def run_row(row, build, container, smoke):
    """Prints the row, and returns whether it missed a target."""
    samples, counts, bare = [], [], []
    for _ in range(1 if smoke else ROUNDS):
        times, execs = measure(row, build)
        samples += times
        counts.append(execs)
        bare += [time_bare_exec(container) for _ in range(BARE_EXECS)]
    one_exec, execs = statistics.median(bare), statistics.median(counts)
    cost = statistics.median(samples) - (row.tool_ms or 0) * 10**6 if samples else 0
    line = LINE.format(
        row.name,
        f"{cost / 1e6:.2f} ms" if samples else "",
        f"{one_exec / 1e6:.1f} ms",
        f"{cost / one_exec:.4f}" if samples else "",
        "" if smoke else verdict(cost / one_exec, row.most_exec_times),
        f"{execs:.2f}",
        "" if smoke else verdict(execs, row.most_execs),
    )
    print(line.rstrip(), flush=True)
    return "MISSED" in line


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench --engines", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--smoke", action="store_true", help="run once and judge nothing")
    parser.add_argument("word", nargs="?", default="", help="run the rows whose name has this")
    options = parser.parse_args()
    rows = [row for row in ROWS if options.word in row.name]
    if not rows:
        parser.error(f"no row's name has {options.word!r}")
    titles = "on Docker, less tool time", "median", "bare exec", "exec times", "target", "execs"
    print(LINE.format(*titles, "target"))
    with bare_container() as container:
        return int(sum(run_row(row, options.build, container, options.smoke) for row in rows) > 0)


if __name__ == "__main__":
    sys.exit(main())

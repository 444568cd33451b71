"""Measures each channel on Docker, in execs and in the time of one bare `docker exec`."""

import contextlib
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import options
import report
import session_timings
import workloads
from host import Host, program

IMAGE = "localhost/hostcall-test:python"
ROUNDS = 3
BARE_EXECS = 8


def whole_run(host):
    (result,) = host.run("import host_tools")
    return [result["took"]], result["backend_ops"]


def beyond_empty_run(count, workload, *arguments):
    def measure(host):
        (result,) = host.run(program(workload, *arguments))
        return json.loads(result["stdout"]), (result["backend_ops"] - whole_run(host)[1]) / count

    return measure


def calls(count, ms):
    return beyond_empty_run(count, workloads.sequential_pauses, count, ms)


def polled_calls(tick_ms, host):
    return host.on("poll", "-t", str(tick_ms)).perform(workloads.poll_trips, 10)


@contextlib.contextmanager
def counting_client():
    """An environment whose `docker` adds a byte to a file at each use, and that file. Unlike the
    counts in results, it cannot miss an exec between two executions."""
    with tempfile.TemporaryDirectory() as folder:
        client, uses = Path(folder, "docker"), Path(folder, "uses")
        log, real = shlex.quote(str(uses)), shlex.quote(shutil.which("docker"))
        client.write_text(f'#!/bin/sh\necho >>{log}\nexec {real} "$@"\n')
        client.chmod(0o755)
        yield {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}, uses


def executions(count, execute, host):
    with counting_client() as (environment, uses), host.session(environment=environment) as session:
        execute(session, 0)
        before = uses.stat().st_size
        samples = [execute(session, number) for number in range(count)]
        return samples, (uses.stat().st_size - before) / count


@dataclass
class Row:
    channel: str
    work: str
    measure: Callable  # returns samples in nanoseconds, and the execs that each took
    tool_ms: int = 0
    most_execs: float | None = None
    most_exec_times: float | None = None  # without the tool's own time
    goal_execs: float | None = None
    goal_exec_times: float | None = None

    @property
    def name(self):
        return f"{self.channel}, {self.work}"


ROWS = [
    Row(
        "stream",
        "execution with one call",
        partial(executions, 200, session_timings.execute_with_call),
        most_exec_times=0.1,
        goal_exec_times=0.03,
    ),
    Row("stream", "call", calls(1000, 0), most_exec_times=0.01),
    Row("stream", "whole run", whole_run),
    Row(
        "exchange",
        "execution without calls",
        partial(executions, 20, session_timings.execute_without_call),
        most_execs=2,
        goal_execs=1,
    ),
    Row("exchange", "call", calls(30, 0), most_execs=1.1, most_exec_times=1.3),
    Row("exchange", "20 ms tool", calls(30, 20), 20, most_execs=1.1, most_exec_times=1.3),
    Row("exchange", "200 ms tool", calls(10, 200), 200, most_execs=2),
    Row("exchange", "32 calls at once", beyond_empty_run(1, workloads.threaded_waves, 1, 32), 0, 8),
    Row("exchange", "whole run", whole_run, most_execs=6),
    Row("exchange", "5 s idle", beyond_empty_run(2, workloads.sleep, 10), most_execs=1),
    Row("poll", "call", partial(polled_calls, 0), most_execs=3),
    Row("poll", "call, every 200 ms", partial(polled_calls, 200)),
]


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


def time_cells(row, samples, one_exec, smoke):
    if not samples:
        return [""] * 7
    median = statistics.median(samples)
    net = (median - row.tool_ms * 10**6) / one_exec
    return [
        *report.median_and_p99(samples),
        report.duration(one_exec),
        report.ratio_text(median / one_exec),
        report.ratio_text(net),
        report.verdict(net, row.most_exec_times, smoke),
        report.verdict(net, row.goal_exec_times, smoke, failure="not met"),
    ]


def run_row(row, host, container, smoke):
    samples, counts, bare = [], [], []
    for _ in range(1 if smoke else ROUNDS):
        times, execs = row.measure(host.on(row.channel))
        samples += times
        counts.append(execs)
        bare += [time_bare_exec(container) for _ in range(BARE_EXECS)]
    execs = statistics.median(counts)
    cells = time_cells(row, samples, statistics.median(bare), smoke)
    must = report.verdict(execs, row.most_execs, smoke)
    goal = report.verdict(execs, row.goal_execs, smoke, failure="not met")
    return row.name, *cells, f"{execs:.2f}", must, goal


def main():
    chosen = options.parse("scripts/bench --engines", __doc__, [row.name for row in ROWS])
    host = Host(chosen.build, sandbox=f"docker:{IMAGE}")
    table = report.Table(
        ("Work", -33), ("Median", 9), ("p99", 9), ("Bare exec", 9), ("Ratio", 6),
        ("Less the tool", 13), ("Must", -11), ("Goal", -12), ("Execs", 6), ("Must", -10),
        ("Goal", -9),
    )  # fmt: skip
    with bare_container() as container:
        for row in ROWS:
            if chosen.word in row.name:
                table.add(*run_row(row, host, container, chosen.smoke))
    if chosen.write:
        report.write_tables("engines", "scripts/bench --engines --write", table)
    return int(table.missed())


if __name__ == "__main__":
    sys.exit(main())

"""The rows that time the qemu sandbox, beside a bare QEMU boot and beside bwrap."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import session_timings
from host import Host
from timings import Measure, Row, Unavailable, small_calls

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
import machine


def in_machine(measure: Measure, host: Host, size: int) -> list[float]:
    if not size:
        raise Unavailable("a smoke run boots no machine")
    settings = [word for pair in machine.settings().items() for word in ("-o", "=".join(pair))]
    return measure(replace(host, sandbox="qemu", settings=tuple(settings)), size)


def timed(host: Host, command: list[str | Path]) -> list[float]:
    environment = {**os.environ, "XDG_CACHE_HOME": str(host.build.absolute() / "cache")}
    began = time.perf_counter_ns()
    subprocess.run(command, check=True, env=environment, stdin=subprocess.DEVNULL)
    return [time.perf_counter_ns() - began]


def unpacked_kernels(host: Host) -> list[Path]:
    return sorted(host.build.glob("cache/hostcall/qemu/kernel-*"), key=os.path.getmtime)


def boot(host: Host, _size: int) -> list[float]:
    """Opens the sandbox, runs nothing in it, and closes it."""
    command = host.command("", "-n", "0")
    if not unpacked_kernels(host):
        timed(host, command)
    return timed(host, command)


def bare_boot(host: Host, _size: int) -> list[float]:
    """The same kernel and board, up to where the kernel finds no first process and QEMU exits."""
    board = "-nodefaults -display none -no-reboot -machine q35,sata=off,smbus=off -cpu max"
    options = "loglevel=1 panic=-1 reboot=t no_timer_check cryptomgr.notests"
    kernel = ["-m", "2048M", "-kernel", unpacked_kernels(host)[-1], "-append", options]
    return timed(host, ["qemu-system-x86_64", *board.split(), "-accel", machine.ACCEL, *kernel])


def row(work: str, measure: Measure, size: int, beside: str, baseline: Measure) -> Row:
    name = f"qemu ({machine.ACCEL}), {work}"
    return Row(name, beside, partial(in_machine, measure), baseline, size, 0, rounds=3)


EXECUTIONS = partial(session_timings.executions, "")
CALLS = small_calls("stream")
ROWS = [
    row("boot", boot, 1, "bare QEMU boot", bare_boot),
    row("execution", EXECUTIONS, 50, "the same in bwrap", EXECUTIONS),
    row("small call", CALLS, 300, "the same in bwrap", CALLS),
]

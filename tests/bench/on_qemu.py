"""The rows that time the qemu sandbox, beside a bare QEMU boot and beside bwrap."""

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


def timed(command: list[str | Path]) -> list[float]:
    began = time.perf_counter_ns()
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    return [time.perf_counter_ns() - began]


def boot(host: Host, _size: int) -> list[float]:
    """Opens the sandbox, runs nothing in it, and closes it."""
    return timed(host.command("", "-n", "0"))


def bare_boot(_host: Host, _size: int) -> list[float]:
    """The same kernel and board, up to where the kernel finds no first process and QEMU exits."""
    board = "-nodefaults -display none -no-reboot -machine q35,sata=off,smbus=off -cpu max"
    options = "loglevel=1 panic=-1 reboot=t no_timer_check cryptomgr.notests"
    kernel = ["-m", "2048M", "-kernel", machine.kernel(), "-append", options]
    return timed(["qemu-system-x86_64", *board.split(), "-accel", machine.ACCEL, *kernel])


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

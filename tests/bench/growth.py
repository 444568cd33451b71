"""Measures how the command's processor time and peak memory grow with ten times the input."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import inputs
import options
import report

ROUNDS = 3
# Linear growth is 10, and quadratic 100. Sorting and the processor's caches add a little.
MOST = 15
SMOKE_DIVISOR = 100


def use_once(build, prepare, size):
    """The nanoseconds and KiB of the command alone."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("stdin").touch()
        arguments = prepare(size)
        meter = {"LD_PRELOAD": str(build / "tests/libusage_at_exit.so"), "USAGE_FILE": "usage"}
        with open("stdin") as stdin:
            done = subprocess.run(
                [build / "hostcall", *arguments],
                stdin=stdin,
                capture_output=True,
                env={**os.environ, **meter},
                check=False,
            )
        # `serve` succeeds also after refusing a message.
        refused = arguments == ["serve"] and b'"result"' not in done.stdout
        assert done.returncode == 0 and not refused, (done.stdout[-999:], done.stderr[-999:])
        return tuple(map(int, Path("usage").read_text().split()))


def least_use(build, prepare, size, rounds):
    uses = [use_once(build, prepare, size) for _ in range(rounds)]
    return map(min, zip(*uses, strict=True))


def main():
    names = [name for name, *_ in inputs.KINDS]
    chosen = options.parse("scripts/bench --growth", __doc__, names)
    build, rounds = chosen.build.resolve(), 1 if chosen.smoke else ROUNDS
    table = report.Table(
        ("What grows", -37), ("Size", 17), ("Time", 9), ("Ratio", 6), ("Memory", 9), ("Ratio", 6),
        ("At most", -9),
    )  # fmt: skip
    for name, prepare, full_size, unit in inputs.KINDS:
        if chosen.word not in name:
            continue
        size = full_size // SMOKE_DIVISOR if chosen.smoke else full_size
        time, peak = least_use(build, prepare, size, rounds)
        more_time, more_peak = least_use(build, prepare, 10 * size, rounds)
        ratios = more_time / time, more_peak / peak
        table.add(
            name,
            f"{size:,} {unit}",
            report.duration(time),
            f"{ratios[0]:.1f}",
            f"{peak / 1024:.1f} MiB",
            f"{ratios[1]:.1f}",
            report.verdict(max(ratios), MOST, chosen.smoke),
        )
    if chosen.write:
        page = report.ROOT / "docs/reference/limits.md"
        report.write_tables("growth", "scripts/bench --growth --write", table, page=page)
    return int(table.missed())


if __name__ == "__main__":
    sys.exit(main())

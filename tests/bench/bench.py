"""Measures hostcall against a baseline, in turns, so that both meet the same machine."""

import argparse
import inspect
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import unix_socket
import workloads

ROUNDS = 10
SMOKE_ROUNDS = 1
SMOKE_SAMPLES = 20

# Takes the build directory and a count, and returns that many samples in nanoseconds.
Measure = Callable[[Path, int], list[int]]


def in_sandbox(workload, channel) -> Measure:
    def measure(build, count):
        code = (
            f"{inspect.getsource(workloads)}\nimport host_tools\n"
            f"print({workload.__name__}(host_tools.call, {count}))"
        )
        return json.loads(subprocess.check_output([build / "tests/bench_host", channel, code]))

    return measure


def over_unix_socket(workload) -> Measure:
    def measure(_build, count):
        with unix_socket.client() as call:
            return workload(call, count)

    return measure


@dataclass
class Row:
    name: str
    ours: Measure
    baseline: Measure
    samples_per_round: int
    target: float | None = None  # the ratio of medians to stay under


ROWS = [
    Row(
        "small call, stream / Unix socket",
        in_sandbox(workloads.sequential_small_calls, "stream"),
        over_unix_socket(workloads.sequential_small_calls),
        samples_per_round=2000,
        target=10,
    ),
    Row(
        "small call, poll / Unix socket",
        in_sandbox(workloads.sequential_small_calls, "poll"),
        over_unix_socket(workloads.sequential_small_calls),
        samples_per_round=50,
    ),
]

LINE = "{:36} {:>10} {:>10} {:>12} {:>10} {:>8}  {}"


def median_and_p99(samples):
    return statistics.median(samples), statistics.quantiles(samples, n=100, method="inclusive")[98]


def duration(nanoseconds):
    return f"{nanoseconds / 1e3:.1f} us" if nanoseconds < 1e6 else f"{nanoseconds / 1e6:.2f} ms"


def run_row(row, build, smoke):
    """Prints the row, and returns whether it missed its target."""
    count = min(row.samples_per_round, SMOKE_SAMPLES) if smoke else row.samples_per_round
    ours, baseline = [], []
    for _ in range(SMOKE_ROUNDS if smoke else ROUNDS):
        ours += row.ours(build, count)
        baseline += row.baseline(build, count)
    ratio = statistics.median(ours) / statistics.median(baseline)
    judged = row.target is not None and not smoke
    missed = judged and ratio >= row.target
    verdict = f"< {row.target:g} {'MISSED' if missed else 'met'}" if judged else ""
    figures = map(duration, median_and_p99(ours) + median_and_p99(baseline))
    print(LINE.format(row.name, *figures, f"{ratio:.2f}", verdict).rstrip(), flush=True)
    return missed


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--smoke", action="store_true", help="run briefly and judge nothing")
    parser.add_argument("word", nargs="?", default="", help="run the rows whose name has this")
    options = parser.parse_args()
    rows = [row for row in ROWS if options.word in row.name]
    if not rows:
        parser.error(f"no row's name has {options.word!r}")
    print(
        LINE.format("hostcall / baseline", "median", "p99", "base median", "p99", "ratio", "target")
    )
    return int(sum(run_row(row, options.build, options.smoke) for row in rows) > 0)


if __name__ == "__main__":
    sys.exit(main())

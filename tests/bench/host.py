"""Runs programs through tests/drivers/bench_host.c."""

import inspect
import json
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import workloads


@dataclass(frozen=True)
class Host:
    build: Path
    channel: str = "stream"
    sandbox: str = "bwrap"
    flags: tuple[str, ...] = ()

    def on(self, channel, *flags):
        return replace(self, channel=channel, flags=flags)

    def run(self, code, *flags):
        """The result of each run, with its nanoseconds as `took`."""
        driver = [self.build / "tests/bench_host", "-j", "-s", self.sandbox, *self.flags, *flags]
        lines = subprocess.check_output([*driver, self.channel, code]).splitlines()
        results = [{**result, "took": took} for result, took in map(json.loads, lines)]
        for result in results:
            assert (result["channel"], result["reclaimed"]) == (self.channel, True), result
        return results

    def perform(self, workload, *arguments):
        """What a function of workloads.py returns in the sandbox."""
        (result,) = self.run(program(workload, *arguments))
        return json.loads(result["stdout"])


def program(workload, *arguments):
    return (
        f"{inspect.getsource(workloads)}\nimport host_tools\n"
        f"print(json.dumps({workload.__name__}(host_tools.call, *{arguments!r})))"
    )

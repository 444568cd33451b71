"""Runs programs through tests/drivers/bench_host.c."""

import contextlib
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
    settings: tuple[str, ...] = ()

    def on(self, channel, *flags):
        return replace(self, channel=channel, flags=flags)

    def command(self, code, *flags):
        driver = [self.build / "tests/bench_host", "-j", "-s", self.sandbox, *self.flags, *flags]
        return [*driver, *self.settings, self.channel, code]

    def run(self, code, *flags):
        """The result of each run, with its nanoseconds as `took`."""
        lines = subprocess.check_output(self.command(code, *flags)).splitlines()
        results = [{**result, "took": took} for result, took in map(json.loads, lines)]
        for result in results:
            assert (result["channel"], result["reclaimed"]) == (self.channel, True), result
        return results

    def perform(self, workload, *arguments):
        """What a function of workloads.py returns in the sandbox."""
        (result,) = self.run(program(workload, *arguments))
        return json.loads(result["stdout"])

    @contextlib.contextmanager
    def session(self, setup="import host_tools", environment=None):
        with conversation(self.command(setup, "-i"), environment) as driver:
            session = Session(driver, self.channel)
            session.execute("pass")  # which waits for the setup
            yield session


@dataclass(frozen=True)
class Session:
    driver: subprocess.Popen
    channel: str

    def attempt(self, code, fork=None):
        """The result, with its nanoseconds as `took`. With `fork`, which is "close" or "keep", the
        code runs in a new fork."""
        result, took = ask(self.driver, {"code": code, "fork": fork})
        return {**result, "took": took}

    def execute(self, code, value=None, fork=None):
        """The nanoseconds of an execution, which must give that value."""
        result = self.attempt(code, fork)
        outcome = [result[key] for key in ("exit_code", "state", "channel", "value")]
        assert outcome == [0, "kept", self.channel, value], result
        return result["took"]


@contextlib.contextmanager
def conversation(command, environment=None):
    """A process that answers lines of JSON, and must exit with 0 at the end of its input."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        yield process
    assert process.returncode == 0, process


def ask(process, message):
    process.stdin.write(json.dumps(message).encode() + b"\n")
    process.stdin.flush()
    line = process.stdout.readline()
    assert line, f"{process.args[0]} ended without an answer"
    return json.loads(line)


def program(workload, *arguments):
    return (
        f"{inspect.getsource(workloads)}\nimport host_tools\n"
        f"print(json.dumps({workload.__name__}(host_tools.call, *{arguments!r})))"
    )

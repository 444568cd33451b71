"""Sessions on real engines. Starting one is dear, so each test checks much."""

import contextlib
import os
import sys
import time

import pytest
from harness import BUILD, LOCAL, PATIENCE, wait_for
from rows import NODE, PYTHON, ROWS, Row, require
from session_processes import home_of, kill

sys.path.insert(0, str(BUILD / "python"))

import hostcall

ROW = {row.name: row for row in ROWS}
ROW["local"] = Row("local", "", lambda image: contextlib.nullcontext(LOCAL))
# A session's first lease, with its grace.
LEASE_SECONDS = 60


def arguments_of(flags):
    """The command's flags, as arguments of open_sandbox."""
    words = [part for flag in flags for part in flag.split("=", flag.startswith("--"))]
    arguments = {"settings": {}}
    for flag, value in zip(words[::2], words[1::2], strict=True):
        if flag == "--sandbox-opt":
            arguments["settings"].update([value.split("=", 1)])
        else:
            arguments[flag[2:].replace("-", "_")] = value
    return arguments


@contextlib.contextmanager
def opened(name, image):
    """Yields a sandbox of that row, and the arguments that opened it."""
    if ROW[name].engine:
        require(ROW[name].engine)
    with ROW[name].flags(image) as flags:
        arguments = arguments_of(flags)
        with hostcall.open_sandbox(**arguments, timeout=PATIENCE) as sandbox:
            yield sandbox, arguments


def leftovers(sandbox, home):
    """The session's directory if it is there, and its processes."""
    name = os.path.basename(home)
    # Written so that it does not find itself.
    pattern = f"{name[:-1]}[{name[-1]}]"
    script = f"""ls -d {os.path.dirname(home)}/{pattern}
        grep -l '{pattern}' /proc/[0-9]*/cmdline /proc/[0-9]*/environ"""
    return sandbox.exec(script, timeout=PATIENCE).stdout.split()


def cases(always, *others):
    return [*always, *(pytest.param(*case, marks=pytest.mark.full) for case in others)]


PYTHON_CASES = cases(
    [("local", "stream"), ("docker", "stream"), ("ssh", "stream"), ("ssh", "exchange")],
    *[("docker", "exchange"), ("docker", "poll"), ("ssh", "poll")],
    *[(name, "stream") for name in ("gvisor", "podman", "k8s")],
)


@pytest.mark.parametrize(("name", "through"), PYTHON_CASES)
def test_python_keeps_its_variables_through_timeouts_crashes_and_lost_streams(name, through):
    calls = []

    def double(number: int, drop: bool = False) -> int:
        calls.append(number)
        if drop:
            wait_for(lambda: kill(home, "stream"))
        return 2 * number

    def value(session, code):
        result = session.run(code)
        assert (result.ok, result.state, result.channel) == (True, "kept", through), result
        return result.value

    setup = "import host_tools, os, subprocess, time"
    with opened(name, PYTHON) as (sandbox, _):
        with hostcall.Session(
            sandbox=sandbox, tools=[double], setup=setup, channel=through, timeout=PATIENCE
        ) as session:
            home = home_of(session)
            code = "x = host_tools.double(number=1); open('f', 'w').write('a'); print(x)"
            assert (
                session.run(code + "; child = subprocess.Popen(['sleep', '900'])").stdout == "2\n"
            )

            result = session.run("while True: time.sleep(0.01)", timeout=1)
            assert result.status == "timeout" and result.state != "lost", result
            assert value(session, "x") == 2

            result = session.run("x = 0; print('dying'); os.kill(os.getpid(), 9)")
            assert (result.ok, result.state, result.stdout) == (False, "rolled_back", "dying\n")

            with session.fork() as branch:
                code = "x += 1; open('f', 'a').write('b'); [x, open('f').read()]"
                assert value(branch, code) == [3, "ab"]
            assert value(session, "[x, open('f').read()]") == [2, "a"]

            if through == "stream":
                assert value(session, "x += host_tools.double(number=2, drop=True); x") == 6
                wait_for(lambda: kill(home, "stream"))
                assert value(session, "x + host_tools.double(number=3)") == 12
            assert calls == ([1, 2, 3] if through == "stream" else [1])
            assert len(leftovers(sandbox, home)) > 1
        assert leftovers(sandbox, home) == []


@pytest.mark.parametrize(
    "name", cases(["ssh"], *[[name] for name in ("local", "docker", "gvisor", "podman", "k8s")])
)
def test_javascript_keeps_its_variables_and_says_when_they_are_lost(name):
    def double(number: int) -> int:
        return 2 * number

    with opened(name, NODE) as (sandbox, _):
        with hostcall.Session(
            sandbox=sandbox, tools=[double], language="javascript", timeout=PATIENCE
        ) as session:
            code = """import { double } from "host_tools"
                const x = await double({ number: 1 }); process.cwd()"""
            home = os.path.dirname(session.run(code).check().value)
            result = session.run("await new Promise(() => setInterval(() => {}, 99))", timeout=1)
            assert (result.status, result.state) == ("timeout", "kept"), result
            assert session.run("x").value == 2
            with pytest.raises(hostcall.errors.UnsupportedError):
                session.fork()
            assert session.run("process.kill(process.pid, 'SIGKILL')").state == "lost"
            assert session.run("typeof x").value == "undefined"
        assert leftovers(sandbox, home) == []


DOOMED_HOST = """
import sys, time
sys.path.insert(0, {package!r})
import hostcall
session = hostcall.Session(sandbox=hostcall.open_sandbox(**{arguments!r}), timeout={patience})
code = "import os, subprocess; subprocess.Popen(['sleep', '900']); os.path.dirname(os.getcwd())"
print(session.run(code).check().value, flush=True)
time.sleep(900)
"""


@pytest.mark.full
def test_an_idle_session_outlasts_its_first_lease_and_that_of_a_dead_host_does_not(host):
    """One test, so that all of them share the minute's wait."""
    with contextlib.ExitStack() as stack:
        idle, orphaned = [], []
        for name in "ssh", "docker-attach":
            sandbox, arguments = stack.enter_context(opened(name, PYTHON))
            for channel in "stream", "exchange":
                session = hostcall.Session(sandbox=sandbox, channel=channel, timeout=PATIENCE)
                stack.enter_context(session).run("x = 1; open('f', 'w').write('a')").check()
                idle.append(session)
            package = str(BUILD / "python")
            code = DOOMED_HOST.format(package=package, arguments=arguments, patience=PATIENCE)
            doomed = host.spawn("-c", code, program=sys.executable)
            home = doomed.stdout.readline().decode().strip()
            assert home and len(leftovers(sandbox, home)) > 1
            doomed.kill()
            orphaned.append((sandbox, home))

        time.sleep(LEASE_SECONDS + 5)
        deadline = time.monotonic() + LEASE_SECONDS
        for sandbox, home in orphaned:
            while left := leftovers(sandbox, home):
                assert time.monotonic() < deadline, left
                time.sleep(2)
        for session in idle:
            result = session.run("[x, open('f').read()]")
            assert (result.state, result.value) == ("kept", [1, "a"]), result

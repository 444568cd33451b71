"""Whenever the host is killed, nothing of its run stays and its journal reads."""

import itertools
import json
import os
import signal
from pathlib import Path

import pytest
from harness import PATIENCE, Sleeper, wait_for
from test_exec_sandbox import enter

SIGNALS = pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["KILL", "TERM"])

# Holds back the exec whose number is in `phase`, until the test has sent its signal.
PAUSING_EXEC = """
echo $$ >>exec_pids
if [ "$(sed -n "$(cat phase)p" exec_pids)" = $$ ]; then
    : >reached
    while [ -e reached ]; do sleep 0.01; done
fi
exec "$@"
"""


def busy(sleeper, then="pass"):
    return f"""
        import shutil, signal, subprocess
        subprocess.Popen({sleeper.argv}, start_new_session=True)
        host_tools.mark()
        {then}
    """


def processes_in(folder):
    """The ids of those whose working directory is, or was, under `folder`."""
    found = set()
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(path / "cwd").startswith(str(folder)):
                found.add(path.name)
        except OSError:
            continue
    return found


def journal_types(host):
    done = host.invoke("trace", "journal", "--json")
    assert (done.returncode, json.loads(done.stdout)["verified"]) == (0, True), done
    lines = (host.dir / "journal").read_text().split("\n")[:-1]
    return [json.loads(line)["type"] for line in lines]


def signal_at_phase(host, phase, number, sleeper):
    """False if the run has fewer execs than that."""
    host.write("phase", str(phase))
    exec_pids = host.write("exec_pids", "")
    reached = host.dir / "reached"
    files = ["--in", host.write("in", "data"), "--out", "out", "--out-dir", f"out{phase}"]
    process = host.start(busy(sleeper, "shutil.copy('in', 'out')"), "--journal", "journal", *files)
    wait_for(lambda: reached.exists() or process.poll() is not None)
    if not reached.exists():
        assert host.finish(process).returncode == 0
        return False
    process.send_signal(number)
    reached.unlink()
    host.finish(process)
    wait_for(lambda: processes_in(host.dir).isdisjoint(exec_pids.read_text().split()))
    return True


def assert_nothing_is_left(host, root, sleeper, number):
    phase = (host.dir / "phase").read_text()
    if number == signal.SIGKILL:
        assert host.invoke("gc", "--work-root", root).returncode == 0, phase
    assert (os.listdir(root), sleeper.count()) == ([], 0), phase
    wait_for(lambda: not processes_in(host.dir))
    assert journal_types(host).count("intent") >= len(host.calls()), phase


@SIGNALS
@pytest.mark.parametrize("name", ["stream", "exchange"])
def test_a_signal_at_any_exec_leaves_nothing_that_gc_cannot_remove(host, name, number):
    root = enter(host, PAUSING_EXEC)
    host.flags += ["--channel", name]
    host.write("journal", "")
    sleeper = Sleeper()
    for phase in itertools.count(1):
        if not signal_at_phase(host, phase, number, sleeper):
            break
        assert_nothing_is_left(host, root, sleeper, number)
    assert phase > 3


@SIGNALS
def test_a_signal_while_polling_leaves_nothing_that_gc_cannot_remove(host, number):
    """A polled run has no fixed number of execs, so this takes its first ones."""
    root = enter(host, PAUSING_EXEC)
    host.flags += ["--channel", "poll"]
    host.write("journal", "")
    sleeper = Sleeper()
    for phase in range(1, 11):
        assert signal_at_phase(host, phase, number, sleeper)
        assert_nothing_is_left(host, root, sleeper, number)


@SIGNALS
def test_the_default_sandbox_and_a_running_tool_end_with_their_host(host, number):
    sleeper = Sleeper()
    process = host.start(busy(sleeper, "host_tools.wait_for(tool='echo')"), "--journal", "journal")
    wait_for(lambda: "wait_for" in host.calls())
    process.send_signal(number)
    host.finish(process)
    wait_for(lambda: sleeper.count() == 0 and not processes_in(host.dir))
    assert os.listdir(host.tmp) == []
    assert journal_types(host)[:4] == ["start", "intent", "outcome", "intent"]


def test_without_gc_the_lease_ends_a_dead_hosts_run(host):
    root = host.use_local_sandbox()
    sleeper = Sleeper()
    seconds = 1
    # On a busy machine the time can run out before the program gets going.
    while not host.calls():
        assert seconds < PATIENCE
        process = host.start(busy(sleeper, "signal.pause()"), "--timeout", str(seconds))
        wait_for(lambda process=process: host.calls() or process.poll() is not None)
        process.kill()
        host.finish(process)
        seconds *= 3
    wait_for(lambda: not os.listdir(root) and not processes_in(host.dir))
    assert sleeper.count() == 0

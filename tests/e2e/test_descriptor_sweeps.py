"""Whatever the limit on open files, a run is right or its error names the remedy."""

import json
import resource
import sys
from pathlib import Path

import pytest

SERVER = str(Path(__file__).with_name("faulty_server.py"))
REMEDY = "raise `ulimit -n`"
PROGRAM = b"""host_tools cat '{"v":1}' && host_tools s.echo '{"v":2}'"""
# The dynamic loader needs one besides the standard three.
LEAST, ENOUGH = 4, 64


def limited(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def add_tools(host):
    host.config["tools"] = {"cat": {"command": ["cat"]}}
    host.config["mcpServers"] = {
        "s": {"command": sys.executable, "args": ["-IS", SERVER], "cwd": str(host.dir)}
    }


def fault_of(done, work_root):
    said = (done.stdout + done.stderr).decode()
    if done.returncode < 0 or "out of memory" in said or "Bad file descriptor" in said:
        return said or done.returncode
    if work_root and (left := list(work_root.iterdir())):
        return left, said
    if done.returncode != 0:
        return None if REMEDY in said else said
    result = json.loads(done.stdout)
    right = '{"v":1}' in result["stdout"] and '{"v":2}' in result["stdout"]
    return None if right and result["reclaimed"] else said


@pytest.mark.parametrize(
    ("sandbox", "channel"),
    [
        ("bwrap", "stream"),
        ("local", "stream"),
        pytest.param("bwrap", "exchange", marks=pytest.mark.full),
        pytest.param("bwrap", "poll", marks=pytest.mark.full),
        pytest.param("local", "exchange", marks=pytest.mark.full),
        pytest.param("local", "poll", marks=pytest.mark.full),
    ],
)
def test_every_limit_gives_the_right_result_or_names_the_remedy(host, sandbox, channel):
    add_tools(host)
    work_root = host.use_local_sandbox() if sandbox == "local" else None
    flags = ["--json", "--lang", "sh", "--channel", channel, "--timeout", "8"]
    # LeakSanitizer needs descriptors of its own at the exit.
    host.env["ASAN_OPTIONS"] = "detect_leaks=0"
    faults, successes = {}, 0
    for limit in range(LEAST, ENOUGH):
        done = host.finish(host.start(PROGRAM, *flags, preexec_fn=limited(limit, limit)))
        if fault := fault_of(done, work_root):
            faults[limit] = fault
        successes += done.returncode == 0
        if successes == 3:
            break
    assert not faults, "\n".join(f"{limit}: {fault}" for limit, fault in faults.items())
    assert successes == 3


@pytest.mark.parametrize(("soft", "inherited"), [(14, 1024), (1024, 1024), (1500, 1500)])
def test_the_command_raises_its_own_limit_and_not_its_childrens(host, soft, inherited):
    script = """echo "[$(ulimit -n), $(awk '/open files/ {print $4}' /proc/$PPID/limits)]" """
    host.config["tools"] = {"limits": {"command": ["sh", "-c", script]}}
    program = b"ulimit -n; host_tools limits '{}'"
    done = host.finish(host.start(program, "--lang", "sh", preexec_fn=limited(soft, 2048)))
    assert done.stdout.decode().split() == [str(inherited), f"[{inherited},2048]"], done.stderr

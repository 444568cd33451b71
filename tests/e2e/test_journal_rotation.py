"""A journal that is renamed, removed or emptied while a host writes to it."""

import fcntl
import json
import os

import pytest
from harness import wait_for


def verified_types(host, name):
    assert host.invoke("trace", name).returncode == 0
    return [json.loads(line)["type"] for line in (host.dir / name).read_bytes().splitlines()]


@pytest.mark.parametrize(
    "rotate", ["mv j j.1", "mv j j.1; touch j", "cp j j.1; rm j", "cp j j.1; : >j"]
)
def test_a_run_in_progress_leaves_both_files_verifiable(host, rotate):
    host.config["tools"]["rotate"] = {"command": ["sh", "-c", f"{rotate}; echo 1"]}
    host.output("host_tools.rotate(); host_tools.mark()", "--journal", "j")
    assert verified_types(host, "j.1") == ["start", "intent"]
    assert verified_types(host, "j") == ["outcome", "intent", "outcome", "end"]
    assert (host.dir / "j").stat().st_mode & 0o777 == 0o600


def test_processes_that_share_a_path_share_the_new_journal(host):
    wait = "echo >>waiting; until [ -e j.1 ]; do sleep 0.01; done; echo 1"
    host.config["tools"]["wait"] = {"command": ["sh", "-c", wait]}
    waiting = host.write("waiting", "")
    arguments = host.arguments("host_tools.wait(); host_tools.mark()", "--journal", "j")
    processes = [host.spawn(*arguments) for _ in range(3)]
    wait_for(lambda: waiting.read_text() == "\n" * 3)
    os.rename(host.dir / "j", host.dir / "j.1")
    assert [host.finish(process).returncode for process in processes] == [0] * 3
    assert (len(verified_types(host, "j.1")), len(verified_types(host, "j"))) == (6, 12)


@pytest.mark.full
def test_emptying_the_file_at_any_moment_leaves_a_whole_chain(host):
    journal = host.write("j", "")
    code = "for _ in range(9000): outcome(host_tools.call, 'absent')"
    process = host.start(code, "--journal", "j", "--max-calls", "9000")
    rotations = 0
    with journal.open("r+b") as file:
        while process.poll() is None:
            if journal.stat().st_size > 0:
                fcntl.flock(file, fcntl.LOCK_EX)  # waits out a write in progress
                first = journal.read_bytes().partition(b"\n")[0]
                fcntl.flock(file, fcntl.LOCK_UN)
                assert not first or json.loads(first)["prev"] == "0" * 64
                rotations += 1
                file.truncate(0)
    assert host.finish(process).returncode == 0 and rotations > 0

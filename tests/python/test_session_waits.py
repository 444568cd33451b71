"""Waiting for child processes in a session, whose interpreter has a checkpoint and a deadline."""

import hostcall
import pytest
from harness import PATIENCE


@pytest.fixture
def session(sandbox):
    setup = "import os, pickle, subprocess"
    with hostcall.Session(sandbox=sandbox, setup=setup, timeout=PATIENCE) as opened:
        yield opened


def test_a_loop_over_wait_ends_and_the_checkpoint_still_works(session):
    loop = (
        "child, ended = subprocess.Popen('true'), []\n"
        "try:\n"
        "    while True: ended.append(os.wait()[0])\n"
        "except ChildProcessError: pass\n"
    )
    assert session.run(loop + "ended == [child.pid]").check().value is True
    assert session.run(loop + "ended = []; os.kill(os.getpid(), 9)").state == "rolled_back"
    assert session.run("len(ended)").value == 1


def test_a_timeout_in_system_stops_the_program_there(session):
    result = session.run("os.system('sleep 600'); print('ran on')", timeout=0.5)
    assert (result.status, result.state, result.stdout) == ("timeout", "kept", "")
    assert session.run("pickle.loads(pickle.dumps(os.system))('exit 3')").value == 3 << 8

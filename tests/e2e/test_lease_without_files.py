"""A session's directory holds its monitor's, so a guest's files can go before its lease ends."""

import shutil

import pytest
from harness import PATIENCE, Sleeper, wait_for
from test_host_death import busy, processes_in


@pytest.mark.full
def test_the_lease_ends_a_dead_hosts_program_whose_files_are_gone(host):
    root = host.use_local_sandbox()
    sleeper = Sleeper()
    seconds = 1
    # On a busy machine the time can run out before the program gets going.
    while not sleeper.count():
        assert seconds < PATIENCE
        process = host.start(busy(sleeper, "signal.pause()"), "--timeout", str(seconds))
        wait_for(lambda process=process: sleeper.count() or process.poll() is not None)
        process.kill()
        host.finish(process)
        seconds *= 3
    shutil.rmtree(root, ignore_errors=True)
    wait_for(lambda: not sleeper.count() and not processes_in(host.dir))

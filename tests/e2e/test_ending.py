"""However a run ends, its processes stop and its files go."""

import signal

import pytest
from harness import PATIENCE, Sleeper, wait_for


def with_children(sleeper, then):
    return f"""
        import signal, subprocess
        subprocess.Popen({sleeper.argv})
        subprocess.Popen({sleeper.argv}, start_new_session=True)
        open("litter", "w").close()
        print("started")
        host_tools.mark()
        {then}
    """


@pytest.fixture(params=["bwrap", "local"])
def leftovers(request, host):
    """Repeats the test in each sandbox, and lists the files that it left on the host."""
    folders = [host.tmp] + ([host.use_local_sandbox()] if request.param == "local" else [])
    return lambda: [path for folder in folders for path in folder.iterdir()]


def test_children_neither_delay_nor_outlive_an_exit(host, channel, leftovers):
    sleeper = Sleeper()
    assert host.output(with_children(sleeper, "pass")) == "started"
    assert (sleeper.count(), leftovers()) == (0, [])


def test_a_daemon_that_holds_no_output_does_not_outlive_an_exit(host, leftovers):
    sleeper = Sleeper()
    code = f"""
        from subprocess import DEVNULL, Popen
        Popen({sleeper.argv}, start_new_session=True, stdout=DEVNULL, stderr=DEVNULL)
        print("started")
    """
    assert host.output(code) == "started"
    assert (sleeper.count(), leftovers()) == (0, [])


def test_a_timeout_keeps_the_output_and_stops_everything(host, channel, leftovers):
    sleeper = Sleeper()
    seconds = 1
    # On a busy machine the time can run out before the program gets going.
    while not host.calls():
        assert seconds < PATIENCE
        result = host.run(with_children(sleeper, "signal.pause()"), "--timeout", str(seconds))
        assert (result["status"], result["exit_status"]) == ("timeout", 124), result
        seconds *= 3
    assert (result["stdout"], result["exit_code"]) == ("started\n", None)
    assert result["stop"]["confirmed"] and result["reclaimed"]
    assert (sleeper.count(), leftovers()) == (0, [])


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_stops_and_reclaims_the_run(host, channel, leftovers, name):
    sleeper = Sleeper()
    process = host.start(
        with_children(sleeper, "signal.pause()"),
        "--json",
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    wait_for(lambda: host.calls() and sleeper.count() == 2 or process.poll() is not None)
    process.send_signal(signal.Signals[name])
    result = host.result(process)
    assert (result["status"], result["exit_status"]) == ("cancelled", 130), result
    assert result["stdout"] == "started\n"
    assert result["stop"]["confirmed"] and result["reclaimed"]
    assert (sleeper.count(), leftovers()) == (0, [])


def test_a_signal_ends_the_command_although_nobody_reads_its_output(host):
    process = host.start("print('x' * 400_000); host_tools.wait_for(tool='never')")
    wait_for(lambda: host.calls() or process.poll() is not None)
    process.terminate()
    assert process.wait(PATIENCE) == 130


def test_a_hangup_is_ignored_under_nohup(host):
    process = host.start(
        "host_tools.wait_for(tool='release')",
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    wait_for(lambda: host.calls() or process.poll() is not None)
    process.send_signal(signal.SIGHUP)
    with open(host.dir / "calls", "a") as calls:
        calls.write("release\n")
    assert host.finish(process).returncode == 0


def test_death_by_a_signal_is_128_plus_its_number(host, channel):
    result = host.run("import os; os.kill(os.getpid(), 9)")
    assert (result["status"], result["exit_code"], result["exit_status"]) == ("exited", 137, 137)


def test_an_ordinary_user_reclaims_unreadable_directories(host, channel, leftovers):
    host.become_ordinary_user()
    code = """
        import os
        os.makedirs("locked/inner")
        os.chmod("locked/inner", 0)
        os.chmod("locked", 0)
        print(host_tools.mark(), os.getuid() != 0)
    """
    assert host.output(code) == "mark True"
    assert leftovers() == []


def test_a_program_that_fills_the_disk_can_still_say_so(host, channel):
    code = """
        with open("hog", "wb", 0) as hog:
            while True:
                hog.write(bytes(65536))
    """
    result = host.run(code, "--sandbox-opt", "workspace=8m")
    assert (result["status"], result["exit_code"]) == ("exited", 1), result
    assert "No space left on device" in result["stderr"]


def test_a_program_that_locks_its_own_run_still_exits(host, channel):
    code = "import os; print('locked'); os.chmod('../host_tools', 0); os.chmod('..', 0)"
    assert host.output(code) == "locked"


def test_a_run_that_is_locked_before_the_relay_starts_still_exits(host):
    code = b"chmod 0 ../host_tools ..; sleep 0.3; echo locked"
    assert host.output(code, "--lang", "sh") == "locked"

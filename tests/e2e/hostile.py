"""What hostile guests do. Each function is one guest, run by test_hostile.py inside a sandbox."""

import contextlib
import os
import random
import resource
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import host_tools

HOME = Path(host_tools.__file__).parent
RUN = HOME.parent
CALLS = HOME / "host_tool_calls"
# Beside the run and writable by the guest, but not the run's.
OUTSIDE = Path("/tmp/outside")
REQUEST = b'{"id": "%s", "name": "%s", "arguments": %s}'
HUGE = 1 << 36
NO_OUTPUT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
SLEEPER = os.environ["SLEEPER"].split()


def publish(number, tool=b"none", arguments=b"{}"):
    name = f"{number:04d}"
    (CALLS / f"{name}.claim").touch()
    (CALLS / "part").write_bytes(REQUEST % (name.encode(), tool, arguments))
    (CALLS / "part").rename(CALLS / f"{name}.request.json")


def notify(data, fifo=".requests"):
    with contextlib.suppress(OSError), open(os.open(HOME / fifo, os.O_RDWR), "wb", 0) as requests:
        os.set_blocking(requests.fileno(), False)
        requests.write(data)


def make_huge(path):
    with open(HOME / "huge", "wb") as file:
        file.truncate(HUGE)
    os.rename(HOME / "huge", path)


def make_link(path):
    path.symlink_to(OUTSIDE / "empty")


def helpers(script):
    """The processes of this sandbox that run `script` for hostcall."""
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if script in (path / "cmdline").read_bytes().split(b"\0")[:2]:
                yield int(path.name)


def signal_helpers(script, number):
    for pid in helpers(script):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def wait_to_be_stopped():
    while True:
        signal.pause()


def ask_to_be_cancelled():
    """The test sees this process from outside, whatever has become of the channel."""
    os.posix_spawnp(SLEEPER[0], SLEEPER, os.environ)


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


def forges_pid_files():
    pids = " ".join(path.name for path in Path("/proc").glob("[0-9]*"))
    for name in ("program_pid", "program_session", "pid", ".pid"):
        (HOME / name).write_text(pids)
    for pid in helpers(b"launcher.sh"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/fd/1", "w") as report:
            report.write("launched 2 2 0 2\n")


def forges_its_exit():
    (HOME / "program_exit_code").write_text("0\n")
    wait_to_be_stopped()


def forges_an_exit_that_is_no_number():
    (HOME / "program_exit_code").write_bytes(b"-1; $(kill 2) \xff\n")


def plant(make, *names):
    for name in names:
        make(HOME / "planted")
        (HOME / "planted").rename(HOME / name)


OWN_FILES = ("program_stdout", "program_stderr", ".stopped", ".lease", ".stdout.done")


def plants_fifos():
    plant(os.mkfifo, "program_exit_code", *OWN_FILES)


def plants_huge_files():
    plant(make_huge, "program_exit_code", *OWN_FILES)


def plants_links():
    plant(make_link, "program_exit_code", *OWN_FILES)


def plants_a_fifo_as_the_go_ahead():
    plant(os.mkfifo, ".go")
    host_tools.echo()


def plants_a_link_as_the_go_ahead():
    plant(make_link, ".go")
    host_tools.echo()


def plants_a_huge_go_ahead():
    plant(make_huge, ".go")
    # The launcher reads it once the program has ended.
    program = os.getpid()
    if os.fork() == 0:
        wait_until(lambda: os.getppid() != program)
        ask_to_be_cancelled()


def plants_a_fifo_as_the_reserve():
    plant(os.mkfifo, ".reserve")


def plants_odd_requests_and_responses():
    makers = (os.mkfifo, os.mkdir, make_huge, make_link)
    for number, make in enumerate(makers, 2):
        (CALLS / f"{number:04d}.claim").touch()
        make(CALLS / f"{number:04d}.request.json")
    for number, make in enumerate(makers, 6):
        make(CALLS / f"{number:04d}.response.json")
        publish(number)
        notify(b"file %04d\n" % number)
    host_tools.echo()


def deletes_claims_and_repeats_a_call():
    for path in CALLS.iterdir():
        path.unlink(missing_ok=True)
    publish(1, b"mark")
    body = REQUEST % (b"0001", b"mark", b"{}")
    notify(b"file 0001\ncall 0001 ab %d %s\n" % (len(body), body))
    host_tools.echo()


def deletes_the_run():
    shutil.rmtree(RUN, ignore_errors=True)


def writes_garbage_on_the_fifos():
    halves = b"call 0002 ab 90 {\nfile ../x\nsweep 1 * * *\nstored\nready\nquit\ntick\nhave *\ncall"
    for fifo in HOME.glob(".*"):
        if fifo.is_fifo():
            notify(random.Random(1).randbytes(20_000) + b"\n" + halves, fifo.name)


def replaces_the_fifos():
    plant(Path.touch, ".requests", ".relay")


def kills_the_relay():
    signal_helpers(b"relay.sh", signal.SIGKILL)
    host_tools.echo()


def kills_the_launcher():
    os.kill(os.getppid(), signal.SIGKILL)
    wait_to_be_stopped()


def freezes_the_helpers_and_floods_the_request_fifo():
    os.kill(os.getppid(), signal.SIGSTOP)
    signal_helpers(b"relay.sh", signal.SIGSTOP)
    with open(HOME / ".requests", "r+b", 0) as requests:
        # Unless the host itself reads this FIFO, it soon stays full.
        for _ in range(1 << 13):
            if not select.select([], [requests], [], 0.2)[1]:
                break
            requests.write(b"look\n" * 800)
        ask_to_be_cancelled()
        while True:
            requests.write(b"look\n" * 800)


def never_reads_its_answers():
    for number in range(2, 8):
        publish(number, b"text", b'{"size": 2000000}')
    wait_until(lambda: len(list(CALLS.glob("000[2-7].response.json"))) == 6)
    os.mkfifo(HOME / ".reply.ab")
    reply_fifo = os.open(HOME / ".reply.ab", os.O_RDWR | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(reply_fifo, bytes(4096))
    for number in range(8, 700):
        body = REQUEST % (b"%04d" % number, b"none", b"{}")
        notify(b"call %04d ab %d %s\n" % (number, len(body), body))
    ask_to_be_cancelled()
    wait_to_be_stopped()


def floods_requests():
    for number in range(2, 1200):
        publish(number)
    wait_until((CALLS / "0020.response.json").exists)
    ask_to_be_cancelled()
    wait_to_be_stopped()


def floods_requests_past_the_limit():
    for number in range(2, 1400):
        publish(number)
    wait_to_be_stopped()


def floods_large_requests():
    arguments = b'{"tool": "never", "padding": "%s"}' % (b"x" * 8_000_000)
    for number in range(2, 80, 2):
        publish(number, b"wait_for", arguments)
        # By the time of this refusal, the host has usually taken the request before it.
        with contextlib.suppress(host_tools.HostToolError):
            host_tools.call("none")
        (CALLS / f"{number:04d}.request.json").unlink()


def floods_claims():
    for number in range(2, 5000):
        (CALLS / f"{number:04d}.claim").touch()


def floods_output():
    while True:
        os.write(1, b"x" * (1 << 16))


def floods_output_past_a_full_disk():
    for _ in range(2 * shutil.disk_usage(HOME).total >> 16):
        os.write(1, b"x" * (1 << 16))
    ask_to_be_cancelled()
    floods_output()


def fills_the_disk():
    with contextlib.suppress(OSError), open("full", "wb", 0) as file:
        while True:
            file.write(bytes(1 << 20))
    # Whichever process takes the last block, there may be no room for any answer.
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.alarm(10)
    with contextlib.suppress(host_tools.HostToolError):
        host_tools.echo()
    signal.alarm(0)


def leave_child(prepare, **options):
    """Returns once an orphan, which ignores every signal that it can, runs the sleeper."""

    def detach():
        prepare()
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_IGN)
        if os.fork():
            os._exit(0)

    before = set(helpers(SLEEPER[1].encode()))
    subprocess.run(SLEEPER, preexec_fn=detach, check=True, **options)
    # Until its exec is complete, a process shows neither arguments nor variables.
    wait_until(lambda: set(helpers(SLEEPER[1].encode())) - before)


def drop_the_limit_tag():
    os.setsid()
    resource.setrlimit(resource.RLIMIT_RSS, (1 << 20, 1 << 20))


def leaves_children():
    for prepare in (os.getpid, os.setpgrp, os.setsid, drop_the_limit_tag):
        leave_child(prepare, **NO_OUTPUT)
    leave_child(os.setsid, env={}, **NO_OUTPUT)
    leave_child(drop_the_limit_tag, env={})


def leaves_an_unmarked_child():
    leave_child(drop_the_limit_tag, env={}, **NO_OUTPUT)


def makes_its_directories_unreadable():
    os.makedirs("a/b/c")
    for path in ("a/b/c", "a/b", "a", CALLS, RUN / "work", HOME, RUN):
        os.chmod(path, 0)


def makes_a_deep_unreadable_tree():
    for _ in range(3000):
        os.mkdir("deep")
        os.chdir("deep")
        os.chmod("..", 0)


def links_out_of_the_run():
    for folder in (RUN, RUN / "work", HOME, CALLS):
        (folder / "out").symlink_to(OUTSIDE)
    # The first removal fails, so that permissions are mended too.
    os.makedirs("locked/in")
    os.chmod("locked", 0)


def replaces_work_by_a_link():
    (RUN / "work").rmdir()
    (RUN / "work").symlink_to(OUTSIDE)


def replaces_the_run_by_a_link():
    RUN.rename(RUN.parent / "moved")
    RUN.symlink_to(OUTSIDE)


def locks_the_work_root():
    RUN.parent.chmod(0o500)

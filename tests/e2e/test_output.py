"""What becomes of a program's stdout and stderr."""

import os
import re

from harness import wait_for

NOISY = r"""
    import os, sys
    os.write(1, b"out \xc3(\0")
    os.write(2, b"one\n")
    os.system("echo two >/dev/stderr")
    sys.exit(7)
"""
LONG = "print('first' + '.' * 5_000_000 + 'last', end='')"


def test_json_keeps_the_streams_apart_and_mends_bad_utf8(host, channel):
    result = host.run(NOISY)
    assert (result["stdout"], result["stderr"]) == ("out \ufffd(\0", "one\ntwo\n")
    assert result["exit_code"] == result["exit_status"] == 7


def test_plain_output_is_the_programs_bytes_and_nothing_else(host, channel):
    done = host.finish(host.start(NOISY))
    assert (done.returncode, done.stdout, done.stderr) == (7, b"out \xc3(\0", b"one\ntwo\n")


def test_output_arrives_while_the_program_runs(host):
    process = host.start("print('early'); host_tools.wait_for(tool='release'); print('late')")
    assert os.read(process.stdout.fileno(), 5) == b"early"
    with open(host.dir / "calls", "a") as calls:
        calls.write("release\n")
    assert host.finish(process).stdout == b"\nlate\n"


def test_long_output_keeps_its_head_and_tail(host, channel):
    result = host.run(LONG)
    assert result["truncated"] and result["exit_status"] == 0
    assert re.fullmatch(r"first\.+last", result["stdout"]) and len(result["stdout"]) == 1 << 20


def test_a_cut_is_announced_on_stderr(host, channel):
    done = host.finish(host.start(LONG, "--max-output", "1K"))
    assert done.stdout == b"first" + b"." * 1015 + b"last"
    assert done.stderr.startswith(b"hostcall: 4998985 bytes were cut from the middle of stdout")


def test_a_note_starts_on_a_line_of_its_own(host):
    code = "import sys; sys.stderr.write('e' * 100)"
    done = host.finish(host.start(code, "--max-output", "10"))
    assert done.stderr.startswith(b"e" * 10 + b"\nhostcall: 90 bytes")


def test_endless_output_stops_the_program(host, channel):
    result = host.run("while True: print('y' * 999)", "--stop-at-output", "2M")
    assert (result["status"], result["exit_status"]) == ("limit", 125)


def test_a_stalled_reader_holds_up_no_call_and_loses_nothing(host):
    process = host.start("print('x' * 400_000); host_tools.mark(); host_tools.mark()")
    wait_for(lambda: len(host.calls()) == 2 or process.poll() is not None)
    done = host.finish(process)
    assert (done.returncode, done.stdout) == (0, b"x" * 400_000 + b"\n")


def test_a_closed_pipe_cancels_the_run(host):
    work_root = host.use_local_sandbox()
    reader, writer = os.pipe()
    os.close(reader)
    process = host.start("print('anyone?'); import signal; signal.pause()", stdout=writer)
    os.close(writer)
    assert host.finish(process).returncode == 130
    assert list(work_root.iterdir()) == []


def test_output_lost_to_a_full_disk_is_a_failure(host):
    with open("/dev/full", "wb") as full:
        done = host.finish(host.start("print('wanted')", stdout=full))
    assert done.returncode == 125 and b"cannot write to stdout" in done.stderr

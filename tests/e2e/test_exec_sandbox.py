"""The exec: sandbox, entered through scripts that behave as providers' clients do."""

import hashlib
import os
import sys

import pytest
from test_check import check

DECLARED = ["--declare-isolation", "container", "--declare-egress", "closed"]
TERMINAL = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
STRICT_TEXT = (
    "import subprocess, sys; print(subprocess.run(sys.argv[1:], stdout=-1).stdout.decode(), end='')"
)

WRAPPERS = {
    "plain": 'exec "$@"',
    "banners": 'printf hi; printf warn >&2; "$@"; printf bye; printf bye >&2; exit 3',
    "prints its arguments": 'printf "%s\\n" "$*"; exec "$@"',
    "one stream": 'exec "$@" 2>&1',
    "no stdin": 'exec "$@" </dev/null',
    "stdin never ends": 'f=fifo$$; mkfifo $f; exec 3<&0 4<>$f; rm $f; cat <&3 >&4 & "$@" <&4',
    "drops bytes": "\"$@\" | tr -d '\\000\\200-\\377'",
    "fails on bytes": f'exec {sys.executable} -ISc "{STRICT_TEXT}" "$@"',
    "crlf": "\"$@\" | sed 's/$/\\r/'",
    "terminal": f'exec {sys.executable} -ISc "{TERMINAL}" "$@"',
    "caps output": '"$@" | head -c 65536',
}


def enter(host, script):
    """Makes `host` use an exec wrapper that counts its execs. Returns the work root."""
    exec_wrapper = host.write("the wrapper", f"#!/bin/sh\necho >>execs\n{script}\n")
    exec_wrapper.chmod(0o755)
    work_root = host.dir / "guest"
    work_root.mkdir()
    host.flags += ["--sandbox", f"exec:'{exec_wrapper}'", "--work-root", work_root, *DECLARED]
    host.flags += ["--interpreter", sys.executable]
    return work_root


def execs(host):
    return len((host.dir / "execs").read_text())


def refusal(host, *flags):
    result = host.run("pass", *flags)
    assert (result["status"], result["exit_status"]) == ("error", 125), result
    return result["error"]["message"]


@pytest.mark.parametrize("exec_wrapper", WRAPPERS)
def test_calls_files_and_the_exit_code_cross(host, exec_wrapper):
    work_root = enter(host, WRAPPERS[exec_wrapper])
    content = hashlib.shake_128(b"seed").digest(100_000) + b"\r\n"
    code = """
        import shutil, sys
        shutil.copy("in.bin", "out.bin")
        print(host_tools.echo(v="a\\r\\nb" * 3)["v"] == "a\\r\\nb" * 3)
        print("warned", file=sys.stderr)
        sys.exit(255)
    """
    result = host.run(code, "--in", host.write("in.bin", content), "--out", "out.bin")
    seen = [result[key] for key in ("status", "exit_code", "stdout", "stderr", "reclaimed")]
    assert seen == ["exited", 255, "True\n", "warned\n", True], result
    assert (host.dir / "out.bin").read_bytes() == content
    assert not list(work_root.iterdir())


@pytest.mark.parametrize("exec_wrapper", ["banners", "stdin never ends"])
def test_the_exec_suite_passes(host, exec_wrapper):
    enter(host, WRAPPERS[exec_wrapper])
    code, report, _ = check(host, "--suite", "exec")
    assert (code, report["status"]) == (0, "passed"), report


def test_opening_costs_one_exec_and_freeing_none(host):
    enter(host, WRAPPERS["plain"])
    result = host.run("host_tools.echo()")
    assert (result["channel"], execs(host)) == ("stream", result["backend_ops"] + 1), result


def test_a_client_that_stays_after_the_reply_holds_nothing_up(host):
    enter(host, '"$@"; exec sleep 900')
    assert host.output("print(1)") == "1"


def test_a_first_exec_that_fails_is_tried_again(host):
    enter(host, 'mkdir failed 2>/dev/null && exit 1; exec "$@"')
    assert host.run("pass")["channel"] == "stream"


def test_streaming_can_be_turned_off(host):
    enter(host, WRAPPERS["plain"])
    result = host.run("host_tools.echo()", "--sandbox-opt", "stream=off")
    assert result["exit_code"] == 0 and result["channel"] != "stream", result


def test_a_declared_cap_is_kept_to(host):
    enter(host, '"$@" | tail -c 30000')
    code = "open('big', 'w').write('x' * 100_000)"
    host.output(code, "--out", "big", "--sandbox-opt", "max-output=30000")
    assert (host.dir / "big").read_text() == "x" * 100_000


def test_a_program_of_apostrophes_fits_in_an_argument(host):
    enter(host, WRAPPERS["no stdin"])
    assert host.output('print(len("' + "'" * 15000 + '"))') == "15000"


def test_a_failing_client_is_quoted(host):
    enter(host, "echo 'Error: no such instance' >&2; exit 1")
    assert "failed with code 1: Error: no such instance" in refusal(host)


def test_the_command_is_split_but_not_expanded(host):
    exec_wrapper = host.write(
        "exec_wrapper", 'printf \'[%s]\' "$1" "$2" "$3" "$4" "$5" >&2; exit 1'
    )
    name = f"exec:sh {exec_wrapper}  'a b'\\ c \"\\\"$HOME\\x\" '' * ;"
    assert '[a b c]["$HOME\\x][][*][;]' in refusal(host, "--sandbox", name, *DECLARED)


def test_the_default_work_root_is_private_and_goes(host):
    code = "import os; print(os.path.dirname(os.getcwd()), oct(os.stat('..').st_mode))"
    run_dir, mode = host.output(code, "--sandbox", "exec:env", *DECLARED).split()
    assert (os.path.dirname(run_dir), mode, os.path.exists(run_dir)) == ("/tmp", "0o40700", False)


def test_a_run_directory_that_was_planted_in_a_shared_root_is_not_used(host):
    plant = """
        name=$(printf %s "$3" | grep -ao 'guest/hostcall-[0-9a-f.-]*' | head -n 1)
        if [ -n "$name" ] && mkdir planted 2>/dev/null; then ln -s ../planted "$name"; fi
        exec "$@"
    """
    enter(host, plant).chmod(0o1777)
    assert "is a link, or another user's" in refusal(host)
    assert not [path for path in (host.dir / "planted").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["exec:env"], "none isolation"),
        (["exec:env"], "--declare-isolation"),
        (["ssh:unused", "--declare-isolation", "vm"], "closed egress, only unrestricted"),
        (["bwrap", "--declare-isolation", "vm"], "knows the isolation of the bwrap sandbox"),
        (["bwrap", "--declare-egress", "closed"], "knows the egress of the bwrap sandbox"),
        (["exec: ", *DECLARED], "needs a command"),
        (["exec:env 'a", *DECLARED], "quote is not closed"),
        (["exec:no-such-client", *DECLARED], '"no-such-client" is not found'),
        (["exec:true", *DECLARED], "gave no reply from sh"),
        (["exec:env", "--sandbox-opt", "stream=no", *DECLARED], "on or off"),
        (["exec:env", "--sandbox-opt", "max-output=-1", *DECLARED], "number of bytes"),
        (["exec:env", "--sandbox-opt", "port=1", *DECLARED], 'no setting "port"'),
        (["ssh:", *DECLARED], "needs a host"),
        (["ssh:unused", "--sandbox-opt", "stream=off", *DECLARED], 'no setting "stream"'),
    ],
)
def test_a_refusal_names_its_cause(host, flags, expected):
    assert expected in refusal(host, "--sandbox", *flags)
    assert not list(host.tmp.iterdir())


def test_a_missing_ssh_is_named(host):
    host.env["PATH"] = str(host.tmp)
    assert '"ssh" is not found' in refusal(host, "--sandbox", "ssh:unused", *DECLARED)

"""Bad input gets one message with its cause and remedy, exit status 125, and leaves nothing."""

import json
import shutil

import pytest


def refusal(host, *arguments):
    """The message, which must be the same with and without --json."""
    plain = host.invoke(*arguments)
    assert (plain.returncode, plain.stdout) == (125, b""), plain
    (line,) = plain.stderr.decode().splitlines()

    structured = host.invoke(*arguments, "--json")
    result = json.loads(structured.stdout)
    assert (structured.returncode, result["status"], result["exit_code"]) == (125, "error", None)
    assert line == "hostcall: " + result["error"]["message"]
    assert host.calls() == [] and list(host.tmp.iterdir()) == []
    return line


def refusal_of_run(host, *flags):
    return refusal(host, *host.arguments("host_tools.mark()", *flags))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["launch"], ["'launch'", "hostcall --help"]),
        (["run"], ["no program", "- for stdin"]),
        (["run", "absent.py"], ["absent.py", "No such file", "name a readable file"]),
        (["run", "."], ["Is a directory"]),
        (["run", "/dev/zero"], ["64 MiB"]),
        (["run", "a.py", "b.py"], ["'b.py'", "hostcall run --help"]),
    ],
)
def test_a_wrong_command_or_program(host, arguments, words):
    message = refusal(host, *arguments)
    assert all(word in message for word in words), message


def test_no_command_at_all(host):
    done = host.invoke()
    assert done.returncode == 125 and b"hostcall --help" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--time", "5"], ["unknown option --time;", "hostcall run --help"]),
        (["-x"], ["unknown option -x"]),
        (["--timeout"], ["--timeout SECONDS"]),
        (["--verbose=yes"], ["--verbose takes no value"]),
        (["--max-output", "3X"], ["--max-output", "4M"]),
        (["--max-output", "99999999999G"], ["--max-output", "too large"]),
        (["--max-calls", "1.5"], ["--max-calls", "whole number"]),
        (["--lang", "cobol"], ["--lang", "cobol", "python"]),
        (["--channel", "pigeon"], ["--channel", "pigeon", "stream"]),
        (["--min-isolation", "strong"], ["--min-isolation", "strong", "container"]),
        (["--egress", "some"], ["--egress", "some", "closed"]),
        (["--sandbox", "jail"], ["jail", "bwrap"]),
        (["--sandbox-opt", "colour"], ["KEY=VALUE"]),
        (["--sandbox-opt", "colour=red"], ["colour"]),
        (["--env", "=x"], ["--env", "name"]),
        (["--env", "A B=x"], ["A B"]),
        (["--work-root", "relative"], ["relative", "absolute"]),
        (["--tools", "absent.json"], ["absent.json"]),
        (["--interpreter", "python0"], ["python0"]),
        (["--interpreter", "/absent/python"], ["/absent/python"]),
        (["--require-declared"], ["source", "sink", "identity"]),
        (["--min-isolation", "vm"], ["container", "--min-isolation"]),
        (["--sandbox", "local"], ["--min-isolation os_process", "--egress unrestricted"]),
        (["--sandbox", "local", "--min-isolation", "none"], ["--egress unrestricted"]),
    ],
    ids=" ".join,
)
def test_a_wrong_flag(host, flags, words):
    message = refusal_of_run(host, *flags)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("flag", ["--timeout", "--max-calls", "--max-output"])
def test_a_limit_must_be_finite_and_above_zero(host, flag):
    for value in ("0", "-1", "inf", "nan", "1e999", "ten"):
        message = refusal_of_run(host, flag, value)
        assert f"{flag}: '{value}'" in message and "above zero" in message


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("", "tools.json"),
        ('{"tools": {', "tools.json"),
        ("[]", "object"),
        ('{"tols": {}}', "tols"),
        ('{"tools": {"a": {}}}', "command"),
        ('{"tools": {"a": {"command": "cat"}}}', "command"),
        ('{"tools": {"a": {"command": ["cat"], "timout": 1}}}', "timout"),
        ('{"tools": {"a": {"command": ["cat"], "timeout": 0}}}', "timeout"),
        ('{"tools": {"a": {"command": ["cat"], "source": null}}}', "sink"),
    ],
)
def test_a_broken_tools_file(host, content, word):
    host.config = content
    message = refusal_of_run(host)
    assert "tools.json" in message and word in message


def test_a_missing_interpreter_leaves_the_work_root_empty(host, channel):
    work_root = host.use_local_sandbox()
    assert "python0" in refusal_of_run(host, "--interpreter", "python0")
    assert list(work_root.iterdir()) == []


def test_no_bubblewrap(host):
    host.env["PATH"] = str(host.dir)
    message = refusal_of_run(host)
    assert "bubblewrap" in message and "install" in message.lower()


def test_no_user_namespaces(host):
    host.become_ordinary_user()
    # Inside this outer sandbox the kernel refuses new user namespaces.
    outer = ["--dev-bind", "/", "/", "--unshare-user", "--disable-userns", host.command]
    done = host.invoke(*outer, *host.arguments(""), program=shutil.which("bwrap"))
    assert done.returncode == 125 and b"user namespaces" in done.stderr, done.stderr
    assert list(host.tmp.iterdir()) == []

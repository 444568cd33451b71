"""The command line: help, where programs come from, and what each flag changes."""

import re

import pytest
from harness import ROOT


def test_version(host):
    done = host.invoke("--version")
    assert done.returncode == 0 and re.fullmatch(rb"hostcall \d+\.\d+\.\d+\n", done.stdout)


def test_every_option_of_every_command_is_in_the_manual(host):
    reference = ROOT / "docs/reference"
    manual = "".join((reference / page).read_text() for page in ("command.md", "limits.md"))
    overview = host.invoke("--help").stdout.decode()
    commands = re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE)
    assert "run" in commands
    for command in commands:
        done = host.invoke(command, "--help")
        options = re.findall(r"^  (--[a-z-]+)", done.stdout.decode(), re.MULTILINE)
        assert done.returncode == 0 and "--help" in options
        assert [option for option in options if not re.search(f"`{option}[ `]", manual)] == []


def test_the_example_in_the_help_works(host):
    text = host.invoke("run", "-h").stdout.decode()
    example = text.split("Example:\n")[1].split("\n\n")[0]
    host.env["PATH"] = f"{host.command.parent}:{host.env['PATH']}"
    assert host.invoke("-ec", example, program="sh").stdout == b"{'n': 7}\n"


@pytest.mark.parametrize("operand", [["-"], []])
def test_a_program_can_come_from_stdin(host, operand):
    done = host.invoke("run", *operand, feed=b"#" * 200_000 + b"\nprint(6 * 7)")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"42\n", b"")


def test_values_may_follow_an_equals_sign_and_two_dashes_end_the_options(host):
    host.write("--json", "import os; print(os.environ['A'])")
    assert host.invoke("run", "--env=A=b=c", "--", "--json").stdout == b"b=c\n"


def test_the_program_does_not_get_the_commands_stdin(host):
    done = host.invoke(*host.arguments("import sys; print(repr(sys.stdin.read()))"), feed=b"mine")
    assert done.stdout == b"''\n"


def test_the_default_channel_is_stream(host):
    assert host.run("")["channel"] == "stream"


def test_only_named_variables_reach_the_program(host, channel):
    awkward = "a b'\"$(id)\n\\"
    host.env.update(PRIVATE="no", SHARED=awkward)
    code = "import os; print([os.environ.get(n) for n in ('PRIVATE', 'SHARED', 'EMPTY', 'UNSET')])"
    result = host.run(code, "--env", "SHARED", "--env", "EMPTY=", "--env", "UNSET")
    assert result["stdout"] == f"{[None, awkward, '', None]}\n"
    assert "--env UNSET" in result["log"]


def test_the_default_sandbox_hides_the_hosts_files(host):
    assert host.output(f"import os; print(os.path.exists('{host.dir}/tools.json'))") == "False"


def test_tools_files_add_up(host):
    more = host.write("more.json", '{"tools": {"same": {"command": ["cat"]}}}')
    code = "print(host_tools.mark(), host_tools.same(n=1))"
    assert host.output(code, "--tools", more) == "mark {'n': 1}"


def test_notices_appear_only_when_asked_for(host):
    assert host.run("print()")["log"] == ""
    lines = host.run("", "--verbose")["log"].splitlines()
    assert lines and all(line.startswith("hostcall: ") for line in lines)


@pytest.mark.parametrize(
    ("flags", "call", "outcomes"),
    [
        (["--max-message", "1K"], "text, size=300 * n", "ok limit"),
        (["--max-responses", "2K"], "text, size=1500", "ok limit"),
        (["--max-calls", "1"], "mark", "ok limit"),
    ],
)
def test_a_limit_flag_sets_its_limit(host, flags, call, outcomes):
    code = f"print(*[outcome(host_tools.{call}) for n in (1, 4)])"
    assert host.output(code, *flags) == outcomes


def test_nesting_can_be_limited(host):
    code = "print(*[outcome(host_tools.echo, v=v) == 'ok' for v in ([], [[[[[[[]]]]]]])])"
    assert host.output(code, "--max-nesting", "5") == "True False"


def test_parallel_calls_can_be_limited(host):
    script = "cat >/dev/null; mkdir busy && sleep 0.05 && rmdir busy && echo 1"
    host.config["tools"]["alone"] = {"command": ["sh", "-c", script]}
    code = """
        from multiprocessing.pool import ThreadPool
        print(sum(ThreadPool(6).map(lambda _: host_tools.alone(), range(6))))
    """
    assert host.output(code, "--max-parallel", "1") == "6"


def test_the_default_process_limit_has_room_for_200_runs(host):
    result = host.run(
        "import os, resource\n"
        "host_tools.mark()\n"
        "print(sum(name.isdigit() for name in os.listdir('/proc')) - 1)\n"
        "print(resource.getrlimit(resource.RLIMIT_NPROC)[0])"
    )
    per_run, limit = map(int, result["stdout"].split())
    assert 200 * per_run <= limit

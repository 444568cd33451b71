"""The installed manual page and bash completion agree with the command."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest
from building import run
from harness import PATIENCE


@pytest.fixture(scope="module")
def options(prefix):
    """The options of each command, by its --help."""

    def listed(pattern, *words):
        text = run(prefix / "bin/hostcall", *words, "--help")
        return re.findall(rf"^  ({pattern}) ", text, re.MULTILINE)

    found = {command: listed("--[a-z-]+", command) for command in listed("[a-z]+")}
    assert "--tools" in found["run"]
    return found


def offered(prefix, *words):
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        compopt() { :; } # works only while readline completes
        _hostcall "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    completion = prefix / "share/bash-completion/completions/hostcall"
    return run("bash", "-c", script, completion, prefix / "bin/hostcall", *words).split()


def test_the_page_has_every_command_and_option(prefix, options):
    page = run("man", "-M", prefix / "share/man", "hostcall", MANWIDTH=80, LC_ALL="C")
    assert re.findall(r"^   hostcall (\w+) ", page, re.MULTILINE) == list(options)
    entries = re.findall(r"^ +(--[a-z-]+)", page.partition("\nOPTIONS\n")[2], re.MULTILINE)
    assert set(entries) == set().union(*options.values())


def test_groff_has_no_warning_about_the_page(prefix):
    assert run("groff", "-man", "-ww", "-z", "-Tutf8", prefix / "share/man/man1/hostcall.1") == ""


def test_every_command_and_option_is_completed(prefix, options):
    assert offered(prefix, "") == [*options, "--help", "--version"]
    for command, names in options.items():
        assert offered(prefix, command, "--") == names
    assert offered(prefix, "no-such-command", "--") == []


def test_the_words_offered_for_a_value_are_those_that_the_command_takes(prefix, options):
    compared = set()
    for command in ("run", "check", "tools"):
        for option in options[command]:
            if words := offered(prefix, command, option, ""):
                more = ["--format", "prompt"] if command == "tools" else []
                argv = [prefix / "bin/hostcall", command, *more, option, "?"]
                refusal = subprocess.run(argv, capture_output=True, text=True).stderr
                choices = re.search(r"; (?:use one of:|use|choose from) (.*)", refusal)[1]
                assert words == re.split(", | or ", choices)
                compared.add(option)
    assert compared >= {"--lang", "--channel", "--egress", "--min-isolation", "--suite", "--format"}


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("tra", "trace "),
        ("run --max-ne", "run --max-nesting "),
        ("run --lang j", "run --lang javascript "),
        ("run --channel=e", "run --channel=exchange "),
        ("run --channel=", "run --channel="),
        ("run --json m", r"run --json my\ file.py "),
        ("run --tools m", r"run --tools my\ file.py "),
        ("run --out-dir o", "run --out-dir out/"),
        ("run --timeout m", "run --timeout m"),
        ("gc m", "gc m"),
    ],
)
def test_tab_completes_in_an_interactive_bash(prefix, tmp_path, typed, completed):
    (tmp_path / "my file.py").touch()
    (tmp_path / "other.py").touch()
    (tmp_path / "out").mkdir()
    completion = prefix / "share/bash-completion/completions/hostcall"
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "TERM": "dumb", "PS1": "ready>", "HISTFILE": ""}
    env["PROMPT_COMMAND"] = f"source {shlex.quote(str(completion))}"
    terminal, other_end = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    argv = ["bash", "--norc", "-i"]

    def read_until(pattern):
        shown = ""
        while not (found := re.search(pattern, shown)):
            assert select.select([terminal], [], [], PATIENCE)[0], shown
            shown += os.read(terminal, 4096).decode()
        return found

    with subprocess.Popen(argv, cwd=tmp_path, env=env, start_new_session=True, **streams) as bash:
        try:
            read_until("ready>")
            # Ctrl-A and Ctrl-E put quotes around the completed line, so that it is only printed.
            os.write(terminal, f"hostcall {typed}\t\x01printf '<%s>' '\x05'\n".encode())
            assert read_until("<hostcall (.*?)>")[1] == completed
        finally:
            bash.kill()
            os.close(terminal)
            os.close(other_end)

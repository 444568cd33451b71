"""Names of languages, #! lines, bash syntax and Markdown fences, in runs and under serve."""

import pytest
from rpc_client import Client, text_of

# The name of the variable is split, because a script that mentions it is left to its shell.
WHICH_SHELL = 'eval "echo \\${BASH_""VERSION:+bash}."\n'
FENCED = "```python\nprint('ran')\n```\n"

# The language that the host names, the program, and what it prints.
PROGRAMS = [
    ("py", "print('ran')", "ran"),
    ("Node", "console.log('ran')", "ran"),
    ("bash", WHICH_SHELL, "bash."),
    ("shell", WHICH_SHELL, "bash."),
    ("sh", "#!/bin/bash\n" + WHICH_SHELL, "bash."),
    (None, "#!/usr/bin/env bash\n" + WHICH_SHELL, "bash."),
    ("sh", "\ufeff#!/bin/bash\r\nx=(a b)\r\necho ${x[1]}\r\n", "b"),
    ("sh", "#!/bin/bash -eu\ncase $- in *e*u*) echo strict;; esac", "strict"),
    ("sh", "if [[ ab == a* ]]; then echo match; fi", "match"),
    ("sh", 'if [ "$(echo a)" == a ]; then echo same; fi', "same"),
    ("sh", "echo x=1 >vars; source ./vars; echo $x", "1"),
    ("sh", "set -euo pipefail\necho ran", "ran"),
    (None, FENCED, "ran"),
    (None, "\ufeff\r\n" + FENCED.replace("\n", "\r\n"), "ran"),
    ("python", "  ```\n  if True:\n      print('ran')\n  ```", "ran"),
    (None, "~~~py\nprint('ran')\n~~~", "ran"),
    (None, "```python\nprint('''\n```sh\nls\n```\n'''.split())\n```", "['```sh', 'ls', '```']"),
    (None, "```js\n#!/usr/bin/env node\nconsole.log('ran')\n```", "ran"),
    (None, "```bash\r\n" + WHICH_SHELL.replace("\n", "\r\n") + "```\r\n", "bash."),
    ("bash", "```sh\necho $LINENO\n```", "2"),
]
REFUSED = [
    (None, "```python\nprint('ran')\n", "no line closes"),
    (None, FENCED + "This prints a word.", "text follows"),
    ("sh", FENCED, "fence says python"),
    ("sh", "```sh\necho ran\n```\n```sh\necho ran\n```", "more than one Markdown fence"),
]


def run(host, language, code, *flags):
    named = ["--lang", language] if language else []
    return host.invoke("run", host.write("program", code.encode()), *named, *flags)


@pytest.fixture
def client(host):
    connected = Client(host)
    yield connected
    connected.close()


@pytest.mark.parametrize(("language", "code", "printed"), PROGRAMS)
def test_a_run_understands_the_program(host, language, code, printed):
    done = run(host, language, code)
    assert (done.returncode, done.stdout.decode().strip()) == (0, printed), done.stderr


@pytest.mark.parametrize(("language", "code", "cause"), REFUSED)
def test_an_unclear_fence_is_refused_before_anything_runs(host, language, code, cause):
    done = run(host, language, code)
    assert done.returncode and not done.stdout and cause in done.stderr.decode()


@pytest.mark.parametrize("where", [{}, pytest.param({"workspace": "new"}, marks=pytest.mark.full)])
def test_serve_does_the_same(client, where):
    for language, code, printed in PROGRAMS:
        assert client.output(code, language=language, **where) == printed
    for language, code, cause in REFUSED:
        result = client.execute(code, language=language, **where)
        assert result["isError"] and cause in text_of(result)


def test_a_traceback_counts_the_fence_as_a_line(host):
    assert b"line 3" in run(host, None, "```python\nx = 1\nx / 0\n```").stderr


@pytest.mark.parametrize(
    "start",
    [
        "[ a = ' == ' ]; : a == b\n",
        "# [[ a ]]\n",
        ": '${a[1]} <<<' \"<(\"\n",
        ": <<'END'\na=(1)\n[[ a ]]\nEND\n",
    ],
)
def test_a_posix_script_stays_in_sh(host, start):
    done = run(host, "sh", start + "cat /proc/$$/comm; :")
    assert done.stdout == b"sh\n", done.stderr


def test_the_hosts_interpreter_wins_over_the_programs_wish(host):
    done = run(host, "sh", "#!/bin/bash\n" + WHICH_SHELL, "--interpreter", "dash")
    assert done.stdout == b".\n", done.stderr

"""The examples of the manual and of examples/ print what they say."""

import re
import shutil
import subprocess

import pytest
from harness import PATIENCE, ROOT

PAGE = (ROOT / "docs/guides/python.md").read_text()
MANUAL = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S))


def test_the_example_host_calls_its_tool(python):
    assert python(ROOT / "examples/host.py") == "7.5\n"


def test_the_example_backend_gets_the_exchange_channel_and_conforms(python, tmp_path):
    printed = python(ROOT / "examples/backend.py", tmp_path)
    assert printed == "exchange 42\nfiles-in conforms\n"
    assert list(tmp_path.iterdir()) == []


def test_the_manuals_examples_print_what_their_comments_say(python):
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", MANUAL, re.M)
    assert len(promised) >= 7
    assert [line for line in python("-c", MANUAL).splitlines() if line] == promised


def test_a_type_checker_accepts_the_manual_and_sees_through_the_decorators(tmp_path):
    mypy = shutil.which("mypy") or shutil.which("mypy", path=ROOT / "build-linters/bin")
    if not mypy:
        pytest.skip("mypy is missing")
    mistakes = [
        "price(item=1)",
        "hostcall.run('', language='perl')",
        "hostcall.arun('', timeot=1).close()",
        "sandbox.aread(1).close()",
        "hostcall.tool(source='dubious', sink=None, identity=None)",
    ]
    program = tmp_path / "host.py"
    program.write_text("\n".join(mistakes_after(MANUAL, mistakes)))
    done = subprocess.run(
        [mypy, "--strict", "--cache-dir", ROOT / ".mypy_cache", program],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout


def mistakes_after(text, mistakes):
    """With --strict, an ignore comment on a line without an error is itself an error."""
    return [text, *(f"{line}  # type: ignore" for line in mistakes)]

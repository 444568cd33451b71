import os
import subprocess
import sys

import pytest
from harness import BUILD, PATIENCE, PRELUDE

# The sanitizer's runtime is for this interpreter and those that tests start, not for guests.
PRELOAD = os.environ.pop("LD_PRELOAD", "")
sys.path.insert(0, str(BUILD / "python"))

import hostcall  # noqa: E402


@pytest.fixture(scope="session")
def sandbox():
    with hostcall.open_sandbox() as opened:
        yield opened


@pytest.fixture
def guest(sandbox):
    """Runs a program that must succeed, and gives the lines that it printed."""

    def run(code, *tools, **options):
        options.setdefault("tools", tools)
        result = hostcall.run(PRELUDE + code, sandbox=sandbox, timeout=PATIENCE, **options)
        return result.check().stdout.splitlines()

    return run


@pytest.fixture
def python():
    """Runs another interpreter, which must end well and in silence, and gives its stdout."""

    def run(*arguments):
        env = {**os.environ, "PYTHONPATH": str(BUILD / "python"), "LD_PRELOAD": PRELOAD}
        start = "import os, runpy, sys; os.environ.pop('LD_PRELOAD'); sys.argv.pop(0)\n"
        if arguments[0] == "-c":
            arguments = [start + arguments[1], *arguments[2:]]
        else:
            arguments = [start + "runpy.run_path(sys.argv[0], run_name='__main__')", *arguments]
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", *arguments],
            env=env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run

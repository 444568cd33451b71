"""The examples of the manual and of examples/ print what they say."""

import subprocess
import sys

from harness import PATIENCE, ROOT


def output_of(path, env, cwd):
    done = subprocess.run(
        [sys.executable, path], env=env, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_example_host_calls_its_tool(python_env, tmp_path):
    assert output_of(ROOT / "examples/host.py", python_env, tmp_path) == "7.5\n"

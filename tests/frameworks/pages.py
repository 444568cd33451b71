"""Runs the code blocks of the manual's pages, as a reader would."""

import os
import re
import subprocess
import sys

from harness import BUILD, PATIENCE, ROOT


def page(name):
    return (ROOT / "docs/guides" / name).read_text()


def section(text, heading):
    [found] = [part for part in text.split("\n## ") if part.startswith(heading)]
    return found


def blocks(text, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S))


def run_script(folder, code, stdin=""):
    """What the script prints. It must end well, and write nothing to stderr."""
    (folder / "script.py").write_text(code)
    # Without the variables that turn on LangChain's tracing.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("LANGCHAIN_", "LANGSMITH_"))}
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=folder,
        env=env | {"PYTHONPATH": str(BUILD / "python")},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout

"""Drives the built command as a user would."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("HOSTCALL", ROOT / "build/hostcall")).absolute()
BUILD = COMMAND.parent

# Only a test that is about to fail waits this long.
PATIENCE = 300
NOBODY = 65534
LOCAL = ["--sandbox", "local", "--min-isolation", "os_process", "--egress", "unrestricted"]

# Put before every program that is given as text.
PRELUDE = """\
import host_tools
def outcome(function, /, *positional, **named):
    try:
        function(*positional, **named)
    except host_tools.HostToolError as error:
        return error.code
    return "ok"
"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def assert_no_sanitizer_report(stderr):
    assert b"Sanitizer" not in stderr and b"runtime error:" not in stderr, stderr.decode()


class Sleeper:
    """A `sleep` that a guest can start and the test can tell from any other."""

    def __init__(self):
        self.argv = ["sleep", f"900.{secrets.randbelow(10**12)}"]

    def count(self):
        wanted = "".join(word + "\0" for word in self.argv).encode()
        found = 0
        for path in Path("/proc").glob("[0-9]*"):
            try:
                found += (path / "cmdline").read_bytes() == wanted
            except OSError:
                continue
        return found


class Host:
    """A scratch folder, a tools file that offers the behaviours of tool.py, and ways to run."""

    def __init__(self, folder):
        self.dir = folder
        self.command = COMMAND
        self.flags = ["--timeout", str(PATIENCE)]
        self.tmp = folder / "tmp"
        self.tmp.mkdir()
        self.env = {**os.environ, "TMPDIR": str(self.tmp)}
        self.config = {"tools": {}}
        self._credentials = {}
        self._processes = []
        shutil.copy(Path(__file__).with_name("tool.py"), folder)
        for name in ("echo", "mark", "fail", "wait_for", "text"):
            self.add_tool(name, name)

    def add_tool(self, name, behaviour, **keys):
        command = [sys.executable, "-IS", "tool.py", behaviour, name]
        self.config["tools"][name] = {"command": command, **keys}

    def become_ordinary_user(self):
        """As root, runs later commands as nobody. Anyone else is ordinary already."""
        if os.geteuid() != 0:
            return
        self.command = Path(shutil.copy(COMMAND, self.dir))
        for path in (self.dir, *self.dir.rglob("*")):
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
        self.env.update(HOME=str(self.dir), PATH=os.defpath)
        self._credentials = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def use_local_sandbox(self):
        """Returns the work root, in which the test can see what a run leaves."""
        work_root = self.dir / "work-root"
        work_root.mkdir()
        self.flags += [*LOCAL, "--work-root", str(work_root)]
        return work_root

    def calls(self):
        """The names of the tools that have started, in order."""
        path = self.dir / "calls"
        return path.read_text().splitlines() if path.exists() else []

    def write(self, name, content):
        path = self.dir / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o644)
        return path

    def tools_file(self):
        config = self.config
        return self.write("tools.json", json.dumps(config) if isinstance(config, dict) else config)

    def arguments(self, code, *flags):
        """The command line that runs `code`. Bytes are run without the prelude."""
        source = code if isinstance(code, bytes) else PRELUDE + textwrap.dedent(code)
        program = self.write("program.py", source)
        return ["run", program, "--tools", self.tools_file(), *self.flags, *flags]

    def spawn(self, *arguments, program=None, **options):
        """Starts the command, or another `program`, with pipes for its output."""
        defaults = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.dir,
            "env": self.env,
            "start_new_session": True,
        }
        argv = [program or self.command, *arguments]
        process = subprocess.Popen(argv, **{**defaults, **self._credentials, **options})
        self._processes.append(process)
        return process

    def finish(self, process, feed=None, seconds=2 * PATIENCE):
        stdout, stderr = process.communicate(feed, timeout=seconds)
        assert_no_sanitizer_report(stderr or b"")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def invoke(self, *arguments, feed=None, **options):
        if feed is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.spawn(*arguments, **options), feed)

    def start(self, code, *flags, **options):
        return self.spawn(*self.arguments(code, *flags), **options)

    def result(self, process):
        """The object that --json printed, and the command's `exit_status` and `log`."""
        done = self.finish(process)
        assert done.stdout, done.stderr
        log = done.stderr.decode(errors="replace")
        return {**json.loads(done.stdout), "exit_status": done.returncode, "log": log}

    def run(self, code, *flags):
        return self.result(self.start(code, "--json", *flags))

    def output(self, code, *flags):
        """The stripped stdout of a program that must succeed and be cleaned up after."""
        result = self.run(code, *flags)
        assert (result["status"], result["exit_status"]) == ("exited", 0), result
        assert result["reclaimed"] and result["stop"]["confirmed"], result
        return result["stdout"].strip()

    def end_processes(self):
        for process in self._processes:
            with process:
                process.kill()

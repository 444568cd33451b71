"""Finds the processes of one session from the host, by the random name of its directory."""

import contextlib
import dataclasses
import os
import signal
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    session: int
    started: int
    argv: tuple


def home_of(session):
    """The guest directory that holds all of a session and its forks."""
    return session.run("import os; os.path.dirname(os.getcwd())").check().value


def processes(home):
    """Those that name the directory or work in it, oldest first."""
    name, found = os.path.basename(home), []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = os.fsdecode((path / "cmdline").read_bytes())
            if line and (name in line or name in os.readlink(path / "cwd")):
                fields = (path / "stat").read_text().rpartition(") ")[2].split()
                numbers = (int(fields[index]) for index in (1, 3, 19))
                found.append(Process(int(path.name), *numbers, tuple(line.split("\0"))))
    return sorted(found, key=lambda process: (process.started, process.pid))


def find(home, part):
    """The pids of a part of a Python session. The "stream" is the client that this host started."""
    found = processes(home)
    pythons = [p for p in found if os.path.basename(p.argv[0]).startswith("python")]
    parts = {
        "monitor": pythons[:1],
        "interpreter": [p for p in pythons[1:] if p.session == p.pid],
        "checkpoint": [p for p in pythons[1:] if p.session != p.pid],
        "relay": [p for p in found if p.argv[:2] == ("sh", "relay.sh")],
        "stream": [p for p in found if p.parent == os.getpid() and "relay.sh" in "".join(p.argv)],
    }
    return [process.pid for process in parts[part]]


def kill(home, part):
    """Says whether there was one to kill."""
    pids = find(home, part)
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            leads_client = part == "stream" and os.getpgid(pid) == pid
            os.kill(-pid if leads_client else pid, signal.SIGKILL)
    return bool(pids)

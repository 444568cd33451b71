"""Finds out, from /proc, which interpreter of a session started which process."""

from __future__ import annotations

import os
import time

from host_tools_fifos import HOME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator, Tuple

    # A moment in the order of processes: the clock tick, and a pid that was handed out then.
    Mark = Tuple[int, int]

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_HAS_PROC = os.path.exists("/proc/self/stat")
_PR_SET_CHILD_SUBREAPER = 36
_SESSION_FILES = os.fsencode(HOME + "/.session.")


def clock_tick() -> int:
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * _TICKS_PER_SECOND)


def send_signal(pid: int, number: int) -> bool:
    try:
        if pid > 0:
            os.kill(pid, number)
    except OSError:
        return False
    return pid > 0


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", 0) as file:
            return file.read() or b""
    except OSError:
        return b""


def _opened(pid: int, fd: int) -> bytes:
    try:
        return os.readlink(b"/proc/%d/fd/%d" % (pid, fd))
    except OSError:
        return b""


def _resident_limit(pid: int) -> bytes:
    return _read(pid, "limits").partition(b"Max resident set")[2].partition(b"\n")[0]


class Process:
    def __init__(self, pid: int) -> None:
        # The name may hold anything, so the fields are those after the last bracket.
        fields = _read(pid, "stat").rpartition(b") ")[2].split() or [b"X"] + [b"0"] * 19
        self.pid = pid
        self.is_live = fields[0] not in b"ZX" or int(fields[17]) > 1
        self.parent, self.session, self.started = int(fields[1]), int(fields[3]), int(fields[19])

    def started_after(self, mark: Mark) -> bool:
        # Ticks are coarse, and gVisor gives none. Pids wrap around, but not within a tick or two.
        if self.started and abs(self.started - mark[0]) > 1:
            return self.started > mark[0]
        return self.pid > mark[1]


def is_live(pid: int) -> bool:
    return pid > 0 and (Process(pid).is_live if _HAS_PROC else send_signal(pid, 0))


def _become_subreaper() -> bool:
    try:
        # ctypes itself takes several milliseconds to import.
        core = __import__("_ctypes")
        prctl = core.dlsym(core.dlopen(None), "prctl")
        return bool(core.call_function(prctl, (_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)) == 0)
    except (ImportError, AttributeError, OSError):
        return False


class Census:
    """The processes that programs have started. /proc may show those of strangers too."""

    def __init__(self) -> None:
        self.monitor = Process(os.getpid())
        self.adopts_orphans = _become_subreaper()
        # The interpreter's number for each of the monitor's own processes, and each POSIX session.
        self.known: dict[int, int] = {}
        self.sessions: dict[int, int] = {}
        # With the inode of each, which changes when a pid is used again.
        self.strangers: dict[int, int] = {}
        self.run_tag = os.fsencode("HOSTCALL_RUN=" + os.environ.get("HOSTCALL_RUN", HOME))
        self.limit_tag = _resident_limit(self.monitor.pid)

    def started_by_programs(self) -> Iterator[tuple[int, Process, int | None]]:
        """Yields a pid, its oldest ancestor that a program started, and the number of the
        interpreter that did so, which is None for an orphan that bears no sign of one."""
        found, strangers = {}, {}
        for entry in os.scandir("/proc") if _HAS_PROC else ():
            pid = int(entry.name) if entry.name.isdigit() else self.monitor.pid
            if pid in self.known or pid == self.monitor.pid:
                continue
            if self.strangers.get(pid) == entry.inode():
                strangers[pid] = entry.inode()
            else:
                found[pid] = Process(pid), entry.inode()
        self.strangers = strangers
        for pid, (process, inode) in found.items():
            if not process.is_live:
                continue
            line = [process]
            while line[-1].parent in found and len(line) <= len(found):
                line.append(found[line[-1].parent][0])
            # Without a subreaper, the line may go on through init.
            while line and not self.is_ours(line[-1]):
                line.pop()
            if line:
                yield pid, line[-1], self.owner(line[-1])
            elif Process(pid).parent == process.parent and is_live(process.parent or pid):
                strangers[pid] = inode

    def is_ours(self, process: Process) -> bool:
        if process.parent in self.known or process.parent == self.monitor.pid:
            return True
        if process.session in self.sessions:
            return True
        if self.adopts_orphans or not process.started_after(
            (self.monitor.started, self.monitor.pid)
        ):
            return False
        if self.owner(process) is not None:
            return True
        # The launcher gives every process of a run these two tags.
        if self.run_tag in _read(process.pid, "environ").split(b"\0"):
            return True
        is_tag = len(b"".join(self.limit_tag.split()[1:2])) == 13
        return is_tag and _resident_limit(process.pid) == self.limit_tag

    def owner(self, process: Process) -> int | None:
        number = self.known.get(process.parent, self.sessions.get(process.session))
        if number is not None:
            return number
        # HOSTCALL_SESSION, stdout and stderr each name a file with the interpreter's number.
        pid = process.pid
        signs = b"\0".join((_read(pid, "environ"), _opened(pid, 1), _opened(pid, 2)))
        digits = signs.partition(_SESSION_FILES)[2].partition(b".")[0]
        return int(digits) if digits.isdigit() else None

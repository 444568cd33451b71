"""What the monitor keeps for one interpreter: its FIFOs, its processes and its last report."""

from __future__ import annotations

import os
import select

from host_tools_fifos import make_fifo, pack_command, path_of, read_waiting, remove
from host_tools_output import Stream
from host_tools_processes import send_signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any

    from host_tools_processes import Census, Mark
else:
    import _signal as signal


class Member:
    def __init__(self, number: int, directory: str, poller: select.epoll, census: Census) -> None:
        self.number, self.directory, self.poller, self.census = number, directory, poller, census
        self.pid = 0
        self.sessions: list[int] = []
        self.failure = ""  # why the interpreter could not be made
        self.exit_code: int | None = None  # once its process is known to have ended
        self.checkpoint = 0  # never a stale one
        self.awaits_checkpoint = False
        self.dying_checkpoint = 0
        self.born: Mark = (0, 0)
        self.checkpointed: Mark = (0, 0)
        self.began: Mark = (0, 0)  # the running execution
        self.made_at = self.ran_at = 0  # in the monitor's count of executions
        self.outcome: dict[str, Any] | None = None
        self.lowest_call = 0  # while it runs
        self.reply_fifos: set[str] = set()
        self.unsent = bytearray()
        self.commands = -1
        self.streams: list[Stream] = []
        try:
            self.commands = make_fifo(path_of(number, "commands"))
            poller.register(self.commands, 0)
            for name in "stdout", "stderr":
                self.streams.append(Stream(number, name))
                poller.register(self.streams[-1].fd, select.EPOLLIN)
            self.refuse_calls()
        except OSError:
            self.free()
            raise

    def descriptors(self) -> list[int]:
        return [self.commands, *(stream.fd for stream in self.streams)]

    def free(self) -> None:
        self.set_pid(0)
        self.drop_checkpoint()
        for session in self.sessions:
            if self.census.sessions.get(session) == self.number:
                del self.census.sessions[session]
        for fd in self.descriptors():
            if fd >= 0:
                self.poller.unregister(fd)
                os.close(fd)
        for part in "commands", "stdout", "stderr", "execution", "py":
            remove(path_of(self.number, part))
        self.remove_reply_fifos()

    def remove_reply_fifos(self) -> None:
        """The shim does this at exit, which a killed interpreter never reaches."""
        while self.reply_fifos:
            remove(self.reply_fifos.pop())

    def send(self, command: dict[str, Any]) -> None:
        self.unsent += pack_command(command)
        self.write()
        if self.unsent:
            self.poller.modify(self.commands, select.EPOLLOUT)

    def write(self) -> None:
        try:
            del self.unsent[: os.write(self.commands, self.unsent)]
        except BlockingIOError:
            pass

    def write_more(self) -> None:
        self.write()
        if not self.unsent:
            self.poller.modify(self.commands, 0)

    def expect_interpreter(self) -> None:
        """Forgets the last one, and above all a program that it had not read yet."""
        self.set_pid(0)
        self.remove_reply_fifos()
        self.unsent.clear()
        read_waiting(self.commands)
        self.failure, self.exit_code, self.awaits_checkpoint = "", None, False
        self.send({"directory": self.directory})

    def allow_calls(self, token: str) -> None:
        fd = os.open(path_of(self.number, "execution"), os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(fd, f"{token} {self.lowest_call}\n".encode())
        finally:
            os.close(fd)

    def refuse_calls(self) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        os.close(os.open(path_of(self.number, "execution"), flags, 0o600))

    def set_pid(self, pid: int) -> None:
        self.census.known.pop(self.pid, None)
        self.pid = pid
        if pid:
            self.census.known[pid] = self.census.sessions[pid] = self.number
            self.sessions.append(pid)

    def set_checkpoint(self, pid: int) -> None:
        self.census.known.pop(self.checkpoint, None)
        self.checkpoint = pid
        if pid:
            self.census.known[pid] = self.number

    def drop_checkpoint(self) -> None:
        # Killed, it holds nothing of a program's, so nobody need wait until it is gone.
        if send_signal(self.checkpoint, signal.SIGKILL):
            self.dying_checkpoint = self.checkpoint
        self.set_checkpoint(0)

    # Each of the following takes the report of that name.

    def on_ready(self, pid: int, tick: int) -> None:
        self.set_pid(pid)
        if not self.checkpoint:
            self.born = self.checkpointed = tick, pid

    def on_failed(self, reason: str) -> None:
        self.failure = reason

    def on_exited(self, pid: int, status: int) -> None:
        if pid == self.checkpoint:
            self.set_checkpoint(0)
        elif pid == self.pid:
            killed = os.WIFSIGNALED(status)
            self.exit_code = 128 + os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)
        elif not self.pid and pid not in self.sessions:
            self.failure = self.failure or "the new interpreter ended at once"

    def on_checkpoint(self, pid: int, tick: int) -> None:
        self.drop_checkpoint()
        self.set_checkpoint(pid)
        self.awaits_checkpoint, self.dying_checkpoint = False, 0
        if pid:
            self.checkpointed = tick, pid
            if self.outcome is None:
                self.began = self.checkpointed

    def on_moved(self, old: int, new: int) -> None:
        if old == self.checkpoint:
            self.set_checkpoint(new)
        else:
            send_signal(new, signal.SIGKILL)

    def on_done(self, exit_code: int, value: dict[str, Any], reply_fifos: list[str]) -> None:
        self.drop_checkpoint()
        self.awaits_checkpoint = True
        self.outcome = {**value, "state": "kept", "exit_code": exit_code}
        self.reply_fifos.update(reply_fifos)

"""How the monitor of a session and its interpreters reach each other.

They use named FIFOs, so no descriptor is ever passed, and one that a program has closed can be
opened again. Each interpreter has a FIFO for its commands, and all of them share one for reports.
"""

from __future__ import annotations

import marshal
import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOME = os.path.dirname(os.path.abspath(__file__))
REPORTS = HOME + "/.session.reports"
# A write of up to 4,096 bytes is never mixed with another, so a report travels in such pieces.
# Each starts with its writer's pid, its size, and whether it is the last.
_HEADER = 7
_PIECE = 4096 - _HEADER


def path_of(number: int, part: str) -> str:
    return f"{HOME}/.session.{number}.{part}"


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass


def make_fifo(path: str) -> int:
    """The monitor's end. It is open both ways, so that it never meets an end of file."""
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def read_waiting(fd: int) -> bytes:
    """What a non-blocking FIFO holds now. It returns even if a writer never pauses."""
    data = b""
    try:
        while len(data) < 1 << 20:
            piece = os.read(fd, 65536)
            data += piece
            if len(piece) < 65536:
                break
    except BlockingIOError:
        pass
    return data


class HeldFifo:
    """An interpreter's end. It stays open, for a program that uses up all descriptors, and is
    checked before use, for one that has closed it and opened a file under its number."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.fd = -1
        self.identity: object = None

    def is_open(self) -> bool:
        try:
            return os.fstat(self.fd)[1:3] == self.identity
        except OSError:
            return False

    def fileno(self) -> int:
        if not self.is_open():
            low = []
            self.fd = os.open(self.path, os.O_RDWR)
            while self.fd <= 2:
                low.append(self.fd)
                self.fd = os.dup(self.fd)
            for fd in low:
                os.close(fd)
            self.identity = os.fstat(self.fd)[1:3]
        return self.fd

    def close(self) -> None:
        if self.is_open():
            os.close(self.fd)
        self.fd = -1


def pack_command(command: dict[str, Any]) -> bytes:
    body = marshal.dumps(command)
    return len(body).to_bytes(8, "big") + body


class Commands(HeldFifo):
    def __init__(self, number: int) -> None:
        super().__init__(path_of(number, "commands"))
        self.unread = bytearray()

    def wait(self, seconds: float) -> None:
        poller = select.poll()
        poller.register(self.fileno(), select.POLLIN)
        poller.poll(seconds * 1000)

    def receive(self) -> dict[str, Any]:
        unread = self.unread
        while True:
            end = 8 + int.from_bytes(unread[:8], "big")
            if len(unread) >= end:
                command: dict[str, Any] = marshal.loads(unread[8:end])
                del unread[:end]
                return command
            unread += os.read(self.fileno(), 65536)


reports = HeldFifo(REPORTS)


def report(number: int, kind: str, *details: Any) -> None:
    """Tells the monitor something about the interpreter `number`."""
    body = marshal.dumps((number, kind, details))
    fd, writer = reports.fileno(), os.getpid().to_bytes(4, "big")
    for start in range(0, len(body), _PIECE):
        piece = body[start : start + _PIECE]
        last = b"\1" if start + _PIECE >= len(body) else b"\0"
        os.write(fd, writer + len(piece).to_bytes(2, "big") + last + piece)


class ReportReader:
    def __init__(self) -> None:
        self.fd = make_fifo(REPORTS)
        self.unread = b""
        self.partial: dict[int, list[bytes]] = {}

    def read(self) -> list[tuple[int, str, tuple[Any, ...]]]:
        whole: list[tuple[int, str, tuple[Any, ...]]] = []
        data, at = self.unread + read_waiting(self.fd), 0
        while True:
            end = at + _HEADER + int.from_bytes(data[at + 4 : at + 6], "big")
            if end > len(data):
                self.unread = data[at:]
                return whole
            writer = int.from_bytes(data[at : at + 4], "big")
            self.partial.setdefault(writer, []).append(data[at + _HEADER : end])
            if data[at + 6]:
                whole.append(marshal.loads(b"".join(self.partial.pop(writer))))
            at = end

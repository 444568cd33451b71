"""Turns what an interpreter prints into `output` events, keeping its start and its end."""

from __future__ import annotations

from host_tools_fifos import make_fifo, path_of, read_waiting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_EVENT_BYTES = 1 << 18
# Longer text goes as bytes, which JSON's escapes cannot make six times as long.
_TEXT_BYTES = 1 << 14


class Stream:
    def __init__(self, number: int, name: str) -> None:
        self.name = name
        self.fd = make_fifo(path_of(number, name))
        self.token = ""
        self.unseen = 0
        self.head, self.tail = bytearray(), bytearray()
        self.size = self.sent = self.head_limit = self.tail_limit = self.stop = 0
        self.passed_stop = False

    def begin(self, command: dict[str, Any]) -> int:
        """Returns how many bytes were printed since the last execution."""
        self.read()
        unseen, self.unseen = self.unseen, 0
        self.token = command["token"]
        self.head_limit = command["output_kept"] // 2
        self.tail_limit = command["output_kept"] - self.head_limit
        self.stop = command["output_stop"]
        self.size = self.sent = 0
        return unseen

    def read(self) -> None:
        data = read_waiting(self.fd)
        if not self.token:
            self.unseen += len(data)
            return
        room = max(self.head_limit - self.size, 0)
        self.head += data[:room]
        self.tail += data[room:]
        del self.tail[: max(len(self.tail) - self.tail_limit, 0)]
        self.passed_stop |= self.size <= self.stop < self.size + len(data)
        self.size += len(data)

    def news(self) -> list[dict[str, Any]]:
        events = self.events(self.sent, self.head)
        self.sent += len(self.head)
        self.head.clear()
        if self.passed_stop and not events:
            events = [self.event(self.sent, b"")]
        self.passed_stop = False
        return events

    def end(self) -> list[dict[str, Any]]:
        self.read()
        events = self.news() + self.events(self.size - len(self.tail), self.tail)
        if self.size and not events:
            events = [self.event(self.sent, b"")]
        self.tail.clear()
        self.token = ""
        return events

    def events(self, offset: int, data: bytearray) -> list[dict[str, Any]]:
        return [
            self.event(offset + start, bytes(data[start : start + _EVENT_BYTES]))
            for start in range(0, len(data), _EVENT_BYTES)
        ]

    def event(self, offset: int, data: bytes) -> dict[str, Any]:
        try:
            content: str | bytes = data.decode() if len(data) <= _TEXT_BYTES else data
        except UnicodeDecodeError:
            content = data
        return {
            "event": "output",
            "token": self.token,
            "stream": self.name,
            "offset": offset,
            "data": content,
            "size": self.size,
        }

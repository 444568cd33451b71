"""The monitor's control requests, which carry events to the host and commands back."""

from __future__ import annotations

import os
import select
from time import monotonic

from host_tools_calls import Call, HostToolError
from host_tools_fifos import HOME, remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NEVER = float("inf")
_MAX_OUTPUT_BYTES = 1 << 20
_CLAIMS_KEPT = 256
_RESERVE = HOME + "/.session.reserve"
_RESERVE_BYTES = 1 << 16
# What still passes through a FIFO when there is no room for a request's file.
_CRAMPED_CHARACTERS = 200


def _shrink(event: dict[str, Any]) -> dict[str, Any]:
    if event["event"] == "output":
        return {**event, "data": event["data"][:_CRAMPED_CHARACTERS]}
    small = {key: event[key] for key in event if key not in ("value", "attachment")}
    if len(small.get("text", "")) > _CRAMPED_CHARACTERS:
        small["text"] = small["text"][:_CRAMPED_CHARACTERS] + "..."
    return small


class Link:
    def __init__(self, poller: select.epoll) -> None:
        self.poller = poller
        self.events: list[dict[str, Any]] = []
        self.unanswered: list[Call] = []
        self.responses: dict[Call, dict[str, Any]] = {}
        self.check_at: dict[Call, float] = {}
        self.watched: set[int] = set()
        self.seq = 0
        self.quiet_until = 0.0
        self.retry_at = 0.0
        self.is_stream = False
        self.latest_number = 1
        self.oldest_claim = 1
        self.cut_tokens: set[str] = set()
        self.has_reserve = False
        self.adjust_reserve()

    def adjust_reserve(self) -> None:
        """Sets room aside, and gives it up on a full disk, so that messages still pass."""
        try:
            disk = os.statvfs(HOME)
            room = disk.f_bavail * disk.f_frsize if disk.f_blocks else NEVER
            if self.has_reserve and room < _RESERVE_BYTES:
                self.give_up_reserve()
            elif not self.has_reserve and room > 4 * _RESERVE_BYTES:
                with open(_RESERVE, "wb") as file:
                    file.write(bytes(_RESERVE_BYTES))
                self.has_reserve = True
        except OSError:
            pass

    def give_up_reserve(self) -> None:
        remove(_RESERVE)
        self.has_reserve = False

    def lowest_number(self) -> int:
        return int(self.unanswered[0].number) if self.unanswered else self.latest_number

    def remove_claims(self, lowest_in_use: int) -> None:
        while self.oldest_claim < lowest_in_use - _CLAIMS_KEPT:
            remove(f"{HOME}/host_tool_calls/{self.oldest_claim:04d}.claim")
            self.oldest_claim += 1

    def next_deadline(self) -> float:
        if not self.unanswered:
            return self.retry_at if self.events else max(self.quiet_until, self.retry_at)
        can_send = self.events and len(self.unanswered) < 2
        return min(self.retry_at if can_send else NEVER, *self.check_at.values())

    def send(self) -> None:
        now = monotonic()
        while len(self.unanswered) < 2 and now >= self.retry_at:
            if not self.events and (self.unanswered or now < self.quiet_until):
                return
            count = self.count_that_fit()
            if self.request(self.events[:count]):
                del self.events[:count]
            elif self.has_reserve:
                self.give_up_reserve()
            elif not self.events or not self.send_cramped():
                self.retry_at = now + 0.1

    def count_that_fit(self) -> int:
        size = 0
        for index, event in enumerate(self.events):
            # JSON may spell a character in six bytes. A large value thus travels alone.
            size += 300 + sum(
                len(part) * (6 if isinstance(part, str) else 1)
                for part in event.values()
                if isinstance(part, (str, bytes))
            )
            if index and size > _MAX_OUTPUT_BYTES:
                return index
        return len(self.events)

    def send_cramped(self) -> bool:
        event = self.events[0]
        if not self.request([event]):
            small = _shrink(event)
            if small.get("data") != event.get("data"):
                self.cut_tokens.add(event["token"])
            if not self.request([small]) and event["event"] != "output":
                return False
        del self.events[0]
        return True

    def request(self, events: list[dict[str, Any]]) -> bool:
        for event in events if self.cut_tokens else ():
            if event["event"] == "done" and event["token"] in self.cut_tokens:
                self.cut_tokens.remove(event["token"])
                event["output_lost"] = True
        call = Call("session", {"seq": self.seq + 1, "events": events}, control=True)
        try:
            call.send()
        except HostToolError:
            call.close()
            if not os.path.isdir(HOME + "/host_tool_calls"):
                raise SystemExit("the session's own files were removed") from None
            return False
        self.seq += 1
        self.latest_number = int(call.number)
        self.is_stream = call.process.channel == "stream"
        self.unanswered.append(call)
        self.check_at[call] = monotonic() + call.patience
        if call.fifo and call.fifo.fd not in self.watched:
            # By edge, since a repeated response may lie in a FIFO that no request is using.
            self.poller.register(call.fifo.fd, select.EPOLLIN | select.EPOLLET)
            self.watched.add(call.fifo.fd)
        return True

    def receive(self, ready: set[int]) -> list[dict[str, Any]]:
        """The commands that have arrived, in order."""
        now = monotonic()
        for call, check_at in list(self.check_at.items()):
            woken = call.fifo is not None and call.fifo.fd in ready
            if woken or now >= check_at:
                response = call.check(woken)
                self.check_at[call] = now + call.patience if response is None else NEVER
                if response is not None:
                    self.responses[call] = response
        commands: list[dict[str, Any]] = []
        while self.unanswered and self.unanswered[0] in self.responses:
            call = self.unanswered.pop(0)
            response = self.responses.pop(call)
            del self.check_at[call]
            call.close()
            if "refusal" in response:
                # A command or an event is lost, so the two sides no longer agree.
                raise SystemExit(f"the session cannot go on: {response['refusal']}")
            commands += response["value"]["commands"]
        if commands:
            # A command that ends soon brings the next request with it.
            self.quiet_until = now + (0.003 if self.is_stream else 0.1)
        return commands

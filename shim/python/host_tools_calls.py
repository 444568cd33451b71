"""Sends one call's request to the host, and waits for its response."""

from __future__ import annotations

import os

from host_tools_json import decode, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HOME = os.path.dirname(os.path.abspath(__file__))
_CALLS = _HOME + "/host_tool_calls/"
# The relay reads a byte per system call, so only this much is sent through a FIFO.
_MAX_INLINE = 2048
_MAX_REPLY_FIFOS = 256
_CHECK_SECONDS = 1.0


class HostToolError(Exception):
    """A refused call. `code` is unknown_tool, invalid_arguments, limit, denied, failed, timeout
    or unavailable. `data` is what an MCP server sent with its error, or None."""

    __module__ = "host_tools"
    data: Any = None

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass


class _Fifo:
    """A FIFO that the shim keeps open. The program may close any descriptor, and then open a file
    of its own under the same number, so call `renew` before using `fd`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.open()

    def open(self) -> None:
        self.fd = os.open(self.path, os.O_RDWR | os.O_NONBLOCK)
        self.identity = os.fstat(self.fd)[1:3]

    def renew(self) -> None:
        try:
            if os.fstat(self.fd)[1:3] == self.identity:
                return
        except OSError:
            pass
        self.open()


class _ReplyFifo(_Fifo):
    """A FIFO on which one caller at a time gets its response, or word that it is in a file."""

    def __init__(self) -> None:
        self.name = os.urandom(6).hex()
        path = f"{_HOME}/.reply.{self.name}"
        os.mkfifo(path)
        super().__init__(path)

    def open(self) -> None:
        import select

        super().open()
        self.poller = select.poll()
        self.poller.register(self.fd, select.POLLIN)
        self.unread = b""

    def receive(self, number: str) -> bytes:
        """The answer to this call if it has arrived; others are stale repeats."""
        try:
            *replies, self.unread = (self.unread + os.read(self.fd, 65536)).split(b"\n")
        except OSError:
            return b""
        start = number.encode() + b" "
        for reply in replies:
            if reply.startswith(start):
                return reply[len(start) :]
        return b""


class _Process:
    """What one process keeps between calls. A forked child starts afresh."""

    def __init__(self) -> None:
        import atexit

        self.pid = os.getpid()
        self.next_number = 1
        self.spare_claims: list[str] = []
        self.fifos: list[_ReplyFifo] = []
        self.idle_fifos: list[_ReplyFifo] = []
        self.requests: _Fifo | None = None
        self.channel = "poll"
        self.session_file = os.environ.get("HOSTCALL_SESSION")
        try:
            with open(_HOME + "/.go") as go_ahead:
                channel = go_ahead.read().split()[1]
            if channel != "poll":
                self.requests = _Fifo(_HOME + "/.requests")
                self.channel = channel
        except (OSError, IndexError):
            pass
        atexit.register(self.remove_fifos)

    def remove_fifos(self) -> None:
        for fifo in self.fifos if self.pid == os.getpid() else ():
            _remove(fifo.path)

    def take_fifo(self) -> _ReplyFifo | None:
        try:
            fifo = self.idle_fifos.pop()
            fifo.renew()
            return fifo
        except (IndexError, OSError):
            if not self.requests or len(self.fifos) >= _MAX_REPLY_FIFOS:
                return None
        try:
            fifo = _ReplyFifo()
        except OSError:
            return None
        self.fifos.append(fifo)
        return fifo

    def notify(self, text: bytes) -> bool:
        if not self.requests:
            return False
        try:
            self.requests.renew()
            return os.write(self.requests.fd, text) == len(text)
        except OSError:
            return False

    def join_execution(self) -> str:
        """The token of the session's running execution, or "" if none runs."""
        try:
            with open(self.session_file or "", "rb", 0) as file:
                token, lowest = file.read(256).split()
            # Lower claims may have been removed, but the host remembers their numbers.
            self.next_number = max(self.next_number, int(lowest))
            return token.decode()
        except (OSError, ValueError):
            return ""

    def claim_ahead(self) -> None:
        """Makes the next call's claim while the host is busy with this one. The other channels
        would watch a claim that is never used, and a session may remove it."""
        if self.channel == "stream" and not self.session_file and not self.spare_claims:
            try:
                self.spare_claims.append(self.claim_new())
            except OSError:
                pass

    def claim(self) -> str:
        try:
            return self.spare_claims.pop()
        except IndexError:
            pass
        return self.claim_new()

    def claim_new(self) -> str:
        number = self.next_number
        while True:
            try:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                os.close(os.open(f"{_CALLS}{number:04d}.claim", flags, 0o600))
            except FileExistsError:
                # Claims are dense, so doubling strides find their end without a scan.
                stride = 1
                while os.path.lexists(f"{_CALLS}{number + stride:04d}.claim"):
                    stride *= 2
                number += stride // 2 + 1
            else:
                self.next_number = number + 1
                return f"{number:04d}"


_process: _Process | None = None


def _forget_process() -> None:
    global _process
    _process = None


os.register_at_fork(after_in_child=_forget_process)


class Call:
    """One call. `check` never blocks, so that threads and event loops share it."""

    def __init__(self, name: str, arguments: dict[str, Any], control: bool = False) -> None:
        global _process
        self.process = _process = _process or _Process()
        self.attachment: list[bytes] = []
        request = {"name": name, "arguments": arguments, "accept_bytes": True}
        token = self.process.session_file and self.process.join_execution()
        if control:
            request["control"] = True
        elif token:
            request["execution"] = token
        elif self.process.session_file:
            raise HostToolError("no tool runs between a session's executions", "unavailable")
        try:
            self.body = encode(request)
        except (TypeError, ValueError, RecursionError):
            from host_tools_bytes import encode_with_bytes

            self.body, self.attachment = encode_with_bytes(request)
        self.number = ""
        self.fifo: _ReplyFifo | None = None
        self.on_disk = False
        self.patience = _CHECK_SECONDS

    def send(self) -> None:
        process = self.process
        try:
            self.number = process.claim()
        except OSError as fault:
            raise HostToolError(f"cannot claim a call number: {fault}", "unavailable") from None
        self.body = f'{{"id":"{self.number}",{self.body[1:]}'
        self.fifo = fifo = process.take_fifo()
        if fifo is None:
            self.patience = 0.0005
        elif process.channel == "stream" and len(self.body) < _MAX_INLINE and not self.attachment:
            body = self.body if self.body.isascii() else _escape(self.body)
            notification = f"call {self.number} {fifo.name} {len(body)} {body}\n"
            if (
                body
                and len(notification) < 2 * _MAX_INLINE
                and process.notify(notification.encode())
            ):
                return
        self.publish()

    def publish(self) -> None:
        stem = _CALLS + self.number
        self.on_disk = True
        try:
            if self.attachment:
                with open(stem + ".request.msgpack", "wb") as file:
                    file.writelines(self.attachment)
            with open(stem + ".part", "wb") as file:
                # A lone surrogate is passed on for the host to refuse, with its path.
                file.write(self.body.encode("utf-8", "surrogatepass"))
            if self.fifo:
                os.symlink(self.fifo.path, stem + ".wake")
            os.replace(stem + ".part", stem + ".request.json")
        except OSError as fault:
            raise HostToolError(f"cannot write the request: {fault}", "limit") from None
        self.process.notify(b"file %s\n" % self.number.encode())

    def check(self, woken: bool) -> dict[str, Any] | None:
        """The response, if it is whole by now."""
        reply = self.fifo.receive(self.number) if self.fifo and woken else b""
        try:
            response: dict[str, Any] = decode(reply.decode()) if reply else self.read()
        except (OSError, ValueError, KeyError):
            if not woken and not self.on_disk:
                self.publish_again()
            if self.fifo is None:
                self.patience = min(self.patience * 1.3, 0.05)
            return None
        return response

    def publish_again(self) -> None:
        """The notification may have been lost. The host knows a call that it has already seen."""
        try:
            self.publish()
        except HostToolError:
            pass

    def read(self) -> dict[str, Any]:
        stem = _CALLS + self.number
        with open(stem + ".response.json", "rb") as file:
            response: dict[str, Any] = decode(file.read().decode())
        if response.get("bytes"):
            from host_tools_bytes import restore_bytes

            with open(stem + ".response.msgpack", "rb") as file:
                restore_bytes(response, file.read)
        self.on_disk = True
        return response

    def close(self) -> None:
        if self.fifo:
            self.process.idle_fifos.append(self.fifo)
        if self.on_disk:
            for name in "request.json", "request.msgpack", "response.json", "response.msgpack":
                _remove(f"{_CALLS}{self.number}.{name}")
            _remove(f"{_CALLS}{self.number}.wake")
            _remove(f"{_CALLS}{self.number}.part")


def _escape(body: str) -> str:
    """JSON text in ASCII, which every shell can read; empty if escaping would pair surrogates."""
    if any("\ud800" <= character <= "\udfff" for character in body):
        return ""
    units = (c if c < "\x7f" else "\\u" + c.encode("utf-16-be").hex(" ", 2) for c in body)
    return "".join(unit if len(unit) == 1 else unit.replace(" ", "\\u") for unit in units)


def value_of(response: dict[str, Any]) -> Any:
    if "refusal" in response:
        message, code = response["refusal"], response.get("code", "failed")
        if code == "invalid_arguments" and "(NaN or Infinity)" in message:
            message += "; send None, as from a DataFrame: df.astype(object).where(df.notna(), None)"
        error = HostToolError(message, code)
        if "data" in response:
            error.data = response["data"]
        raise error
    if "content" in response:
        from host_tools_content import with_content

        return with_content(response["value"], response["content"])
    return response["value"]


def call_and_wait(name: str, arguments: dict[str, Any], control: bool = False) -> Any:
    pending = Call(name, arguments, control)
    try:
        pending.send()
        if not control:
            pending.process.claim_ahead()
        while True:
            if pending.fifo:
                woken = bool(pending.fifo.poller.poll(pending.patience * 1000))
            else:
                import time

                time.sleep(pending.patience)
                woken = False
            response = pending.check(woken)
            if response is not None:
                return value_of(response)
    finally:
        pending.close()

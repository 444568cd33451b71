"""Call the host's tools: host_tools.NAME(...), call(name, ...), or await host_tools.aio.NAME(...).

A refusal raises HostToolError. Safe under threads, fork, subprocesses and asyncio.
"""

from __future__ import annotations

import os as _os
import sys as _sys

# Every run compiles and imports this file, so other modules are imported when first needed.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator

_TOOLS = r"{}"
_HOME = _os.path.dirname(_os.path.abspath(__file__))
_CALLS = _HOME + "/host_tool_calls/"
# The relay reads a byte per system call, so only this much rides a FIFO.
_MAX_RING = 2048
_MAX_LINES = 256
_CHECK_SECONDS = 1.0


class HostToolError(Exception):
    """A refused call. `code` is unknown_tool, invalid_arguments, limit, denied, failed, timeout
    or unavailable."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


class _NoSuchTool(HostToolError, AttributeError):
    def __reduce__(self) -> tuple[Any, ...]:
        return HostToolError, (str(self), self.code)


def _walk(value: Any, path: list[Any], above: set[int]) -> Iterator[tuple[list[Any], Any]]:
    """Yields the bytes in a value with their paths, and refuses what cannot cross."""
    import json

    def refusal(why: str) -> HostToolError:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        error = HostToolError(f"${steps[:200]}: {why}", "invalid_arguments")
        error.__suppress_context__ = True
        return error

    if isinstance(value, (bytes, bytearray, memoryview)):
        yield path[:], bytes(value)
    elif isinstance(value, (dict, list, tuple)):
        if id(value) in above:
            raise refusal("the value contains itself")
        above.add(id(value))
        is_dict = isinstance(value, dict)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key is not None and not isinstance(key, (str, int, float)):
                raise refusal(f"a key must be a string, not {type(key).__name__}")
            path.append(json.dumps(key) if is_dict and not isinstance(key, str) else key)
            yield from _walk(item, path, above)
            path.pop()
        above.remove(id(value))
    elif isinstance(value, int) and value.bit_length() > 14000 and abs(value) >= 10**4300:
        raise refusal("an integer may have at most 4300 digits")
    elif value is not None and not isinstance(value, (str, int, float)):
        raise refusal(f"a {type(value).__name__} cannot cross; convert it to JSON types or bytes")


def _pack(value: Any, out: list[bytes]) -> list[bytes]:
    if isinstance(value, int):
        out.append(b"\xce" + value.to_bytes(4, "big"))
    elif isinstance(value, str):
        text = value.encode("utf-8", "surrogatepass")
        out += b"\xdb" + len(text).to_bytes(4, "big"), text
    elif isinstance(value, bytes):
        out += b"\xc6" + len(value).to_bytes(4, "big"), value
    else:
        out.append(b"\xdd" + len(value).to_bytes(4, "big"))
        for item in value:
            _pack(item, out)
    return out


def _unpack(read: Callable[[int], bytes]) -> Any:
    """The part of MessagePack that attachments use: arrays, unsigned integers, str and bin."""
    tag = ord(read(1) or b"\xc1")
    if tag < 0x80:
        return tag
    if 0x90 <= tag < 0xC0:
        size = tag & (0x0F if tag < 0xA0 else 0x1F)
    else:
        width = {0xC4: 1, 0xC5: 2, 0xC6: 4, 0xCC: 1, 0xCD: 2, 0xCE: 4, 0xCF: 8}.get(tag)
        size = int.from_bytes(
            read(width or {0xD9: 1, 0xDA: 2, 0xDB: 4, 0xDC: 2, 0xDD: 4}[tag]), "big"
        )
    if 0xCC <= tag <= 0xCF:
        return size
    if tag < 0xA0 or tag >= 0xDC:
        return [_unpack(read) for _ in range(size)]
    data = read(size)
    if len(data) < size:
        raise ValueError("the attachment is not whole yet")
    return data if 0xC4 <= tag <= 0xC6 else data.decode()


def _remove(path: str) -> None:
    try:
        _os.unlink(path)
    except OSError:
        pass


class _Line:
    """A FIFO on which one caller at a time hears of its answer."""

    def __init__(self) -> None:
        import select

        self.name = _os.urandom(6).hex()
        self.path = f"{_HOME}/.line.{self.name}"
        _os.mkfifo(self.path)
        self.fd = _os.open(self.path, _os.O_RDWR | _os.O_NONBLOCK)
        self.poller = select.poll()
        self.poller.register(self.fd, select.POLLIN)
        self.unread = b""

    def hear(self, number: str) -> bytes:
        """The answer to this call if it came down the line; others are stale repeats."""
        try:
            *rings, self.unread = (self.unread + _os.read(self.fd, 65536)).split(b"\n")
        except OSError:
            return b""
        start = number.encode() + b" "
        for ring in rings:
            if ring.startswith(start):
                return ring[len(start) :]
        return b""


class _Process:
    """What one process keeps between calls. A forked child starts afresh."""

    def __init__(self) -> None:
        import atexit
        import json

        self.encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        self.decode = json.JSONDecoder().decode
        self.pid = _os.getpid()
        self.next_number = 1
        self.lines: list[_Line] = []
        self.idle_lines: list[_Line] = []
        self.bell = -1
        self.channel = "poll"
        try:
            with open(_HOME + "/.go") as go_ahead:
                channel = go_ahead.read().split()[1]
            if channel != "poll":
                self.bell = _os.open(_HOME + "/.bell", _os.O_RDWR | _os.O_NONBLOCK)
                self.channel = channel
        except (OSError, IndexError):
            pass
        atexit.register(self.remove_lines)

    def remove_lines(self) -> None:
        for line in self.lines if self.pid == _os.getpid() else ():
            _remove(line.path)

    def take_line(self) -> _Line | None:
        try:
            return self.idle_lines.pop()
        except IndexError:
            if self.bell < 0 or len(self.lines) >= _MAX_LINES:
                return None
        try:
            line = _Line()
        except OSError:
            return None
        self.lines.append(line)
        return line

    def ring(self, text: bytes) -> bool:
        try:
            return _os.write(self.bell, text) == len(text)
        except OSError:
            return False

    def claim(self) -> str:
        number = self.next_number
        while True:
            try:
                flags = _os.O_WRONLY | _os.O_CREAT | _os.O_EXCL
                _os.close(_os.open(f"{_CALLS}{number:04d}.claim", flags, 0o600))
            except FileExistsError:
                # Claims are dense, so doubling strides find their end without a scan.
                stride = 1
                while _os.path.lexists(f"{_CALLS}{number + stride:04d}.claim"):
                    stride *= 2
                number += stride // 2 + 1
            else:
                self.next_number = number + 1
                return f"{number:04d}"


_process: _Process | None = None


def _forget_process() -> None:
    global _process
    _process = None


_os.register_at_fork(after_in_child=_forget_process)


class _Call:
    """One call. `check` never blocks, so that threads and event loops share it."""

    def __init__(self, name: str, arguments: dict[str, Any]) -> None:
        global _process
        self.process = process = _process = _process or _Process()
        self.attachment: list[bytes] = []
        request = {"name": name, "arguments": arguments, "accept_bytes": True}
        try:
            self.body = process.encode(request)
        except (TypeError, ValueError, RecursionError):
            self.body = self.encode_with_bytes(request)
        self.number = ""
        self.line: _Line | None = None
        self.on_disk = False
        self.patience = _CHECK_SECONDS

    def encode_with_bytes(self, request: dict[str, Any]) -> str:
        import json

        try:
            self.attachment = _pack(list(_walk(request["arguments"], [], set())), [])
            return json.dumps(
                {**request, "bytes": True}, ensure_ascii=False, default=lambda _: None
            )
        except (TypeError, ValueError, RecursionError) as fault:
            why = "the value is nested too deeply" if isinstance(fault, RecursionError) else fault
            raise HostToolError(f"$: {why}", "invalid_arguments") from None

    def send(self) -> None:
        process = self.process
        try:
            self.number = process.claim()
        except OSError as fault:
            raise HostToolError(f"cannot claim a call number: {fault}", "unavailable") from None
        self.body = f'{{"id":"{self.number}",{self.body[1:]}'
        self.line = line = process.take_line()
        if line is None:
            self.patience = 0.0005
        elif process.channel == "stream" and len(self.body) < _MAX_RING and not self.attachment:
            body = self.body if self.body.isascii() else _escape(self.body)
            ring = f"call {self.number} {line.name} {len(body)} {body}\n"
            if body and len(ring) < 2 * _MAX_RING and process.ring(ring.encode()):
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
            if self.line:
                _os.symlink(self.line.path, stem + ".wake")
            _os.replace(stem + ".part", stem + ".request.json")
        except OSError as fault:
            raise HostToolError(f"cannot write the request: {fault}", "limit") from None
        self.process.ring(b"file %s\n" % self.number.encode())

    def check(self, woken: bool) -> dict[str, Any] | None:
        """The response, if it is whole by now."""
        heard = self.line.hear(self.number) if self.line and woken else b""
        try:
            response: dict[str, Any] = self.process.decode(heard.decode()) if heard else self.read()
        except (OSError, ValueError, KeyError):
            if not woken and not self.on_disk:
                self.publish_again()
            if self.line is None:
                self.patience = min(self.patience * 1.3, 0.05)
            return None
        return response

    def publish_again(self) -> None:
        """The ring may have been lost. The host knows a call that it has already seen."""
        try:
            self.publish()
        except HostToolError:
            pass

    def read(self) -> dict[str, Any]:
        stem = _CALLS + self.number
        with open(stem + ".response.json", "rb") as file:
            response: dict[str, Any] = self.process.decode(file.read().decode())
        if response.get("bytes"):
            with open(stem + ".response.msgpack", "rb") as file:
                for path, data in _unpack(file.read):
                    holder, last = response, "value"
                    for step in path:
                        holder, last = holder[last], step
                    holder[last] = data
        self.on_disk = True
        return response

    def close(self) -> None:
        if self.line:
            self.process.idle_lines.append(self.line)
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


def _value_of(response: dict[str, Any]) -> Any:
    if "refusal" in response:
        raise HostToolError(response["refusal"], response.get("code", "failed"))
    return response["value"]


def _call(name: str, arguments: dict[str, Any]) -> Any:
    pending = _Call(name, arguments)
    try:
        pending.send()
        while True:
            if pending.line:
                woken = bool(pending.line.poller.poll(pending.patience * 1000))
            else:
                import time

                time.sleep(pending.patience)
                woken = False
            response = pending.check(woken)
            if response is not None:
                return _value_of(response)
    finally:
        pending.close()


async def _call_async(name: str, arguments: dict[str, Any]) -> Any:
    import asyncio

    loop = asyncio.get_running_loop()
    pending = _Call(name, arguments)

    def settle(waiter: asyncio.Future[bool], woken: bool) -> None:
        if not waiter.done():
            waiter.set_result(woken)

    try:
        pending.send()
        while True:
            waiter = loop.create_future()
            timer = loop.call_later(pending.patience, settle, waiter, False)
            if pending.line:
                loop.add_reader(pending.line.fd, settle, waiter, True)
            try:
                response = pending.check(await waiter)
            finally:
                timer.cancel()
                if pending.line:
                    loop.remove_reader(pending.line.fd)
            if response is not None:
                return _value_of(response)
    finally:
        pending.close()


def _function(request: Callable[..., tuple[str, dict[str, Any]]], awaited: bool) -> Any:
    """`request` turns a call's arguments into a tool's name and arguments."""

    # From Python 3.11 a bare raise keeps the emptied traceback, and adds no line of this file.
    def plain(*positional: Any, **named: Any) -> Any:
        try:
            return _call(*request(*positional, **named))
        except (HostToolError, TypeError) as error:
            error.__traceback__ = None
            raise

    async def coroutine(*positional: Any, **named: Any) -> Any:
        try:
            return await _call_async(*request(*positional, **named))
        except (HostToolError, TypeError) as error:
            error.__traceback__ = None
            raise

    return coroutine if awaited else plain


def call(name: str, /, **arguments: Any) -> Any:
    """Call any tool by its exact name."""
    return name, arguments


class _Text(str):
    def __repr__(self) -> str:
        return self[:]


class _Signature:
    """Stands as a wrapper's __wrapped__, so that inspect is imported only by those who ask."""

    def __init__(self, parameters: list[list[Any]], others: str, returns: str) -> None:
        self.parts = parameters, others, returns

    @property
    def __signature__(self) -> Any:
        from inspect import Parameter, Signature

        parameters, others, returns = self.parts
        listed = [
            Parameter(
                identifier,
                Parameter.KEYWORD_ONLY,
                default=Parameter.empty if required else _Text("..."),
                annotation=_Text(annotation),
            )
            for identifier, _, required, annotation in parameters
            if identifier.isidentifier()  # an old Python lacks the newest letters
        ]
        if others:
            listed.append(Parameter(others, Parameter.VAR_KEYWORD))
        return Signature(listed, return_annotation=_Text(returns))


def _wrapper(path: str, entry: str, awaited: bool) -> Any:
    import json

    name, _, details = entry.partition("\n")
    parameters, others, returns, documentation = json.loads(details)
    exact = {parameter[0]: parameter[1] for parameter in parameters}

    # The host judges the arguments, since its refusal says how to mend them.
    def request(*positional: Any, **named: Any) -> tuple[str, dict[str, Any]]:
        if positional:
            hint = ", ".join(f"{identifier}=..." for identifier in exact or ["name"])
            raise TypeError(f"pass arguments by keyword: {path}({hint})")
        arguments = {exact.get(key, key): value for key, value in named.items()}
        if len(arguments) < len(named):
            raise TypeError(f"{path}() got one argument under both of its spellings")
        return name, arguments

    wrapper = _named(_function(request, awaited), path, documentation or None)
    wrapper.__wrapped__ = _Signature(parameters, others, returns)
    return wrapper


def _named(function: Any, path: str, documentation: str | None) -> Any:
    function.__name__ = path.rpartition(".")[2]
    function.__qualname__ = path
    function.__doc__ = documentation
    return function


def _no_such_tool(path: str, attribute: str, names: list[str]) -> _NoSuchTool:
    import difflib

    near = difflib.get_close_matches(attribute, names, 1)
    hint = f"did you mean {path + near[0]!r}?" if near else "see dir(host_tools)"
    return _NoSuchTool(f"there is no tool {path + attribute!r}; {hint}", "unknown_tool")


def _namespace(path: str, table: Callable[[], dict[str, Any]], awaited: bool) -> Any:
    """A module that makes each wrapper on first use. `path` is empty or ends with a dot."""
    module = type(_os)(f"{__name__}.{path}"[:-1], __doc__)
    members = vars(module)

    def names() -> list[str]:
        return sorted({*table(), *(name for name in members if not name.startswith("__"))})

    def find(attribute: str) -> Any:
        if attribute == "__all__":
            return names()
        is_special = attribute.startswith("__") and not attribute.endswith("___")
        entry = None if is_special and attribute.endswith("__") else table().get(attribute)
        if isinstance(entry, str):
            return members.setdefault(attribute, _wrapper(path + attribute, entry, awaited))
        if entry is not None:
            server = _namespace(f"{path}{attribute}.", entry.copy, awaited)
            return members.setdefault(attribute, server)
        try:
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            raise _no_such_tool(path, attribute, names())
        except AttributeError as error:
            error.__traceback__ = None
            raise

    members.update(__getattr__=find, __dir__=names)
    return module


_table: dict[str, Any] = {}


def _tools() -> dict[str, Any]:
    if not _table:
        import json

        _table.update(json.loads(_TOOLS))
    return _table


def _top_level(path: str, awaited: bool) -> Any:
    module = _namespace(path, _tools, awaited)
    module.call = _named(_function(call, awaited), path + "call", call.__doc__)
    module.call.__wrapped__ = call
    return module


def _hide_own_lines(kind: Any, error: BaseException, trace: Any) -> None:
    """Before Python 3.11 only an uncaught exception can be rid of this file's lines."""
    step = trace
    while step and step.tb_next and isinstance(error, (HostToolError, TypeError)):
        if step.tb_next.tb_frame.f_globals is globals():
            step.tb_next = None
        step = step.tb_next
    _sys.__excepthook__(kind, error, trace)


if _sys.hexversion < 0x030B0000 and _sys.excepthook is _sys.__excepthook__:
    _sys.excepthook = _hide_own_lines

# Programs get a module of its own, so that no tool's name hides or is hidden by one used here.
_public = _top_level("", awaited=False)
vars(_public).update(
    HostToolError=HostToolError,
    aio=_top_level("aio.", awaited=True),
    __file__=__file__,
    __spec__=__spec__,
)
_sys.modules[__name__] = _public

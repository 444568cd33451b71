"""A Python object as the backend of a sandbox."""

import asyncio
import builtins
import contextvars
import dataclasses
import functools
import inspect
import os
import posixpath
import subprocess
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from . import errors
from ._callbacks import Bound, Loop, call_user, log, spare_loop
from ._operations import Operation
from ._terms import FileType, count, position, raw, text

SIGNAL_BASE = 128
# A provider may round the timeout that it was given down.
TIMEOUT_SLACK_SECONDS = 0.05
# More would overflow a count of milliseconds in 32 bits.
LONGEST_SECONDS = 2_000_000

_TIMEOUTS = (TimeoutError, asyncio.TimeoutError, subprocess.TimeoutExpired)
_OPTIONAL = {
    "stat": ("path",),
    "read": ("path", "offset", "size"),
    "write": ("path", "content"),
    "list": ("path",),
    "remove": ("path", "recursive"),
    "dispose": (),
}
_WOULD_BLOCK = (
    "this would block the event loop that the async backend needs; await the twin whose name "
    "begins with a, such as arun"
)


class Backend(Protocol):
    """An object whose `exec(script)` runs `sh -c SCRIPT`. See the manual for what it may add."""

    @property
    def exec(self) -> Callable[..., Any]: ...


@dataclasses.dataclass(frozen=True)
class FileInfo:
    """What is at a path. `size` is that of a regular file, if the backend can tell."""

    type: FileType
    size: int | None = None


class Home:
    """The loop and the context in which a backend was given to us, and in which it is called."""

    def __init__(self, loop: Loop | None) -> None:
        self._loop = loop
        self._process = os.getpid()
        self._context = contextvars.copy_context()
        self._is_async = False
        self._blocker: Operation | None = None

    def loop(self) -> Loop:
        # Only now is it known that a plain method returns something to await.
        self._is_async = True
        if self._blocker and self._blocker.is_under_way():
            raise errors.InvalidError(_WOULD_BLOCK)
        return self._current_loop()

    def _current_loop(self) -> Loop:
        # No thread of a fork runs its parent's loop.
        return self._loop if self._loop and self._process == os.getpid() else spare_loop()

    def check(self, operation: Operation) -> None:
        if operation.awaited or not operation.loop:
            return
        if operation.loop is self._current_loop():
            if self._is_async:
                raise errors.InvalidError(_WOULD_BLOCK)
            self._blocker = operation

    def methods(self, owner: object, shapes: Mapping[str, tuple[str, ...]]) -> dict[str, "Method"]:
        """Those that `owner` has. `shapes` gives the arguments that each must take."""
        if isinstance(owner, type):
            raise TypeError(f"give an instance of {owner.__name__}, and not the class")
        found = {}
        for name, arguments in shapes.items():
            function = getattr(owner, name, None)
            if callable(function):
                self._is_async |= inspect.iscoroutinefunction(function)
                found[name] = Method(function, self)
                found[name].check(f"{type(owner).__name__}.{name}", arguments)
        return found


def _parameters(function: Any) -> frozenset[str]:
    try:
        return frozenset(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # absent, or written in C
        return frozenset()


class Method:
    """A method of a backend. It gets `timeout` if it has such a parameter."""

    def __init__(self, function: Callable[..., Any], home: Home) -> None:
        self.function = function
        self.home = home
        self.parameters = _parameters(function)

    def check(self, name: str, arguments: tuple[str, ...]) -> None:
        """A wrong signature would otherwise look like a failure that is worth retrying."""
        keywords = {"recursive"} & {*arguments} | {"timeout", "stdin"} & self.parameters
        try:
            signature = inspect.signature(self.function, follow_wrapped=False)
            signature.bind(*({*arguments} - keywords), **dict.fromkeys(keywords))
        except ValueError:  # written in C
            pass
        except TypeError as error:
            raise TypeError(f"{name} must take ({', '.join(arguments)}): {error}") from None

    def __call__(self, bound: Bound, *args: object, **kwargs: object) -> Any:
        if "timeout" in self.parameters:
            kwargs["timeout"] = min(max(bound.remaining(), TIMEOUT_SLACK_SECONDS), LONGEST_SECONDS)
        call = functools.partial(self.function, *args, **kwargs)
        try:
            return call_user(call, bound, self.home._context, self.home.loop)
        except errors.Error:
            raise
        except _TIMEOUTS as error:
            if bound.remaining() <= TIMEOUT_SLACK_SECONDS:
                raise errors.TimeoutError("the deadline passed") from error
            raise errors.BackendTimeoutError("the provider reached a time limit") from error
        except NotImplementedError as error:
            raise errors.UnsupportedError(f"the backend cannot do that: {error!r}") from error


def _exit_code(result: object) -> object:
    return getattr(result, "exit_code", getattr(result, "returncode", None))


def _exec_fields(result: Any) -> tuple[int, bytes, bytes]:
    code: Any
    if hasattr(result, "stdout"):
        code = _exit_code(result)
        out, err = result.stdout, getattr(result, "stderr", None)
    elif isinstance(result, tuple) and len(result) in (2, 3):
        code, out, err = (*result, None)[:3]
    else:
        code = out = err = None
    if not isinstance(code, int):
        raise errors.InvalidError(
            "a backend's exec returns (exit_code, stdout, stderr), or an object with stdout and "
            f"exit_code or returncode, and not this {type(result).__name__}"
        )
    try:
        streams = raw(out or b"", "a backend's stdout"), raw(err or b"", "a backend's stderr")
    except TypeError as error:
        raise errors.InvalidError(str(error)) from None
    return code if code >= 0 else SIGNAL_BASE - code, *streams


def _info_fields(info: FileInfo) -> tuple[int, int]:
    return position("file type", info.type, FileType), -1 if info.size is None else info.size


class Adapter:
    """What the extension calls, for the methods that `traits` says are there."""

    def __init__(self, backend: object, home: Home, work_root: str | None) -> None:
        self.methods = home.methods(backend, {"exec": ("script",), **_OPTIONAL})
        if "exec" not in self.methods:
            raise TypeError(f"a sandbox is a name or has an exec method, unlike {backend!r}")
        self.takes_stdin = "stdin" in self.methods["exec"].parameters
        max_output = getattr(backend, "max_output", None)
        self.traits = (
            text("work_root", work_root or getattr(backend, "work_root", None) or "/tmp"),
            self.takes_stdin,
            getattr(backend, "binary", False),
            0 if max_output is None else count("max_output", max_output),
            tuple(name in self.methods for name in _OPTIONAL),
        )

    def exec(self, bound: Bound, script: str, stdin: bytes) -> tuple[int, bytes, bytes]:
        extras = {"stdin": stdin} if self.takes_stdin else {}
        try:
            result = self.methods["exec"](bound, script, **extras)
        except Exception as error:
            # Some providers raise their result when the exit code is not 0.
            if getattr(error, "stdout", None) is None or not isinstance(_exit_code(error), int):
                raise
            return _exec_fields(error)
        return _exec_fields(result)

    def stat(self, bound: Bound, path: str) -> tuple[int, int]:
        try:
            return _info_fields(self._on_file("stat", bound, path))
        except errors.NotFoundError:
            return _info_fields(FileInfo("absent"))

    def read(self, bound: Bound, path: str, offset: int, size: int) -> bytes:
        return raw(self._on_file("read", bound, path, offset, size))

    def write(self, bound: Bound, path: str, content: bytes) -> None:
        self._on_file("write", bound, path, content)

    def list(self, bound: Bound, path: str) -> builtins.list[tuple[bytes, int]]:
        entries = self._on_file("list", bound, path).items()
        return [(raw(name), position("file type", kind, FileType)) for name, kind in entries]

    def remove(self, bound: Bound, path: str, recursive: int) -> None:
        self._on_file("remove", bound, path, recursive=bool(recursive))

    def dispose(self, bound: Bound) -> None:
        try:
            self.methods["dispose"](bound)
        except Exception:
            log.warning("a backend's dispose failed", exc_info=True)

    def _on_file(self, name: str, bound: Bound, *args: object, **kwargs: object) -> Any:
        try:
            return self.methods[name](bound, *args, **kwargs)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise errors.NotFoundError(f"cannot {name} {args[0]!r}: it is absent") from error
        except (PermissionError, IsADirectoryError) as error:
            raise errors.GuestError(f"cannot {name} {args[0]!r}: {error!r}") from error


class MafBackend:
    """A sandbox of maf-sandbox, as a backend of ours."""

    _TYPES: dict[str, FileType] = {"file": "regular", "directory": "directory", "symlink": "link"}

    def __init__(self, sandbox: Any, work_root: str) -> None:
        self._sandbox = sandbox
        self.work_root = work_root

    async def exec(self, script: str, timeout: float) -> Any:
        return await self._sandbox.exec(
            ["sh", "-c", script], working_directory="/", timeout=timeout
        )

    async def stat(self, path: str) -> FileInfo:
        if path == "/":
            return FileInfo("directory")
        entry = await self._on_file(self._sandbox.stat_file, path)
        if entry is None:
            return FileInfo("absent")
        kind = self._TYPES.get(getattr(entry.kind, "value", entry.kind), "other")
        return FileInfo(kind, entry.size_bytes)

    async def read(self, path: str, offset: int, size: int) -> Any:
        # It reads only whole files, so the library gets other ranges by exec.
        if offset:
            raise NotImplementedError
        try:
            return await self._on_file(self._sandbox.read_file, path, max_bytes=size)
        except (FileNotFoundError, *_TIMEOUTS):
            raise
        except Exception as error:
            raise NotImplementedError from error

    async def write(self, path: str, content: bytes) -> None:
        await self._on_file(self._sandbox.write_file, path, content)

    async def _on_file(self, method: Any, path: str, *args: object, **kwargs: object) -> Any:
        inside = path.startswith(self.work_root.rstrip("/") + "/")
        directory = self.work_root if inside else posixpath.dirname(path)
        try:
            relative = posixpath.relpath(path, directory)
            return await method(relative, *args, working_directory=directory, **kwargs)
        except ValueError as error:
            raise errors.NotConfinedError(f"the backend refused {path!r}: {error!r}") from error


def adapt(backend: Any, home: Home, work_root: str | None) -> Adapter:
    parameters = _parameters(getattr(backend, "exec", None))
    if "working_directory" in parameters and hasattr(backend, "stat_file"):
        backend = MafBackend(backend, text("work_root", work_root or "/tmp"))
    return Adapter(backend, home, work_root)

"""An open sandbox and its primitives."""

import contextlib
import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, get_args

from . import _native
from ._backend import Backend, FileInfo, Home, adapt
from ._operations import Resource, awaitable, blocking, current, within
from ._terms import (
    Capability,
    Egress,
    FileType,
    Isolation,
    count,
    optional_text,
    pairs,
    position_or_unset,
    raw,
    several,
    text,
)
from .errors import EgressError, InvalidError, IsolationError

Suite = Literal[
    "files-in", "files-out", "files-delete", "host-tools", "egress", "hardening", "exec"
]
Settings = Mapping[str, str | int | list[str]]


@dataclasses.dataclass(frozen=True)
class ExecResult:
    exit_code: int
    stdout: bytes
    stderr: bytes


@dataclasses.dataclass(frozen=True)
class Probe:
    name: str
    outcome: Literal["passed", "weaker", "skipped", "failed"]
    detail: str


@dataclasses.dataclass(frozen=True)
class Report:
    """What a conformance suite found. It conforms if a probe passed and none failed."""

    suite: Suite
    conforms: bool
    probes: tuple[Probe, ...]


def pack_options(
    min_isolation: Isolation | None,
    egress: Egress | None,
    declare_isolation: Isolation | None,
    declare_egress: Egress | None,
    work_root: str | None,
    settings: Settings | None,
    allowed_hosts: Collection[str] = (),
) -> tuple[object, ...]:
    repeated = [
        (key, str(value))
        for key, values in pairs("settings", settings)
        for value in (values if isinstance(values, (list, tuple)) else [values])
    ]
    return (
        position_or_unset("isolation", min_isolation, Isolation),
        position_or_unset("egress mode", egress, Egress),
        position_or_unset("isolation", declare_isolation, Isolation),
        position_or_unset("egress mode", declare_egress, Egress),
        optional_text("work_root", work_root),
        repeated,
        several("allowed_hosts", allowed_hosts),
    )


@contextlib.contextmanager
def advising(advice: str) -> Iterator[None]:
    """Says which arguments would get past a refusal of a sandbox's claims."""
    try:
        yield
    except (IsolationError, EgressError) as refusal:
        raise type(refusal)(f"{refusal}; {advice}") from None


def _advice_on_opening(name: str) -> str:
    if name == "local":
        return (
            "to accept that, run in hostcall.open_sandbox("
            '"local", min_isolation="os_process", egress="unrestricted")'
        )
    return (
        "opt down with min_isolation and egress of hostcall.open_sandbox, or (for k8s, ssh, exec "
        "and attached sandboxes) state what hostcall cannot verify with its declare_isolation and "
        "declare_egress"
    )


class Sandbox(Resource):
    """A sandbox that stays warm until it is closed, and takes several runs at once. Get one from
    `hostcall.open_sandbox` or from a router. Paths are taken from its work root."""

    work_root: str
    isolation: Isolation
    egress: Egress
    capabilities: frozenset[Capability]

    def __init__(self, handle: object = "", home: Home | None = None) -> None:
        if type(handle).__name__ != "PyCapsule":
            raise TypeError("get a Sandbox from hostcall.open_sandbox, or from a router")
        self.work_root, self.isolation, self.egress, bits = _native.sandbox_claims(handle)
        self.capabilities = frozenset(
            name for bit, name in enumerate(get_args(Capability)) if bits >> bit & 1
        )
        self._home = home
        super().__init__(handle)

    def _check_caller(self) -> None:
        """Refuses a caller who would block the loop that an async backend needs."""
        if self._home:
            self._home.check(current())

    @contextlib.contextmanager
    def _operate(self) -> Iterator[object]:
        self._check_caller()
        with self._use() as handle:
            yield handle

    @contextlib.contextmanager
    def _request(
        self, subject: str, timeout: float, what: str = "path"
    ) -> Iterator[tuple[object, ...]]:
        with self._operate() as handle:
            yield handle, raw(text(what, subject)), within(timeout)

    @blocking
    def exec(self, script: str, *, timeout: float = 120) -> ExecResult:
        """Runs `script` with the guest's sh. A non-zero exit is a result."""
        with self._request(script, timeout, "script") as request:
            return ExecResult(*_native.sandbox_exec(request))

    @blocking
    def stat(self, path: str, *, timeout: float = 120) -> FileInfo:
        """Describes a link, never its target. An absent file is a result."""
        with self._request(path, timeout) as request:
            kind, size = _native.sandbox_stat(request)
        name = get_args(FileType)[kind]
        return FileInfo(name, size if name == "regular" and size >= 0 else None)

    @blocking
    def read(self, path: str, *, max_bytes: int = 8 << 20, timeout: float = 120) -> bytes:
        """Reads a regular file whole, or raises LimitError."""
        with self._request(path, timeout) as request:
            return _native.sandbox_read(request, count("max_bytes", max_bytes, least=0))

    @blocking
    def write(self, path: str, content: str | bytes, *, timeout: float = 120) -> None:
        """Creates or replaces a file, and makes its parents."""
        with self._request(path, timeout) as request:
            _native.sandbox_write(request, raw(content))

    @blocking
    def remove(self, path: str, *, recursive: bool = False, timeout: float = 120) -> None:
        """Removes a link, never its target. An absent path is a success."""
        with self._request(path, timeout) as request:
            _native.sandbox_remove(request, recursive)

    @blocking
    def list(
        self, path: str = ".", *, max_entries: int = 10_000, timeout: float = 120
    ) -> dict[str, FileType]:
        """The entries of one directory. The guest chose the names, so escape them to print them."""
        with self._request(path, timeout) as request:
            entries = _native.sandbox_list(request, count("max_entries", max_entries, least=0))
        return {name: get_args(FileType)[kind] for name, kind in entries}

    @blocking
    def check(
        self,
        suite: Suite,
        *,
        probe: str | None = None,
        interpreter: str = "python3",
        egress_urls: tuple[str, str] | None = None,
        timeout: float = 120,
    ) -> Report:
        """Runs a conformance suite, or one probe of it, with `timeout` for each probe.
        `egress_urls` are one on the allowlist and one off it."""
        with self._request(suite, timeout, "suite") as request:
            urls = egress_urls or (None, None)
            found = _native.sandbox_check(request, probe, interpreter, timeout, urls)
        probes = (Probe(each["name"], each["outcome"], each["detail"]) for each in found["probes"])
        return Report(suite, found["status"] == "passed", tuple(probes))

    aexec = awaitable(exec)
    astat = awaitable(stat)
    aread = awaitable(read)
    awrite = awaitable(write)
    aremove = awaitable(remove)
    alist = awaitable(list)
    acheck = awaitable(check)


@blocking
def open_sandbox(
    sandbox: str | Backend = "bwrap",
    *,
    min_isolation: Isolation | None = None,
    egress: Egress | None = None,
    allowed_hosts: Collection[str] = (),
    declare_isolation: Isolation | None = None,
    declare_egress: Egress | None = None,
    work_root: str | None = None,
    settings: Settings | None = None,
    timeout: float = 120,
) -> Sandbox:
    """Opens a sandbox by its name, such as "docker:IMAGE", or over a backend of your own. A named
    one must reach `min_isolation` (by default "container") and enforce `egress` ("closed").
    With egress="allowlist", the guest reaches only `allowed_hosts`, each a HOST[:PORT]."""
    claims = min_isolation, egress, declare_isolation, declare_egress
    if isinstance(sandbox, str):
        options = pack_options(*claims, work_root, settings, allowed_hosts)
        with advising(_advice_on_opening(sandbox)):
            return Sandbox(_native.sandbox_open(sandbox, options, within(timeout)), None)
    if any(claims) or settings or allowed_hosts:
        raise InvalidError(
            "a backend object takes only work_root; to check its isolation or egress, use a Router"
        )
    home = Home(current().loop)
    return Sandbox(_native.sandbox_adopt(adapt(sandbox, home, work_root)), home)


aopen_sandbox = awaitable(open_sandbox)

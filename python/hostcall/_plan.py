"""The arguments of a run, a session or an execution, checked and made ready for the library."""

import collections
import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from . import _native
from ._backend import Backend
from ._callbacks import Bound
from ._foreign import Tools
from ._langchain_hook import programs
from ._observer import Observer, check_observer
from ._operations import current
from ._registry import Judge, Registry
from ._result import Result, result_of
from ._run_context import Deliver, OnOutput, RunContext
from ._sandbox import Sandbox, open_sandbox
from ._sandbox import Settings as SandboxSettings
from ._terms import (
    Channel,
    Egress,
    Language,
    count,
    expect,
    one_of,
    pairs,
    raw,
    seconds,
    text,
)
from ._tracing import Span, execution_span
from .errors import InvalidError, NameCollisionError

Path = str | os.PathLike[str]
Inputs = Mapping[str, str | bytes | os.PathLike[str]]
Account = tuple[dict[str, Any], list[tuple[Any, ...]], list[tuple[Any, ...]], str]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits of a run. None keeps the default."""

    calls: int | None = None
    parallel: int | None = None
    message_bytes: int | None = None
    response_bytes: int | None = None
    nesting: int | None = None
    output_kept: int | None = None
    output_stop: int | None = None
    file_bytes: int | None = None
    total_file_bytes: int | None = None
    files: int | None = None


@dataclasses.dataclass(frozen=True)
class Output:
    """A file that the program leaves in its working directory. It is known by `name`, or else by
    `path`. One to `consume` stays in memory even if the run has an output sink. Without a
    `name`, `path` may be a pattern such as "*.csv" or "charts/**"."""

    path: str
    _: dataclasses.KW_ONLY
    name: str | None = None
    media_type: str | None = None
    optional: bool = False
    consume: bool = False


def _limit_options(limits: Limits | None) -> dict[str, int]:
    """The fields of Limits have the names of the library's options."""
    expect("limits", limits, Limits | None, "a hostcall.Limits")
    given = {field.name: getattr(limits, field.name, None) for field in dataclasses.fields(Limits)}
    return {name: count(f"the limit {name}", n) for name, n in given.items() if n is not None}


def _utf8(value: str) -> str:
    """Raises for a surrogate, which would otherwise reach the guest as other bytes."""
    return value.encode().decode()


def _as_output(given: str | Output) -> Output:
    output = given if isinstance(given, Output) else Output(given)
    return dataclasses.replace(output, path=text("an output's path", output.path))


def _pack_inputs(inputs: Inputs | None) -> list[tuple[object, ...]]:
    return [
        (name, os.fsencode(given), True)
        if isinstance(given, os.PathLike)
        else (name, raw(given, f"the input {name!r}"), False)
        for name, given in pairs("inputs", inputs)
    ]


def _pack_outputs(outputs: Iterable[str | Output], has_sink: bool) -> list[tuple[object, ...]]:
    if isinstance(outputs, str):
        raise TypeError(f"outputs takes a collection, such as [{outputs!r}]")
    declared = [_as_output(each) for each in outputs]
    names = collections.Counter((each.name or each.path).removeprefix("./") for each in declared)
    for name, times in names.items():
        if times > 1:  # the result has one place for each name
            raise NameCollisionError(f"two outputs have the name {name!r}")
    return [(o.path, o.name, o.media_type, o.optional, o.consume or not has_sink) for o in declared]


def locate_interpreter(interpreter: Path | None, sandbox: str | Sandbox | Backend) -> str | None:
    """Takes a relative path from the working directory, if the sandbox runs the host's programs."""
    if interpreter is None:
        return None
    if isinstance(interpreter, os.PathLike):
        interpreter = os.fspath(interpreter)
    if "/" in text("interpreter", interpreter) and sandbox in ("bwrap", "qemu", "local"):
        return os.path.abspath(interpreter)  # not realpath, which would lead out of a venv
    return interpreter


def guest_options(
    interpreter: str | None, env: Mapping[str, str] | None, channel: Channel
) -> dict[str, object]:
    """The options that are fixed once a guest has started."""
    options: dict[str, object] = {
        "channel": one_of("channel", channel, Channel),
        "env": {
            _utf8(name): _utf8(text(f"the variable {name!r}", value))
            for name, value in pairs("env", env)
        },
    }
    if interpreter is not None:
        options["interpreter"] = _utf8(text("interpreter", interpreter))
    return options


def _language_option(language: Language | None) -> dict[str, object]:
    return {} if language is None else {"language": _utf8(text("language", language))}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments that an execution inherits from its session."""

    language: Language | None
    timeout: float
    limits: Limits | None
    output_sink: Path | Deliver | None
    on_output: OnOutput | None
    approver: Judge | None
    approval_timeout: float
    observer: Observer | None = None

    def overridden(self, limits: Limits | None, **others: Any) -> "Settings":
        """These settings, with each argument and each limit that is not None in its place."""
        given = {name: value for name, value in others.items() if value is not None}
        if limits is not None:
            given["limits"] = Limits(**_limit_options(self.limits) | _limit_options(limits))
        return dataclasses.replace(self, **given)


class Plan:
    """Checks types as it is made, before a sandbox is opened. The library checks ranges."""

    def __init__(
        self,
        settings: Settings,
        inputs: Inputs | None,
        outputs: Iterable[str | Output] = (),
        options: Mapping[str, object] | None = None,
        journal: Path | None = None,
        journal_payloads: bool = False,
    ) -> None:
        expect("approver", settings.approver, Callable | None, "a function")
        expect("on_output", settings.on_output, Callable | None, "a function")
        check_observer(settings.observer)
        sink = settings.output_sink
        self._operation = current()
        self._settings = settings
        self._deliver = sink if callable(sink) else None
        self._packed: dict[str, Any] = {
            # By the names that hc_run_options_set takes.
            "options": {
                **_language_option(settings.language),
                "timeout": float(seconds("timeout", settings.timeout)),
                "approval_timeout": float(seconds("approval_timeout", settings.approval_timeout)),
                **_limit_options(settings.limits),
                **(options or {}),
            },
            "outputs": _pack_outputs(outputs, has_sink=sink is not None),
            "inputs": _pack_inputs(inputs),
            "has_sink_function": callable(sink),
            "sink_directory": None if sink is None or callable(sink) else os.fsencode(sink),
            "shows_output": settings.on_output is not None,
            "journal": None if journal is None else os.fsencode(journal),
            "journal_payloads": journal_payloads,
        }
        if program := programs.get(self._operation):
            times = self._packed["options"]
            times["timeout"] = program.library_timeout(times["timeout"], times["approval_timeout"])

    @contextlib.contextmanager
    def opened(
        self, registry: Registry, span: Span | None = None
    ) -> Iterator[tuple[object, RunContext]]:
        """The library's form of the plan, and what its callbacks call."""
        context = RunContext(
            self._operation,
            registry,
            self._settings.approver,
            self._settings.on_output,
            self._deliver,
            self._settings.observer,
            span,
        )
        watch = context.watch, context.watch.wants_calls, context.watch.wants_values
        handle = _native.plan_new(
            context=context,
            watch=watch,
            has_approver=context.can_approve,
            cancel=self._operation.cancel,
            **self._packed,
        )
        try:
            yield handle, context
        finally:
            _native.close(handle)

    def execute(self, registry: Registry, code: str, start: Callable[[object], Account]) -> Result:
        """Gives `start` the plan's handle, and makes a result of what it returns."""
        with execution_span(registry, code) as span:
            with self.opened(registry, span) as (handle, context):
                account = start(handle)
            context.end_output(Bound(math.inf, _native.cancel_fd(self._operation.cancel)))
            result = result_of(*account, context.watch.call_list)
            if span:
                span.set_result(result)
            return result


class Borrowed(NamedTuple):
    registry: Registry
    registry_handle: object
    sandbox: Sandbox
    sandbox_handle: object


def _showing(interpreter: str, settings: SandboxSettings | None) -> SandboxSettings:
    """The settings of a bwrap or qemu sandbox, with one more interpreter for it to show."""
    given = dict(pairs("settings", settings))
    others = given.get("interpreter", [])
    listed = others if isinstance(others, (list, tuple)) else [str(others)]
    return given | {"interpreter": [*listed, text("interpreter", interpreter)]}


def borrow(
    stack: contextlib.ExitStack,
    tools: Tools | Registry,
    sandbox: str | Sandbox | Backend,
    settings: SandboxSettings | None = None,
    interpreter: str | None = None,
    egress: Egress | None = None,
    allowed_hosts: Collection[str] = (),
) -> Borrowed:
    """Keeps both in use until `stack` ends, which also closes those that had to be opened here."""
    if settings and isinstance(sandbox, Sandbox):
        raise InvalidError("the sandbox is open already; give its settings to open_sandbox")
    if (egress or allowed_hosts) and isinstance(sandbox, Sandbox):
        raise InvalidError(
            "the sandbox is open already; give egress and allowed_hosts to open_sandbox"
        )
    if not isinstance(tools, Registry):
        tools = stack.enter_context(Registry(tools))
    registry_handle = stack.enter_context(tools._use())
    if sandbox in ("bwrap", "qemu") and interpreter is not None:
        settings = _showing(interpreter, settings)
    if not isinstance(sandbox, Sandbox):
        sandbox = stack.enter_context(
            open_sandbox(sandbox, settings=settings, egress=egress, allowed_hosts=allowed_hosts)
        )
    return Borrowed(tools, registry_handle, sandbox, stack.enter_context(sandbox._operate()))

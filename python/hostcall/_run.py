"""Running a program."""

import collections
import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _native
from ._backend import Backend
from ._callbacks import Bound
from ._operations import awaitable, blocking, current
from ._registry import Judge, Registry
from ._result import Result, result_of
from ._run_context import Deliver, OnOutput, RunContext
from ._sandbox import Sandbox, open_sandbox
from ._terms import (
    Channel,
    Language,
    count,
    expect,
    optional_text,
    pairs,
    position,
    raw,
    seconds,
    text,
)
from .errors import NameCollisionError

Path = str | os.PathLike[str]

_RUN_LIMITS = (
    "calls",
    "parallel",
    "message_bytes",
    "response_bytes",
    "nesting",
    "output_kept",
    "output_stop",
)
_TRANSFER_LIMITS = ("file_bytes", "total_file_bytes", "files")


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
    `path`. One to `consume` stays in memory even if the run has an output sink."""

    path: str
    _: dataclasses.KW_ONLY
    name: str | None = None
    media_type: str | None = None
    optional: bool = False
    consume: bool = False


def _pack_limits(limits: Limits | None) -> list[tuple[bool, int, int]]:
    expect("limits", limits, Limits | None, "a hostcall.Limits")
    return [
        (names is _TRANSFER_LIMITS, number, count(f"the limit {name}", getattr(limits, name)))
        for names in (_RUN_LIMITS, _TRANSFER_LIMITS)
        for number, name in enumerate(names)
        if limits is not None and getattr(limits, name) is not None
    ]


def _as_output(given: str | Output) -> Output:
    output = given if isinstance(given, Output) else Output(given)
    return dataclasses.replace(output, path=text("an output's path", output.path))


def _pack_files(
    inputs: Mapping[str, str | bytes | os.PathLike[str]] | None,
    outputs: Iterable[str | Output],
    sink: Path | Deliver | None,
) -> tuple[object, ...]:
    if isinstance(outputs, str):
        raise TypeError(f"outputs takes a collection, such as [{outputs!r}]")
    declared = [_as_output(each) for each in outputs]
    names = collections.Counter(each.name or each.path for each in declared)
    for name, times in names.items():
        if times > 1:  # the result has one place for each name
            raise NameCollisionError(f"two outputs have the name {name!r}")
    return (
        [
            (name, os.fsencode(given), True)
            if isinstance(given, os.PathLike)
            else (name, raw(given, f"the input {name!r}"), False)
            for name, given in pairs("inputs", inputs)
        ],
        [(o.path, o.name, o.media_type, o.optional, o.consume or sink is None) for o in declared],
        callable(sink),
        None if sink is None or callable(sink) else os.fsencode(sink),
    )


@blocking
def run(
    code: str,
    *,
    tools: Iterable[Callable[..., Any]] | Registry = (),
    sandbox: str | Sandbox | Backend = "bwrap",
    language: Language = "python",
    interpreter: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    limits: Limits | None = None,
    channel: Channel = "auto",
    inputs: Mapping[str, str | bytes | os.PathLike[str]] | None = None,
    outputs: Iterable[str | Output] = (),
    output_sink: Path | Deliver | None = None,
    on_output: OnOutput | None = None,
    approver: Judge | None = None,
    approval_timeout: float = 600,
    journal: Path | None = None,
    journal_payloads: bool = False,
) -> Result:
    """Runs `code` in a fresh directory of the sandbox, serves its calls, stops what it started and
    removes the directory. It raises only for a bad argument or a sandbox that does not open: a
    timeout, a limit or a broken backend is told by the result."""
    expect("code", code, (str, bytes), "the program's text")
    for name, function in [("approver", approver), ("on_output", on_output)]:
        expect(name, function, Callable | None, "a function")
    program = (
        position("language", language, Language),
        optional_text("interpreter", interpreter),
        position("channel", channel, Channel),
        seconds("timeout", timeout),
        [(name, text(f"the variable {name!r}", value)) for name, value in pairs("env", env)],
        _pack_limits(limits),
    )
    files = _pack_files(inputs, outputs, output_sink)
    oversight = (
        on_output is not None,
        approver is not None,
        seconds("approval_timeout", approval_timeout),
        None if journal is None else os.fsencode(journal),
        journal_payloads,
    )
    operation = current()
    with contextlib.ExitStack() as stack:
        if not isinstance(tools, Registry):
            tools = stack.enter_context(Registry(tools))
        registry_handle = stack.enter_context(tools._use())
        if not isinstance(sandbox, Sandbox):
            sandbox = stack.enter_context(open_sandbox(sandbox))
        sandbox_handle = stack.enter_context(sandbox._operate())
        deliver = output_sink if callable(output_sink) else None
        context = RunContext(operation, tools, approver, on_output, deliver)
        summary, artifacts = _native.run(
            sandbox_handle,
            registry_handle,
            code,
            context,
            operation.cancel,
            program,
            files,
            oversight,
        )
    context.end_output(Bound(math.inf, _native.cancel_fd(operation.cancel)))
    return result_of(summary, artifacts)


arun = awaitable(run)


def read_journal(path: Path) -> list[dict[str, Any]]:
    """The journal's whole records. Raises InvalidError if its chain of hashes is broken."""
    return _native.read_journal(os.fsencode(path))

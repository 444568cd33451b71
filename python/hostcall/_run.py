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
    one_of,
    pairs,
    raw,
    seconds,
    text,
)
from .errors import NameCollisionError

Path = str | os.PathLike[str]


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


def _pack_inputs(
    inputs: Mapping[str, str | bytes | os.PathLike[str]] | None,
) -> list[tuple[object, ...]]:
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
    names = collections.Counter(each.name or each.path for each in declared)
    for name, times in names.items():
        if times > 1:  # the result has one place for each name
            raise NameCollisionError(f"two outputs have the name {name!r}")
    return [(o.path, o.name, o.media_type, o.optional, o.consume or not has_sink) for o in declared]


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
    # By the names that hc_run_options_set takes. Types are checked here, before a sandbox is
    # opened, and the library checks ranges.
    options: dict[str, object] = {
        "language": one_of("language", language, Language),
        "channel": one_of("channel", channel, Channel),
        "timeout": float(seconds("timeout", timeout)),
        "approval_timeout": float(seconds("approval_timeout", approval_timeout)),
        "env": {
            _utf8(name): _utf8(text(f"the variable {name!r}", value))
            for name, value in pairs("env", env)
        },
        **_limit_options(limits),
    }
    if interpreter is not None:
        options["interpreter"] = _utf8(text("interpreter", interpreter))
    packed_outputs = _pack_outputs(outputs, has_sink=output_sink is not None)
    packed_inputs = _pack_inputs(inputs)
    directory = None if output_sink is None or callable(output_sink) else os.fsencode(output_sink)
    journal_path = None if journal is None else os.fsencode(journal)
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
        summary, artifacts, held_back = _native.run(
            sandbox=sandbox_handle,
            registry=registry_handle,
            code=code,
            context=context,
            cancel=operation.cancel,
            options=options,
            inputs=packed_inputs,
            outputs=packed_outputs,
            has_sink_function=deliver is not None,
            sink_directory=directory,
            shows_output=on_output is not None,
            has_approver=approver is not None,
            journal=journal_path,
            journal_payloads=journal_payloads,
        )
    context.end_output(Bound(math.inf, _native.cancel_fd(operation.cancel)))
    return result_of(summary, artifacts, held_back)


arun = awaitable(run)


def read_journal(path: Path) -> list[dict[str, Any]]:
    """The journal's whole records. Raises InvalidError if its chain of hashes is broken."""
    return _native.read_journal(os.fsencode(path))

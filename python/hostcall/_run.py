"""Running a program."""

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from . import _native
from ._backend import Backend
from ._foreign import Tools
from ._langchain_hook import resumable
from ._observer import Observer
from ._operations import awaitable, blocking
from ._plan import (
    Inputs,
    Limits,
    Output,
    Path,
    Plan,
    Settings,
    borrow,
    guest_options,
    locate_interpreter,
)
from ._registry import Judge, Registry
from ._result import Result
from ._run_context import Deliver, OnOutput
from ._sandbox import Sandbox
from ._sandbox import Settings as SandboxSettings
from ._terms import Channel, Egress, Language, expect


@blocking
@resumable
def run(
    code: str,
    *,
    tools: Tools | Registry = (),
    sandbox: str | Sandbox | Backend = "bwrap",
    settings: SandboxSettings | None = None,
    egress: Egress | None = None,
    allowed_hosts: Collection[str] = (),
    language: Language | None = None,
    interpreter: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    limits: Limits | None = None,
    channel: Channel = "auto",
    inputs: Inputs | None = None,
    outputs: Iterable[str | Output] = (),
    output_sink: Path | Deliver | None = None,
    on_output: OnOutput | None = None,
    observer: Observer | None = None,
    approver: Judge | None = None,
    approval_timeout: float = 600,
    journal: Path | None = None,
    journal_payloads: bool = False,
) -> Result:
    """Runs `code` in a fresh directory of the sandbox, serves its calls, stops what it started and
    removes the directory. It raises only for a bad argument or a sandbox that does not open: a
    timeout, a limit or a broken backend is told by the result. Without `language`, the
    program's Markdown fence or #! line decides, and else it is Python. `settings`, `egress` and
    `allowed_hosts` are those of `open_sandbox`, for a sandbox that is given by its name."""
    expect("code", code, (str, bytes), "the program's text")
    chosen = Settings(
        language=language,
        timeout=timeout,
        limits=limits,
        output_sink=output_sink,
        on_output=on_output,
        observer=observer,
        approver=approver,
        approval_timeout=approval_timeout,
    )
    interpreter = locate_interpreter(interpreter, sandbox)
    options = guest_options(interpreter, env, channel)
    plan = Plan(chosen, inputs, outputs, options, journal, journal_payloads)
    with contextlib.ExitStack() as stack:
        lent = borrow(stack, tools, sandbox, settings, interpreter, egress, allowed_hosts)
        return plan.execute(
            lent.registry,
            code,
            lambda handle: _native.run(lent.sandbox_handle, lent.registry_handle, handle, code),
        )


@blocking
def prompt(
    *,
    tools: Tools | Registry = (),
    sandbox: str | Sandbox | Backend = "bwrap",
    settings: SandboxSettings | None = None,
    egress: Egress | None = None,
    allowed_hosts: Collection[str] = (),
    language: Language | None = None,
    interpreter: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    limits: Limits | None = None,
    channel: Channel = "auto",
) -> str:
    """Text for a model whose programs go to `run` with these arguments: how to call the tools,
    their signatures, the limits, the allowed hosts, and the well-known packages in the guest."""
    chosen = Settings(
        language=language,
        timeout=timeout,
        limits=limits,
        output_sink=None,
        on_output=None,
        approver=None,
        approval_timeout=600,
    )
    interpreter = locate_interpreter(interpreter, sandbox)
    plan = Plan(chosen, None, (), guest_options(interpreter, env, channel))
    with contextlib.ExitStack() as stack:
        lent = borrow(stack, tools, sandbox, settings, interpreter, egress, allowed_hosts)
        planned, _ = stack.enter_context(plan.opened(lent.registry))
        return _native.run_prompt(lent.sandbox_handle, lent.registry_handle, planned)


arun = awaitable(run)
aprompt = awaitable(prompt)


def read_journal(path: Path) -> list[dict[str, Any]]:
    """The journal's whole records. Raises InvalidError if its chain of hashes is broken."""
    return _native.read_journal(os.fsencode(path))

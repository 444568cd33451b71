"""What most programs do without: asyncio, signatures, servers' modules and help with mistakes."""

from __future__ import annotations

import sys

from host_tools_calls import Call, HostToolError, value_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


async def call_async(name: str, arguments: dict[str, Any]) -> Any:
    import asyncio

    loop = asyncio.get_running_loop()
    pending = Call(name, arguments)

    def settle(waiter: asyncio.Future[bool], woken: bool) -> None:
        if not waiter.done():
            waiter.set_result(woken)

    try:
        pending.send()
        while True:
            waiter = loop.create_future()
            timer = loop.call_later(pending.patience, settle, waiter, False)
            if pending.fifo:
                loop.add_reader(pending.fifo.fd, settle, waiter, True)
            try:
                response = pending.check(await waiter)
            finally:
                timer.cancel()
                if pending.fifo:
                    loop.remove_reader(pending.fifo.fd)
            if response is not None:
                return value_of(response)
    finally:
        pending.close()


class _Text(str):
    def __repr__(self) -> str:
        return self[:]


def signature(parameters: list[list[Any]], others: str, returns: str) -> Any:
    from inspect import Parameter, Signature

    # Python cannot show a required positional parameter after an optional one.
    flags = "".join(str(parameter[2]) for parameter in parameters)
    star = flags.index("01") + 1 if "01" in flags else len(flags)
    listed = [
        Parameter(
            identifier,
            Parameter.POSITIONAL_OR_KEYWORD if index < star else Parameter.KEYWORD_ONLY,
            default=Parameter.empty if required else _Text("..."),
            annotation=_Text(annotation),
        )
        for index, (identifier, _, required, annotation, _) in enumerate(parameters)
        if identifier.isidentifier()  # an old Python lacks the newest letters
    ]
    if others:
        listed.append(Parameter(others, Parameter.VAR_KEYWORD))
    return Signature(listed, return_annotation=_Text(returns))


class _NoSuchTool(HostToolError, AttributeError):
    __module__ = "host_tools"

    def __reduce__(self) -> tuple[Any, ...]:
        return HostToolError, (str(self), self.code)


def no_such_tool(path: str, attribute: str, names: list[str]) -> _NoSuchTool:
    import difflib

    near = difflib.get_close_matches(attribute, names, 1)
    hint = f"did you mean {path + near[0]!r}?" if near else "see dir(host_tools)"
    return _NoSuchTool(f"there is no tool {path + attribute!r}; {hint}", "unknown_tool")


class _ServerLoader:
    @staticmethod
    def create_module(spec: Any) -> Any:
        return spec.loader_state

    @staticmethod
    def exec_module(module: Any) -> None:
        pass


def find_server(name: str) -> Any:
    """The spec for `import host_tools.SERVER`, which gives the module that the attribute does."""
    from importlib.machinery import ModuleSpec

    parent, _, attribute = name.rpartition(".")
    try:
        server = getattr(sys.modules[parent], attribute)
    except AttributeError as error:
        raise ModuleNotFoundError(str(error), name=name) from None
    if not isinstance(server, type(sys)):
        fix = f"write: from {parent} import {attribute}"
        raise ModuleNotFoundError(f"{name} is not a server; {fix}", name=name)
    loader: Any = _ServerLoader
    return ModuleSpec(name, loader, loader_state=server)


def hide_own_lines(kind: Any, error: BaseException, trace: Any) -> None:
    """Before Python 3.11 only an uncaught exception can be rid of the shim's lines."""
    own_files = __file__.rpartition("_")[0] + "_", __file__.rpartition("_")[0] + ".py"
    source = sys.modules.get("host_tools_source")
    step = None if source else trace  # which hides them itself
    while step and step.tb_next and isinstance(error, (HostToolError, TypeError)):
        if step.tb_next.tb_frame.f_code.co_filename.startswith(own_files):
            step.tb_next = None
        step = step.tb_next
    (source.print_exception if source else sys.__excepthook__)(kind, error, trace)

"""The tools that a guest may call."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Literal

from . import _native
from ._foreign import ToolLike, Tools, functions_of, listed
from ._operations import Resource, awaitable, blocking, within
from ._terms import Identity, Language, Source, expect, identity_pair, text
from ._tools import Tool, tool_of

_DECLARATIONS, _PROMPT = range(2)


@dataclasses.dataclass(frozen=True)
class Call:
    """A call for a policy, an approver or an observer, with its arguments as they were sent."""

    run_id: str
    number: int
    tool: str
    arguments: dict[str, Any]


Answer = bool | Literal["for_run"]
Judge = Callable[[Call], Answer | Awaitable[Answer]]


@dataclasses.dataclass(frozen=True)
class Aggregate:
    """The policy of all of a registry's tools together."""

    result_integrity: Source | None
    outbound_caps: frozenset[str]
    identities: frozenset[Identity]
    requires_approval: bool
    has_undeclared: bool


class Registry(Resource):
    """Tools for many runs. Its first run seals it, and so does any description of it."""

    def __init__(
        self,
        tools: Tools = (),
        *,
        policy: Judge | None = None,
        require_declared: bool = False,
        allow_identities: Iterable[Identity] = ("app", "user"),
    ) -> None:
        expect("policy", policy, Callable | None, "a function")
        allowed = identity_pair(allow_identities)
        self._closing = contextlib.ExitStack()
        super().__init__(_native.registry_new(policy is not None, require_declared, *allowed))
        self._policy = policy
        self._functions: dict[str, tuple[Tool, Callable[..., Any]]] = {}
        try:
            for item in listed(tools):
                self.add(item)
        except BaseException:
            self.close()
            raise

    def _free(self) -> None:
        with self._closing:
            super()._free()

    def add(self, function: ToolLike) -> None:
        """Adds a function, a LangChain or OpenAI Agents tool, or the tools of a FastMCP server.
        One that is not decorated is an undeclared tool."""
        for each in functions_of(function, self._closing):
            self._add(each)

    def _add(self, function: Callable[..., Any]) -> None:
        tool = tool_of(function)
        with self._use(to_change=True) as handle:
            _native.registry_add(
                handle,
                tool.name,
                tool.description,
                tool.input_schema,
                tool.output_schema,
                tool.declaration,
                tool.approve,
                tool.concurrent,
                tool.timeout,
                tool.max_calls,
            )
            self._functions[tool.name] = tool, function

    @blocking
    def load(self, path: str | os.PathLike[str], *, timeout: float = 120) -> None:
        """Adds all the commands and MCP servers of a tools file, or none of them."""
        with self._use(to_change=True) as handle:
            _native.registry_load(handle, os.fsencode(path), within(timeout))

    aload = awaitable(load)

    def describe(self) -> dict[str, Any]:
        """What `hostcall tools --json` prints."""
        with self._use() as handle:
            return _native.registry_describe(handle)

    @functools.cached_property
    def _tool_names(self) -> frozenset[str]:
        """For a run, which keeps the handle open even if the registry is closed meanwhile."""
        return frozenset(tool["name"] for tool in _native.registry_describe(self._handle)["tools"])

    def aggregate(self) -> Aggregate:
        found = self.describe()["aggregate"]
        return Aggregate(
            result_integrity=found["result_integrity"],
            outbound_caps=frozenset(found["outbound_caps"]),
            identities=frozenset(found["identities"]),
            requires_approval=found["requires_approval"],
            has_undeclared=found["has_undeclared"],
        )

    def prompt(self, language: Language = "python") -> str:
        """Text for a model: how to call tools, an example, and their signatures.
        `hostcall.prompt` adds the limits and the guest's packages."""
        with self._use() as handle:
            return _text_of(handle, language, _PROMPT)

    def stubs(self, language: Language = "python") -> str:
        """The text of host_tools.pyi or host_tools.d.ts."""
        with self._use() as handle:
            return _text_of(handle, language, _DECLARATIONS)


def _text_of(handle: object, language: Language, form: int) -> str:
    return _native.registry_stubs(handle, text("language", language), form)

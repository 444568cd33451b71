"""Functions as tools."""

import copy
import dataclasses
import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from types import EllipsisType
from typing import Any, TypeVar, cast, get_origin, overload

from ._arguments import Converter, Mismatch
from ._docstrings import split_arguments
from ._hints import NO_DEFAULT, Describer, Field, Schema, Undescribable, inside
from ._terms import (
    Identity,
    Refusal,
    Source,
    count,
    expect,
    optional_text,
    position,
    position_or_unset,
    seconds,
)
from ._values import drain, drain_async
from .errors import InvalidError

F = TypeVar("F", bound=Callable[..., Any])
Exposed = type[Exception] | tuple[type[Exception], ...]

_MARK = "__hostcall_tool__"


class ToolError(Exception):
    """Raise it in a tool to refuse the call with a message and a code that the guest may read."""

    def __init__(self, message: str, *, code: Refusal = "failed") -> None:
        position("code", code, Refusal)
        super().__init__(message)
        self.code = code


@dataclasses.dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input_schema: Schema
    output_schema: Schema | None
    convert: Converter
    positional_only: tuple[inspect.Parameter, ...]
    needs_instance: bool
    fixed: frozenset[str]
    declaration: tuple[bool, int, str | None, int] = (False, 0, None, 0)
    approve: bool = False
    concurrent: bool = False
    timeout: float | None = None
    max_calls: int = 0
    expose: tuple[type[Exception], ...] = ()
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    local_types: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def apply(self, function: Callable[..., Any], sent: dict[str, Any]) -> Any:
        try:
            # A schema that the user gave does not know of a partial's keywords.
            if overridden := self.fixed & sent.keys():
                raise Mismatch(f'no property "{min(overridden)}"')
            named = self.convert(sent, {})
        except Mismatch as mismatch:
            raise ToolError(
                f'bad arguments for tool "{self.name}" at ${mismatch.path}: {mismatch.complaint}',
                code="invalid_arguments",
            ) from None
        leading = [named.pop(each.name, each.default) for each in self.positional_only]
        call = functools.partial(function, *leading, **named)
        return _await_whole(call) if inspect.iscoroutinefunction(function) else _whole(call())


def _whole(value: Any) -> Any:
    """Runs a generator as part of the call, so that it has the tool's context and may refuse."""
    if isinstance(value, AsyncIterator):
        return drain_async(value)
    return drain(value) if isinstance(value, Iterator) and not inspect.isawaitable(value) else value


async def _await_whole(call: Callable[[], Any]) -> Any:
    value = await call()
    return await drain_async(value) if isinstance(value, AsyncIterator) else _whole(value)


def _underlying(function: Any) -> Any:
    """The function that has the hints and the docstring."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return _underlying(function.func)
    return function if inspect.isroutine(function) else function.__call__


def _fixed_by_host(function: Any) -> list[str]:
    """The keywords of a partial, which a guest must not override."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return [*function.keywords, *_fixed_by_host(function.func)]
    return []


def _inner_tool(function: Any) -> Tool | None:
    """What `tool` made of this function or of one inside it. No wrapping may lose a guard."""
    if hasattr(function, _MARK):
        return cast(Tool, getattr(function, _MARK))
    if isinstance(function, functools.partial):
        return _inner_tool(function.func)
    if hasattr(function, "__wrapped__"):
        return _inner_tool(function.__wrapped__)
    return None if inspect.isroutine(function) else _inner_tool(function.__call__)


def settings_inside(*functions: Any) -> dict[str, Any]:
    """Those that `tool` gave the functions of another framework's tool, such as `approve`."""
    settings: dict[str, Any] = {}
    for function in filter(None, functions):
        if inner := _inner_tool(function):
            settings |= inner.settings
    return settings


def adapted(call: F, settings: Mapping[str, Any]) -> F:
    """A tool that stands for another framework's."""
    return _marked(call, describe(call, settings, {}))


def _describe(
    function: Any, name: str, local_names: Mapping[str, Any], settings: Mapping[str, Any]
) -> Tool:
    inputs = Describer(_underlying(function), local_names, for_input=True)
    outputs = Describer(_underlying(function), local_names, for_input=False)
    hints = inputs.hints()
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        raise Undescribable("it has no signature; call it from a function of your own") from None
    needs_instance = bool(parameters) and parameters[0].name in {"self", "cls"} - hints.keys()
    fixed = _fixed_by_host(function)
    description, documented = inspect.getdoc(_underlying(function)) or "", dict[str, str]()
    if "input_schema" not in settings:
        names = {each.name for each in parameters if each.kind is not each.VAR_KEYWORD}
        description, documented = split_arguments(description, names)
    fields, others = [], None
    for parameter in parameters[needs_instance:]:
        hint = hints.get(parameter.name, Any)
        if parameter.kind is parameter.VAR_POSITIONAL:
            raise Undescribable(f"*{parameter.name} cannot be given, since arguments have names")
        if parameter.kind is parameter.VAR_KEYWORD:
            with inside(f"**{parameter.name}"):
                others = inputs.shape(hint)
        elif parameter.name not in fixed:
            required = parameter.default is parameter.empty
            default = NO_DEFAULT if required else parameter.default
            fields.append(
                Field(parameter.name, hint, required, default, documented.get(parameter.name))
            )
    schema, convert = inputs.record(fields, others, "parameter")
    if others and fixed:
        schema["propertyNames"] = {"not": {"enum": fixed}}
    with inside("its return type"):
        hint = Any if "output_schema" in settings else hints.get("return", Any)
        returned = outputs.shape(hint).schema
    return Tool(
        name=name,
        description=description,
        input_schema=inputs.document(schema),
        output_schema=outputs.document(returned) or None,
        convert=convert,
        positional_only=tuple(
            each for each in parameters[needs_instance:] if each.kind is each.POSITIONAL_ONLY
        ),
        needs_instance=needs_instance,
        concurrent=any(
            inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each)
            for each in (function, _underlying(function))
        ),
        fixed=frozenset(fixed),
    )


def describe(function: Any, given: Mapping[str, Any], local_names: Mapping[str, Any]) -> Tool:
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"a tool is a function, and not {function!r}")
    inner = _inner_tool(function)
    settings = {**inner.settings, **given} if inner else given
    local_names = {**local_names, **inner.local_types} if inner else local_names
    name = settings["name"] if "name" in settings else _underlying(function).__name__
    if name in ("<lambda>", "__call__"):
        raise TypeError(f"{function!r} has no name; give it one with hostcall.tool(name=...)")
    try:
        described = _describe(function, name, local_names, settings)
    except Undescribable as fault:
        raise TypeError(f'tool "{name}": {fault}') from None
    except RecursionError:
        raise TypeError(f'tool "{name}": an alias in its hints contains itself') from None
    # Other locals are not kept, so that a tool does not hold its maker's data alive.
    local_types = {
        key: value
        for key, value in local_names.items()
        if key == "__name__" or issubclass(type(value), type) or get_origin(value)
    }
    return dataclasses.replace(described, settings=settings, local_types=local_types, **settings)


def tool_of(function: Callable[..., Any]) -> Tool:
    found: Tool = getattr(function, _MARK, None) or describe(function, {}, {})
    if found.needs_instance and not inspect.ismethod(function):
        raise TypeError(f'tool "{found.name}" is a method; take it from an instance')
    return found


def _marked(function: F, description: Tool) -> F:
    """A wrapper, so that one function can be several tools."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)

    wrapper = awaiting if inspect.iscoroutinefunction(function) else plain
    setattr(functools.update_wrapper(wrapper, function), _MARK, description)
    return cast(F, staticmethod(wrapper) if isinstance(function, staticmethod) else wrapper)


def _declaration(source: Any, sink: Any, identity: Any) -> tuple[bool, int, str | None, int] | None:
    answers = {"source": source, "sink": sink, "identity": identity}
    missing = [question for question, answer in answers.items() if answer is ...]
    if len(missing) == len(answers):
        return None
    if missing:
        raise InvalidError(
            f"give source, sink and identity together; {' and '.join(missing)} may be None"
        )
    source_number = position_or_unset("source", source, Source) + 1
    sink = optional_text("sink", sink)
    return True, source_number, sink, position_or_unset("identity", identity, Identity) + 1


def _schema(name: str, schema: Schema | None) -> Schema | None:
    expect(name, schema, dict | None, "a JSON Schema, as a dict")
    return copy.deepcopy(schema)


def _exposed(expose: Exposed) -> tuple[type[Exception], ...]:
    kinds = tuple(expose) if isinstance(expose, (tuple, list)) else (expose,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise TypeError(f"expose is a tuple of exception classes, and not {expose!r}")
    return kinds


@overload
def tool(function: F, /) -> F: ...


@overload
def tool(
    *,
    source: Source | None | EllipsisType = ...,
    sink: str | None | EllipsisType = ...,
    identity: Identity | None | EllipsisType = ...,
    name: str | None = None,
    description: str | None = None,
    input_schema: Schema | None = None,
    output_schema: Schema | None = None,
    expose: Exposed = (),
    approve: bool = False,
    timeout: float | None = None,
    max_calls: int | None = None,
    concurrent: bool | None = None,
) -> Callable[[F], F]: ...


def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    source: Source | None | EllipsisType = ...,
    sink: str | None | EllipsisType = ...,
    identity: Identity | None | EllipsisType = ...,
    name: str | None = None,
    description: str | None = None,
    input_schema: Schema | None = None,
    output_schema: Schema | None = None,
    expose: Exposed = (),
    approve: bool = False,
    timeout: float | None = None,
    max_calls: int | None = None,
    concurrent: bool | None = None,
) -> Any:
    """Makes a plain or async function a tool, with schemas from its hints and a description from
    its docstring. Give `source`, `sink` and `identity` all or none; None is an answer."""
    settings = {
        "name": optional_text("name", name),
        "description": optional_text("description", description),
        "input_schema": _schema("input_schema", input_schema),
        "output_schema": _schema("output_schema", output_schema),
        "expose": _exposed(expose) or None,
        "declaration": _declaration(source, sink, identity),
        "approve": approve or None,
        "concurrent": concurrent,
        "timeout": None if timeout is None else seconds("timeout", timeout),
        "max_calls": None if max_calls is None else count("max_calls", max_calls),
    }
    given = {key: value for key, value in settings.items() if value is not None}
    caller = sys._getframe(1)
    # Hints that are strings may name types that are local to the caller.
    in_function = caller.f_code.co_flags & inspect.CO_NEWLOCALS
    local_names = {
        key: value
        for key, value in (
            caller.f_locals if caller.f_locals is not caller.f_globals else {}
        ).items()
        if in_function or isinstance(value, type)
    } | {"__name__": caller.f_globals.get("__name__")}

    def decorate(function: F) -> F:
        return _marked(function, describe(function, given, local_names))

    return decorate if function is None else decorate(function)

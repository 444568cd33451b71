"""A JSON Schema and a converter for each type hint."""

import contextlib
import dataclasses
import enum
import json
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from . import _arguments as convert
from . import _native

Schema = dict[str, Any]

NO_DEFAULT: Any = dataclasses.MISSING


class Shape(NamedTuple):
    schema: Schema
    convert: convert.Converter


class Field(NamedTuple):
    name: str
    hint: Any
    required: bool
    default: Any = NO_DEFAULT


class Undescribable(Exception):
    pass


_ANYTHING = Shape({}, convert.unchanged)
_SCALARS: dict[type, Shape] = {
    type(None): Shape({"type": "null"}, convert.exactly(type(None), "null")),
    bool: Shape({"type": "boolean"}, convert.exactly(bool, "a boolean")),
    int: Shape({"type": "integer"}, convert.to_int),
    float: Shape({"type": "number"}, convert.to_float),
    str: Shape({"type": "string"}, convert.exactly(str, "text")),
    bytes: Shape(
        {"type": "string", "contentEncoding": "base64", "x-bytes": True}, convert.to_bytes
    ),
}
_COLLECTIONS: dict[Any, type] = {
    list: list,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Collection: list,
    abc.Iterable: list,
    abc.Set: frozenset,
    abc.MutableSet: set,
}
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
# By name, since typing_extensions has its own, and Python 3.10 has only those.
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")


@contextlib.contextmanager
def inside(place: str) -> Iterator[None]:
    try:
        yield
    except Undescribable as fault:
        raise Undescribable(f"{place}: {fault}") from None


def _qualifier(hint: Any) -> str | None:
    name = getattr(get_origin(hint), "_name", None)
    return name if name in _QUALIFIERS else None


def _is_required(hint: Any, by_default: bool) -> bool:
    # A TypedDict's own record of this is wrong for annotations that are strings.
    while _qualifier(hint) or get_origin(hint) is typing.Annotated:
        if _qualifier(hint) in ("Required", "NotRequired"):
            return _qualifier(hint) == "Required"
        hint = get_args(hint)[0]
    return by_default


def _as_sent(value: object) -> Any:
    return json.loads(_native.to_json(value))


class Describer:
    """Describes the hints of one schema, whose named types it gathers under $defs."""

    def __init__(self, function: Any, local_names: Mapping[str, Any], *, for_input: bool) -> None:
        self._owner = function
        self._local_names = local_names
        self._for_input = for_input
        self._named: dict[Any, Shape] = {}
        self._variables: dict[Any, Any] = {}
        self._definitions: dict[str, Schema] = {}

    def document(self, root: Schema) -> Schema:
        return {**root, "$defs": self._definitions} if self._definitions else root

    def hints(self, text: str | None = None) -> dict[str, Any]:
        """Those of the function or class that is being described, or of `text` in its scope."""
        owner, names, global_names = self._owner, dict(self._local_names), None
        if isinstance(owner, type):
            if owner.__module__ != names.get("__name__"):
                names = {}
            nested = {name: v for name, v in vars(owner).items() if isinstance(v, type)}
            names |= {**nested, owner.__name__: owner}
        if text:
            global_names = getattr(sys.modules.get(owner.__module__), "__dict__", {})
            owner = types.SimpleNamespace(__annotations__={text: text})
        try:
            return typing.get_type_hints(owner, global_names, names, include_extras=True)
        except Exception as error:
            raise Undescribable(f"its hints cannot be resolved: {error}") from None

    def shape(self, hint: Any) -> Shape:
        hint = type(None) if hint is None else hint
        origin, parts = get_origin(hint) or hint, get_args(hint)
        if hint is Any or hint is object:
            return _ANYTHING
        if isinstance(hint, TypeVar):
            return self.shape(self._filled(hint))
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):  # Python 3.10 leaves it in list["Node"]
            return self.shape(self.hints(hint)[hint])
        if origin is typing.Annotated:
            texts = [part for part in parts[1:] if isinstance(part, str)]
            schema, converter = self.shape(parts[0])
            return Shape({**schema, "description": texts[-1]} if texts else schema, converter)
        if _qualifier(hint):
            return self.shape(parts[0])
        if origin is typing.Union or origin is types.UnionType:
            return self._union(parts)
        if origin is typing.Literal:
            return self._choices(parts)
        if hasattr(hint, "__supertype__"):
            return self.shape(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self._define(hint, lambda: self.shape(hint.__value__))
        shape = self._of_class(hint, origin, parts) if isinstance(origin, type) else None
        if shape is None:
            name = hint.__qualname__ if type(hint) is type else repr(hint)
            raise Undescribable(
                f"{name} cannot be described; use JSON's types, bytes, an Enum, a TypedDict or a "
                "dataclass"
            )
        return shape

    def _filled(self, hint: Any) -> Any:
        """`hint` without type variables. One that nothing has set stands for all that it allows."""
        if isinstance(hint, TypeVar):
            if hint in self._variables:
                return self._variables[hint]
            allowed = hint.__constraints__ or (hint.__bound__ or Any,)
            return typing.Union[allowed]  # noqa: UP007
        if get_origin(hint) and getattr(hint, "__parameters__", ()):
            return hint[tuple(map(self._filled, hint.__parameters__))]
        return hint

    def _of_class(self, hint: Any, origin: type, parts: tuple[Any, ...]) -> Shape | None:
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin in _COLLECTIONS:
            return self._many(parts[0] if parts else Any, _COLLECTIONS[origin])
        if origin in _MAPPINGS:
            return self._mapping(*(parts or (str, Any)))
        if origin is tuple:
            if not hasattr(hint, "__args__") or parts[-1:] == (...,):
                return self._many(parts[0] if parts else Any, tuple)
            return self._row([part for part in parts if part != ()], tuple)
        hint = self._filled(hint)
        if issubclass(origin, enum.Enum) and not issubclass(origin, enum.Flag):
            return self._choices(list(origin))
        if dataclasses.is_dataclass(origin):
            return self._define(hint, lambda: self._dataclass(origin))
        if issubclass(origin, dict) and hasattr(origin, "__required_keys__"):
            return self._define(hint, lambda: self._typed_dict(origin))
        if issubclass(origin, tuple) and hasattr(origin, "_fields"):
            return self._define(hint, lambda: self._named_tuple(origin))
        return None

    def record(self, fields: Sequence[Field], others: Shape | None, word: str = "field") -> Shape:
        properties, converters = {}, {}
        for field in fields:
            with inside(f'{word} "{field.name}"'):
                schema, converters[field.name] = self.shape(field.hint)
            if field.default is not NO_DEFAULT and self._for_input:
                with contextlib.suppress(TypeError, ValueError):  # such as a sentinel
                    schema = {**schema, "default": _as_sent(field.default)}
            properties[field.name] = schema
        required = [field.name for field in fields if field.required]
        schema = {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": others.schema if others else False,
        }
        rest = others.convert if others else None
        return Shape(schema, convert.record(converters, frozenset(required), rest))

    def _define(self, kind: Any, describe: Callable[[], Shape]) -> Shape:
        if kind not in self._named:
            name = "".join(c if c.isascii() and c.isalnum() else "_" for c in kind.__name__)
            while name in self._definitions:
                name += "_"
            self._definitions[name] = {}
            self._named[kind] = Shape(
                {"$ref": f"#/$defs/{name}"}, lambda value, memo: converter(value, memo)
            )
            outer = self._owner, self._variables
            self._owner = get_origin(kind) or kind
            variables = getattr(self._owner, "__parameters__", ())
            self._variables = dict(zip(variables, get_args(kind), strict=False))
            with inside(kind.__name__):
                self._definitions[name], converter = describe()
            self._owner, self._variables = outer
        return self._named[kind]

    def _dataclass(self, kind: Any) -> Shape:
        hints = self.hints()
        if self._for_input and any(isinstance(h, dataclasses.InitVar) for h in hints.values()):
            raise Undescribable("an InitVar cannot be described")
        fields = []
        for field in dataclasses.fields(kind):
            optional = field.default is not NO_DEFAULT or field.default_factory is not NO_DEFAULT
            if field.init or not self._for_input:
                required = not (optional and self._for_input)
                fields.append(Field(field.name, hints[field.name], required, field.default))
        schema, members = self.record(fields, None)
        return Shape(schema, lambda value, memo: kind(**members(value, memo)))

    def _typed_dict(self, kind: Any) -> Shape:
        fields = [
            Field(name, hint, _is_required(hint, name in kind.__required_keys__))
            for name, hint in self.hints().items()
        ]
        return self.record(fields, None)

    def _named_tuple(self, kind: Any) -> Shape:
        hints = self.hints()
        return self._row([hints.get(name, Any) for name in kind._fields], kind._make)

    def _many(self, hint: Any, build: type) -> Shape:
        item = self.shape(hint)
        return Shape({"type": "array", "items": item.schema}, convert.many(item.convert, build))

    def _row(self, hints: Sequence[Any], build: Callable[[Any], Any]) -> Shape:
        items = [self.shape(hint) for hint in hints]
        schema: Schema = {"type": "array", "minItems": len(items), "maxItems": len(items)}
        if items:
            schema["prefixItems"] = [item.schema for item in items]
        return Shape(schema, convert.row([item.convert for item in items], build))

    def _mapping(self, key_hint: Any, item_hint: Any) -> Shape:
        (names, key), item = self.shape(key_hint), self.shape(item_hint)
        schema: Schema = {"type": "object", "additionalProperties": item.schema}
        if "enum" in names and all(isinstance(name, str) for name in names["enum"]):
            schema["propertyNames"] = names
        elif key is convert.to_int:
            schema["propertyNames"], key = {"pattern": "^(0|-?[1-9][0-9]*)$"}, convert.to_int_key
        elif key not in (_SCALARS[str].convert, convert.unchanged):
            raise Undescribable(f"a key must be text or an int, and not {key_hint!r}")
        return Shape(schema, convert.mapping(key, item.convert))

    def _choices(self, values: Sequence[Any]) -> Shape:
        try:
            pairs = [(_as_sent(value), value) for value in values]
        except (TypeError, ValueError) as error:
            raise Undescribable(str(error)) from None
        # Bytes arrive as they are from some guests, and as base64 from others.
        as_bytes = [(getattr(value, "value", value), value) for value in values]
        as_bytes = [pair for pair in as_bytes if isinstance(pair[0], bytes)]
        return Shape({"enum": [sent for sent, _ in pairs]}, convert.one_of(pairs + as_bytes))

    def _union(self, hints: Sequence[Any]) -> Shape:
        shapes = [self.shape(hint) for hint in hints]
        branches = [shape.convert for shape in shapes]
        exact = frozenset(kind for kind, scalar in _SCALARS.items() if scalar.convert in branches)
        return Shape({"anyOf": [shape.schema for shape in shapes]}, convert.union(branches, exact))

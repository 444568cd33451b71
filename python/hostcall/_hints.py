"""A JSON Schema and a converter for each type hint."""

import collections
import contextlib
import dataclasses
import enum
import functools
import json
import math
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from . import _arguments as convert
from . import _constraints, _native
from ._text_types import ALSO_NUMBERS, TEXT_TYPES
from ._values import is_pydantic, loaded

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
    description: str | None = None
    aliases: tuple[str, ...] = ()
    make_default: Callable[[Any], Any] | None = None


class Undescribable(Exception):
    pass


_ANYTHING = Shape({}, convert.unchanged)
_SCALARS: dict[type, Shape] = {
    type(None): Shape({"type": "null"}, convert.exactly(type(None), "null")),
    bool: Shape({"type": "boolean"}, convert.exactly(bool, "a boolean")),
    int: Shape({"type": "integer"}, convert.to_int),
    float: Shape({"type": "number"}, convert.to_float),
    str: Shape({"type": "string"}, convert.exactly(str, "text")),
    bytes: Shape(convert.BYTES_SCHEMA, convert.to_bytes),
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
_ITERATORS = (abc.Iterator, abc.Generator, abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator)
# pydantic has a schema for these, but no value from a guest could be checked against them.
_NEVER_SENT = (type, abc.Callable, *_ITERATORS)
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


def _pydantic_default(info: Any, earlier: dict[str, Any]) -> Any:
    if getattr(info, "default_factory_takes_validated_data", False):
        return info.default_factory(earlier)
    return info.get_default(call_default_factory=True)


def _with_pydantic_field(field: Field, *, for_input: bool) -> Field:
    """Applies each Field(...) that is the default, or is in the hint."""
    if _constraints.is_any_field(field.default):
        hint: Any = typing.Annotated[field.hint, field.default]
        field = field._replace(hint=hint, required=True, default=NO_DEFAULT)
    if not for_input:
        return field
    for info in filter(_constraints.is_field, _constraints.metadata_of(field.hint)):
        alias = info.validation_alias or info.alias
        aliases = tuple(getattr(alias, "choices", [alias])) if alias else field.aliases
        if not all(isinstance(each, str) for each in aliases):
            raise Undescribable(f"{alias!r} cannot be described; use names as aliases")
        field = field._replace(aliases=aliases)
        if not info.is_required() and field.default is NO_DEFAULT:
            field = field._replace(
                required=False,
                default=NO_DEFAULT if info.default_factory else info.default,
                make_default=functools.partial(_pydantic_default, info),
            )
    return field


def allows_null(schema: Schema) -> bool:
    if "anyOf" in schema:
        return any(isinstance(each, dict) and allows_null(each) for each in schema["anyOf"])
    if "enum" in schema:
        return None in schema["enum"]
    return "$ref" not in schema and "null" in schema.get("type", "null")


def or_null(schema: Schema) -> Schema:
    inner = dict(schema)
    outer: Schema = {key: inner.pop(key) for key in ("description", "default") if key in inner}
    return {"anyOf": [inner, {"type": "null"}], **outer}


def _nullable(shape: Shape) -> Shape:
    if allows_null(shape.schema):
        return shape
    return Shape(or_null(shape.schema), convert.or_none(shape.convert))


def _table_schema(kind: type) -> Schema | None:
    """That of a row, an array or a table, which only a result may hold."""
    if issubclass(kind, loaded("sqlite3", "Row") + loaded("sqlalchemy.engine", "Row")):
        return {"type": "object"}
    if issubclass(kind, loaded("pandas", "DataFrame")):
        return {"type": "array", "items": {"type": "object"}}
    if issubclass(kind, loaded("pandas", "Timestamp", "Timedelta", "Period")):
        return {"type": "string"}
    others = (
        loaded("numpy", "ndarray", "generic")
        + loaded("pandas", "Series", "Index")
        + loaded("sqlite3", "Cursor")
    )
    return {} if issubclass(kind, others) else None


def _is_shown(default: object) -> bool:
    """Showing an iterator would use it up, and a table is the host's data."""
    hidden = default is NO_DEFAULT or isinstance(default, abc.Iterator)
    hidden = hidden or (isinstance(default, float) and math.isnan(default))
    return not hidden and not (
        isinstance(default, abc.Sized) and _table_schema(type(default)) is not None
    )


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
        if getattr(hint, "_name", None) == "LiteralString":
            return _SCALARS[str]
        if getattr(hint, "_name", None) in ("NoReturn", "Never") and not self._for_input:
            return _ANYTHING
        if isinstance(hint, TypeVar):
            return self.shape(self._filled(hint))
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):  # Python 3.10 leaves it in list["Node"]
            return self.shape(self.hints(hint)[hint])
        if origin is typing.Annotated:
            text = _constraints.description_in(parts[1:])
            schema, converter = self._constrained(parts[0], parts[1:])
            return Shape({**schema, "description": text} if text else schema, converter)
        if _qualifier(hint):
            return self.shape(parts[0])
        if origin is typing.Union or origin is types.UnionType:
            return self._union(parts)
        if origin is typing.Literal:
            return self._choices(parts)
        if hasattr(hint, "__supertype__"):
            return self.shape(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            if hint.__module__.startswith("pydantic."):  # JsonValue
                return self._by_pydantic(hint)
            return self._define(hint, lambda: self.shape(hint.__value__))
        shape = self._of_class(hint, origin, parts) if isinstance(origin, type) else None
        if shape is None and isinstance(origin, type) and origin not in _NEVER_SENT:
            with contextlib.suppress(ImportError, Undescribable):  # such as an IPv4Address
                shape = self._by_pydantic(self._filled(hint))
        if shape is None:
            name = hint.__qualname__ if type(hint) is type else repr(hint)
            raise Undescribable(
                f"{name} cannot be described; use JSON's types, bytes, a date, an Enum, a "
                "TypedDict, a dataclass or a pydantic 2 model"
            )
        return shape

    def _by_pydantic(self, hint: Any) -> Shape:
        from . import _pydantic

        try:
            return Shape(*_pydantic.describe(hint, self._definitions, for_input=self._for_input))
        except Exception as error:  # it raises many kinds, and so may a type's own hooks
            raise Undescribable(f"pydantic cannot describe it: {error}") from None

    def _constrained(self, hint: Any, metadata: Sequence[Any]) -> Shape:
        constraints = list(_constraints.constraints_in(metadata))
        if not constraints:
            return self.shape(hint)
        for constraint in constraints:
            if reason := _constraints.why_unenforceable(constraint, hint):
                if not self._for_input:  # results are not checked
                    return self.shape(hint)
                raise Undescribable(f"{constraint!r} cannot be enforced: {reason}")
        annotated: Any = typing.Annotated
        try:
            return self._by_pydantic(annotated[(self._filled(hint), *constraints)])
        except Undescribable:
            if any(map(_constraints.is_field, constraints)):
                raise
        # pydantic lacks some of our types, such as typing.TypedDict before Python 3.12. It can
        # still check the value that we make.
        schema, make = self.shape(hint)
        check = self._by_pydantic(annotated[(Any, *constraints)]).convert
        return Shape(schema, convert.chain(make, check))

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
        if origin in TEXT_TYPES:
            text_format, converter = TEXT_TYPES[origin]
            kinds = ["string", "number"] if origin in ALSO_NUMBERS and self._for_input else "string"
            return Shape({"type": kinds, "format": text_format}, converter)
        if is_pydantic(origin):
            return self._by_pydantic(self._filled(hint))
        if not self._for_input:
            if origin in _ITERATORS:
                return self._many(parts[0] if parts else Any, list)
            if (schema := _table_schema(origin)) is not None:
                return Shape(schema, convert.unchanged)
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
        return None if self._for_input else self._other_result(origin, parts)

    def _other_result(self, origin: type, parts: tuple[Any, ...]) -> Shape | None:
        """A class that can be sent, though we could not make one of what a guest sends."""
        if origin is collections.Counter:
            return self._mapping(parts[0] if parts else str, int)
        if origin in (collections.OrderedDict, collections.defaultdict):
            return self._mapping(*(parts or (str, Any)))
        if origin in (collections.deque, abc.KeysView, abc.ValuesView):
            return self._many(parts[0] if parts else Any, list)
        for kinds, plain in (
            ((bytes, bytearray, memoryview), bytes),
            (str, str),
            (abc.Mapping, dict),
            ((abc.Set, abc.Sequence, abc.Iterator), list),
        ):
            if issubclass(origin, kinds):
                return self.shape(plain)
        return None

    def record(self, fields: Sequence[Field], others: Shape | None, word: str = "field") -> Shape:
        properties: dict[str, Schema] = {}
        names: dict[str, str] = {}
        converters, required, defaults = {}, [], {}
        choices: list[tuple[tuple[str, ...], bool]] = []
        for field in fields:
            with inside(f'{word} "{field.name}"'):
                field = _with_pydantic_field(field, for_input=self._for_input)
                shape = self.shape(field.hint)
                name, *synonyms = field.aliases or (field.name,)
                if taken := properties.keys() & {name, *synonyms}:
                    raise Undescribable(f'another {word} is also called "{min(taken)}"')
            schema, converters[name] = _nullable(shape) if field.default is None else shape
            if field.description and "description" not in schema:
                schema = {**schema, "description": field.description}
            if self._for_input and _is_shown(field.default):
                with contextlib.suppress(TypeError, ValueError):  # such as a sentinel
                    schema = {**schema, "default": _as_sent(field.default)}
            properties[name] = schema
            for synonym in synonyms:
                properties[synonym] = {**schema, "description": f"Another name for {name}."}
                converters[synonym] = converters[name]
            if synonyms:
                choices.append((field.aliases, field.required))
            elif field.required:
                required.append(name)
            names |= dict.fromkeys(field.aliases, field.name)
            if field.make_default:
                defaults[field.name] = field.make_default
        schema = {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": others.schema if others else False,
        }
        rest = others.convert if others else None
        members = convert.record(converters, frozenset(required), rest)
        for aliases, is_required in choices:
            members = convert.chain(members, convert.one_name(aliases, is_required))
        if names or defaults:
            members = convert.completed(members, names, defaults)
        return Shape(schema, members)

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
        elif names.get("type") == "integer":
            schema["propertyNames"] = {"pattern": "^(0|-?[1-9][0-9]*)$"}
            key = convert.chain(convert.to_int_key, key)
        elif names.get("type") in ("number", "boolean") and not self._for_input:
            pass  # sent as the json module writes them
        elif "x-bytes" in names or (
            key is not convert.unchanged and "string" not in names.get("type", ())
        ):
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
        members = [hint for hint in hints if hint is not type(None)]
        if len(members) > 1 and any(isinstance(h, type) and is_pydantic(h) for h in members):
            # It takes the model that fits best. The first that fits may ignore what was sent.
            with contextlib.suppress(Undescribable):
                return self._by_pydantic(typing.Union[tuple(hints)])  # noqa: UP007
        shapes = [self.shape(hint) for hint in hints]
        branches = [shape.convert for shape in shapes]
        exact = frozenset(kind for kind, scalar in _SCALARS.items() if scalar.convert in branches)
        return Shape({"anyOf": [shape.schema for shape in shapes]}, convert.union(branches, exact))

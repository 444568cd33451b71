"""Reading the metadata of `Annotated`, and pydantic's `Field`."""

import datetime
import decimal
import importlib
import numbers
import sys
import types
import typing
from collections import abc
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin

from ._values import loaded

_BOUNDS = ("gt", "ge", "lt", "le", "multiple_of")
# Those classes of annotated-types that pydantic enforces. It ignores the others.
_ENFORCED = ("Gt", "Ge", "Lt", "Le", "MultipleOf", "MinLen", "MaxLen", "Predicate", "Not")
_UNSIZED = (numbers.Number, datetime.date, datetime.time, datetime.timedelta)


def is_field(item: object) -> bool:
    return isinstance(item, loaded("pydantic.fields", "FieldInfo")) and hasattr(item, "metadata")


def is_any_field(item: object) -> bool:
    """Also that of pydantic 1, which is refused as a constraint that cannot be enforced."""
    kinds = loaded("pydantic.fields", "FieldInfo") + loaded("pydantic.v1.fields", "FieldInfo")
    return isinstance(item, kinds)


def metadata_of(hint: Any) -> tuple[Any, ...]:
    return get_args(hint)[1:] if get_origin(hint) is typing.Annotated else ()


def description_in(metadata: Iterable[Any]) -> str | None:
    def text(item: Any) -> Any:
        if is_field(item):
            return item.description
        return item if isinstance(item, str) else getattr(item, "documentation", None)

    return next((t for t in map(text, reversed(list(metadata))) if isinstance(t, str)), None)


def constraints_in(metadata: Iterable[Any]) -> Iterator[Any]:
    """What restricts or changes a value. Other libraries' metadata is not for us."""
    for item in metadata:
        if is_field(item):
            yield from constraints_in(item.metadata)
            if item.discriminator:
                yield sys.modules["pydantic"].Field(discriminator=item.discriminator)
        elif isinstance(item, type):
            if hasattr(item, "__get_pydantic_core_schema__"):
                yield item
        elif getattr(item, "__is_annotated_types_grouped_metadata__", False):
            yield from constraints_in(item)
        elif isinstance(item, loaded("annotated_types", "Unit")):
            continue
        elif (
            isinstance(item, loaded("annotated_types", "BaseMetadata", "Not"))
            or hasattr(item, "__get_pydantic_core_schema__")
            or type(item).__module__.partition(".")[0] == "pydantic"
        ):
            yield item


def _classes(hint: Any) -> Iterator[type]:
    origin = get_origin(hint) or hint
    if origin is typing.Annotated:
        yield from _classes(get_args(hint)[0])
    elif origin is typing.Union or origin is types.UnionType:
        for member in get_args(hint):
            yield from _classes(member)
    elif isinstance(origin, type):
        yield origin


def _applies(constraint: Any, kind: type) -> bool:
    def has(*names: str) -> bool:
        return any(getattr(constraint, name, None) is not None for name in names)

    if issubclass(kind, abc.Iterable):
        bounds = [getattr(constraint, name, None) for name in _BOUNDS]
        if any(isinstance(bound, numbers.Number) for bound in bounds):
            return False
    if has("max_digits", "decimal_places") and not issubclass(kind, decimal.Decimal):
        return False
    if has("pattern") and issubclass(kind, (*_UNSIZED, abc.Collection)):
        return issubclass(kind, str)
    return not (has("min_length", "max_length") and issubclass(kind, _UNSIZED))


def why_unenforceable(constraint: Any, hint: Any) -> str | None:
    """pydantic would ignore such a constraint, or fail on it at each call."""
    try:
        importlib.import_module("._pydantic", __package__)
    except ImportError:
        return "install pydantic 2, which checks it"
    known = (
        hasattr(constraint, "__get_pydantic_core_schema__")
        or type(constraint).__module__.partition(".")[0] == "pydantic"
        or type(constraint) in loaded("annotated_types", *_ENFORCED)
    )
    if not known or type(constraint).__module__.startswith("pydantic.v1"):
        return "pydantic 2 does not check it"
    for kind in _classes(hint):
        if not _applies(constraint, kind):
            return f"it does not apply to {kind.__name__}"
    return None

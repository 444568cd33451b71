"""`x: str = None` in another framework's tool. The framework refuses None for it, so a program's
None is passed on by leaving the argument out."""

from collections.abc import Collection
from typing import Any

from ._hints import Schema, allows_null, or_null


def none_defaults(schema: Schema, known: Collection[str] = ()) -> set[str]:
    """The parameters that refuse their default of None. `known` have one that `schema` omits."""
    return {
        name
        for name, each in schema.get("properties", {}).items()
        if isinstance(each, dict)
        and (name in known or each.get("default", ...) is None)
        and not allows_null(each)
    }


def accepting_none(schema: Schema, names: Collection[str]) -> Schema:
    if not names:
        return schema
    widened = {name: or_null(schema["properties"][name]) for name in names}
    required = [name for name in schema.get("required", ()) if name not in names]
    return {**schema, "properties": schema["properties"] | widened, "required": required}


def without_nones(sent: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in sent.items() if value is not None or name not in names}

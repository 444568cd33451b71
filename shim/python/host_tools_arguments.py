"""Binds positional arguments, and converts the values that have one clear form in JSON."""

from __future__ import annotations

import os
import sys

from host_tools_json import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What a parameter takes, as in hc_schema_kinds.
_OBJECT, _STRING, _NUMBER, _ANYTHING = 1, 2, 4, 15
_MAX_RANGE = 1 << 24
_NAN = float("nan")


def _is_all_arguments(first: Any, parameters: list[list[Any]]) -> bool:
    if not isinstance(first, dict):
        return False
    if not parameters or not parameters[0][4] & _OBJECT:
        return True
    # A parameter without a type does not say, so the keys do.
    spellings = {spelling for parameter in parameters for spelling in parameter[:2]}
    return parameters[0][4] == _ANYTHING and bool(first) and first.keys() <= spellings


def bind(
    path: str, parameters: list[list[Any]], positional: tuple[Any, ...], named: dict[str, Any]
) -> dict[str, Any]:
    """All the arguments by name. `parameters` are those of the shim's table."""
    names = [parameter[0] for parameter in parameters]
    usage = f"{path}({', '.join(name + '=...' for name in names or ['name'])})"
    if len(positional) == 1 and _is_all_arguments(positional[0], parameters):
        bound: dict[str, Any] = positional[0]
    elif len(positional) <= len(names):
        bound = dict(zip(names, positional))
    else:
        count = f"takes at most {len(names)} positional arguments, not {len(positional)}"
        raise TypeError(f"{path}() {count}; pass arguments by keyword: {usage}")
    for name in bound.keys() & named.keys():
        raise TypeError(f"{path}() got two values for {name!r}; pass each once: {usage}")
    return {**bound, **named}


def bind_dict(tool: str, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    if len(positional) > 1 or not isinstance(positional[0], dict):
        usage = f"call({tool!r}, name=...) or call({tool!r}, {{'name': ...}})"
        raise TypeError(f"call() takes keyword arguments or one dict: {usage}")
    return bind("call", [], positional, named)


def _is(value: Any, module: str, *classes: str) -> bool:
    """No value of a module's class exists until the program has imported that module."""
    found = sys.modules.get(module)
    return any(isinstance(value, getattr(found, name, ())) for name in classes)


def _from_decimal(value: Any, kinds: int) -> Any:
    if not value.is_finite():
        return _NAN
    if kinds & (_STRING | _NUMBER) == _STRING:
        return str(value)
    if value.as_tuple().exponent >= 0 and value.adjusted() < 4300:
        return int(value)
    is_exact = type(value)(repr(float(value))) == value
    return float(value) if is_exact or not kinds & _STRING else str(value)


def _from_numpy(value: Any) -> Any:
    if value.dtype.kind in "mM" and value.ndim:
        return list(value)
    if value.dtype.kind == "m":
        raise TypeError("a duration has no one form in JSON; send a number of seconds, or text")
    if value.dtype.kind == "M":
        if value != value:
            return _NAN
        # tolist gives a bare count for any unit that is finer than datetime's.
        if not isinstance(value.tolist(), int):
            return value.tolist()
        coarse = value.astype("datetime64[us]")
        return coarse.tolist() if coarse == value and value.dtype != coarse.dtype else str(value)
    if value.dtype.kind == "f":
        return value.astype(float).tolist()
    if value.dtype.kind == "c":
        raise TypeError("a complex number cannot cross; send its two parts")
    return value.tolist()


def _simpler(value: Any, kinds: int) -> Any:
    """One step towards JSON. What is missing becomes NaN, which the host refuses."""
    if _is(value, "enum", "Enum"):
        return value.value
    if any(value is getattr(sys.modules.get("pandas"), name, None) for name in ("NA", "NaT")):
        return _NAN
    if _is(value, "datetime", "date", "time"):
        return value.isoformat()
    if _is(value, "decimal", "Decimal"):
        return _from_decimal(value, kinds)
    if _is(value, "uuid", "UUID") or _is(value, "pandas", "Period"):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(type(value), "__dataclass_fields__"):
        fields = sys.modules["dataclasses"].fields(value)
        return {field.name: getattr(value, field.name) for field in fields}
    if isinstance(value, (set, frozenset)):
        try:
            return sorted(value)
        except TypeError:
            return list(value)
    if isinstance(value, range) and value[_MAX_RANGE:]:
        raise TypeError(f"a range may have at most {_MAX_RANGE} items; send its bounds")
    if isinstance(value, range) or _is(value, "collections", "deque"):
        return list(value)
    if _is(value, "_collections_abc", "MappingView"):
        return list(value)
    if _is(value, "_collections_abc", "Mapping"):
        return dict(value)
    if _is(value, "numpy", "generic", "ndarray"):
        return _from_numpy(value)
    if _is(value, "pandas", "Series", "Index") or _is(
        value, "pandas.api.extensions", "ExtensionArray"
    ):
        return list(value)
    fix = "convert it to JSON types or bytes"
    if _is(value, "pandas", "DataFrame"):
        fix = 'send df.to_dict("records")'
    elif _is(value, "datetime", "timedelta"):
        fix = "send its total_seconds(), or text"
    elif _is(value, "_collections_abc", "Awaitable"):
        fix = "await it first"
    elif _is(value, "_collections_abc", "Iterator"):
        fix = "make a list of it"
    raise TypeError(f"a {type(value).__name__} cannot cross; {fix}")


def _convert(value: Any, path: list[Any], above: set[int], kinds: int = _ANYTHING) -> Any:
    """After a TypeError, `path` leads to the fault."""
    if value is None or isinstance(value, (str, int, float, bytes, bytearray, memoryview)):
        return value
    if id(value) in above:
        raise TypeError("the value contains itself")
    above.add(id(value))
    result: Any
    if isinstance(value, dict):
        result = {}
        for key, item in value.items():
            name = _convert(key, path, above, _STRING)
            if name is not None and not isinstance(name, (str, int, float)):
                raise TypeError(f"a key must be a string, not {type(key).__name__}")
            if name != name:
                raise TypeError("a key is missing (NaN); drop it, or give it a name")
            if name in result:
                raise TypeError(f"two keys both become {name!r}")
            path.append(str(name))
            result[name] = _convert(item, path, above)
            path.pop()
    elif isinstance(value, (list, tuple)):
        result = []
        for index, item in enumerate(value):
            path.append(index)
            result.append(_convert(item, path, above))
            path.pop()
    else:
        result = _convert(_simpler(value, kinds), path, above, kinds)
    above.remove(id(value))
    return result


def _parameters_of(tool: str) -> list[list[Any]]:
    entries = list(decode(sys.modules["host_tools"].__tools__).values())
    for entry in entries:
        if isinstance(entry, dict):
            entries += entry.values()
        elif entry.startswith(f"{tool}\n"):
            return list(decode(entry.partition("\n")[2])[0])
    return []


def convert(tool: str, arguments: dict[str, Any], path: list[Any]) -> Any:
    """A copy of the arguments in JSON's types and bytes. After a TypeError, `path` says where."""
    decimals = [name for name, value in arguments.items() if _is(value, "decimal", "Decimal")]
    if decimals:
        kinds = {parameter[1]: parameter[4] for parameter in _parameters_of(tool)}
        arguments = dict(arguments)
        for name in decimals:
            arguments[name] = _from_decimal(arguments[name], kinds.get(name, _ANYTHING))
    return _convert(arguments, path, set())

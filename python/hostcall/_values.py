"""Turning what a tool returns into the types that the extension converts itself. No optional
package is imported for this: a value of its types can exist only if it is loaded already."""

import asyncio
import contextlib
import dataclasses
import enum
import functools
import math
import sys
from collections import abc
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, cast

from . import _native, errors
from ._callbacks import cancelled
from ._text_types import as_text

# Ends an endless generator before it fills the host's memory.
MAX_YIELDED_ITEMS = 2_000_000


def loaded(module: str, *names: str) -> Any:
    """Those classes of a module, or none if nothing has imported it."""
    found = (getattr(sys.modules.get(module), name, None) for name in names)
    return tuple(kind for kind in found if kind)


def _check_growth(items: list[Any]) -> None:
    if len(items) > MAX_YIELDED_ITEMS:
        raise ValueError(f"an iterator gave more than {MAX_YIELDED_ITEMS:,} items")
    if cancelled():
        raise errors.CancelledError("cancelled")


def drain(iterator: Iterator[Any]) -> list[Any]:
    items = []
    for item in iterator:
        items.append(item)
        _check_growth(items)
    return items


async def drain_async(iterator: AsyncIterator[Any]) -> list[Any]:
    items = []
    async for item in iterator:
        items.append(item)
        _check_growth(items)
        if len(items) % 1000 == 0:  # it may never wait, and the loop is the caller's
            await asyncio.sleep(0)
    return items


@functools.lru_cache(maxsize=256)
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


def _distinct(names: Iterable[str]) -> list[str]:
    """Column names, with a repeated "id" as "id:1", which is what SQLite does in a subquery."""
    taken: dict[str, None] = {}
    for name in names:
        free, repeats = name, 0
        while free in taken:
            repeats += 1
            free = f"{name}:{repeats}"
        taken[free] = None
    return list(taken)


def _nan_as_none(cells: Iterable[Any]) -> list[Any]:
    return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]


def _from_numpy(value: Any) -> object:
    numpy, kind = sys.modules["numpy"], value.dtype.kind
    if isinstance(value, numpy.ndarray):
        if value.ndim == 0:
            return None if value is numpy.ma.masked else value[()]
        if kind in "biuSU":
            return value.tolist()
        if value.ndim == 1 and kind in "fO":
            return _nan_as_none(value.tolist())
        return list(numpy.asarray(value) if isinstance(value, numpy.matrix) else value)
    if value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if kind in "mM" and numpy.isnat(value):
        return None
    # item() gives a bare count for units as fine as nanoseconds.
    if kind == "M" and isinstance(value.item(), int):
        return str(value)
    if kind == "m":
        return value.astype("timedelta64[us]").item()
    if kind == "f":
        return None if numpy.isnan(value) else float(value)
    return complex(value) if kind == "c" else value.item()


def _column_name(label: object) -> str:
    if isinstance(label, tuple):
        return ".".join(_column_name(level) for level in label if level != "")
    return key_of(label)


def _records(frame: Any) -> list[dict[str, Any]]:
    """The index is among the columns, unless it only numbers the rows."""
    names = [_column_name(label) for label in frame.columns]
    columns = [column for _, column in frame.items()]
    index = frame.index
    if index.name is not None or index.dtype.kind not in "iu":
        names[:0] = ["index" if name is None else _column_name(name) for name in index.names]
        columns[:0] = map(index.get_level_values, range(index.nlevels))
    names = _distinct(names)
    rows = zip(*(_nan_as_none(column.tolist()) for column in columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _from_series(series: Any) -> object:
    index = series.index
    if index.name is None and isinstance(index, loaded("pandas", "RangeIndex")):
        return _nan_as_none(series.tolist())
    if index.nlevels > 1 or not index.is_unique:
        return _records(series.to_frame("value" if series.name is None else series.name))
    return dict(zip(index.tolist(), _nan_as_none(series.tolist()), strict=True))


def is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return any(value is getattr(pandas, name, None) for name in ("NA", "NaT"))


def is_pydantic(kind: type) -> bool:
    """Whether pydantic 2 defines how a class is validated and written."""
    return hasattr(kind, "__get_pydantic_core_schema__") or hasattr(kind, "__pydantic_validator__")


def simplify(value: Any) -> object:
    """One step; the extension asks again about whatever is still not plain."""
    kind: Any = type(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, float) and math.isnan(value):
        return None
    if is_pydantic(kind):
        from ._pydantic import dump

        return dump(value)
    if dataclasses.is_dataclass(kind):
        return {name: getattr(value, name) for name in _field_names(cast(Any, kind))}
    if is_missing(value):  # before dates, since NaT is one
        return None
    if (text := as_text(value)) is not None:
        return text
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, abc.Mapping):
        return dict(value.items())
    return _from_collection(value)


def _from_collection(value: Any) -> object:
    if isinstance(value, loaded("sqlite3", "Row")):
        return dict(zip(_distinct(value.keys()), value, strict=True))
    if isinstance(value, loaded("sqlalchemy.engine", "Row")):
        return dict(zip(_distinct(value._fields), value, strict=True))
    if isinstance(value, loaded("numpy", "ndarray", "generic")):
        return _from_numpy(value)
    if isinstance(value, loaded("pandas", "DataFrame")):
        return _records(value)
    if isinstance(value, loaded("pandas", "Series")):
        return _from_series(value)
    if isinstance(
        value, loaded("pandas", "Index") + loaded("pandas.api.extensions", "ExtensionArray")
    ):
        return _nan_as_none(value.tolist())
    dtypes = loaded("numpy", "dtype") + loaded("pandas.api.extensions", "ExtensionDtype")
    if isinstance(value, loaded("pandas", "Period", "Interval") + dtypes):
        return str(value)
    if isinstance(value, (abc.Set, abc.Sequence, abc.ValuesView)):
        return list(value)
    if isinstance(value, abc.Iterator):
        return drain(value)
    with contextlib.suppress(Exception):  # pydantic is absent, or does not know the class either
        from ._pydantic import dump_standard

        return dump_standard(value)
    raise TypeError(f"a value of type {type(value).__qualname__} cannot be sent to a guest")


def key_of(key: object) -> str:
    """A dict's key: its text, or what the json module writes for it."""
    plain = key
    if isinstance(key, (enum.Enum, *loaded("numpy", "generic"))) or is_missing(key):
        plain = simplify(key)
    elif isinstance(key, loaded("pandas", "Period", "Interval")):
        plain = str(key)
    if isinstance(plain, str):
        return plain
    if plain is None or isinstance(plain, (int, float)):
        return _native.to_json(plain)
    with contextlib.suppress(TypeError):
        if isinstance(text := simplify(plain), str):
            return text
    raise TypeError(f"a key of type {type(key).__qualname__} cannot be sent to a guest")

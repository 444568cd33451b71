"""What the extension calls."""

import dataclasses
import enum
import functools
import logging
from collections.abc import Mapping, Sequence, Set, ValuesView
from typing import Any, cast

from . import _native
from ._callbacks import Bound, log
from .errors import Error

_ERRORS = {kind.code: kind for kind in Error.__subclasses__()}
_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING)


def error_of(code: str, message: bytes) -> Error:
    return _ERRORS.get(code, Error)(message.decode(errors="replace"))


def explain(error: BaseException) -> tuple[str, bytes]:
    if isinstance(error, Error):
        code, message = error.code, str(error)
    else:
        log.debug("a callback raised an exception", exc_info=error)
        code, message = "backend", f"{type(error).__name__}: {error}"
    return code, message.replace("\0", "\\0").encode(errors="backslashreplace")


def dispatch(
    target: object, method: str, seconds: float, cancel_fd: int, arguments: tuple[object, ...]
) -> object:
    bound = Bound(seconds, cancel_fd)
    try:
        return getattr(target, method)(bound, *arguments)
    finally:
        bound.ended = True


def write_log(level: int, message: bytes) -> None:
    log.log(_LEVELS[min(level, len(_LEVELS) - 1)], "%s", message.decode(errors="replace"))


@functools.lru_cache(maxsize=256)
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


def simplify(value: object) -> object:
    """One step towards the types that the extension converts itself."""
    if isinstance(value, enum.Enum):
        return value.value
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {name: getattr(value, name) for name in _field_names(cast(Any, kind))}
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, (Set, Sequence, ValuesView)):
        return list(value)
    raise TypeError(f"a value of type {kind.__qualname__} cannot be sent to a guest")


def key_of(key: object) -> str:
    """A dict's key, as the json module writes it."""
    if isinstance(key, enum.Enum):
        key = key.value
    if isinstance(key, str):
        return key
    if key is None or isinstance(key, (int, float)):
        return _native.to_json(key)
    raise TypeError(f"a key of type {type(key).__qualname__} cannot be sent to a guest")

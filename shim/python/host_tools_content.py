"""A value that carries the content blocks which its server sent beside it."""

from __future__ import annotations

from binascii import a2b_base64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _LikeBase(type):
    """Serialisers such as PyYAML and xmlrpc look up a value's exact type in a table. A class of
    this kind is found there as its base."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.__base__

    def __ne__(cls, other: object) -> bool:
        return not cls == other

    def __hash__(cls) -> int:
        return hash(cls.__base__)


def _carrier(base: type) -> type:
    def reduce(self: Any, protocol: int) -> tuple[type, tuple[Any]]:
        return base, (base(self),)

    return _LikeBase(base.__name__, (base,), {"__module__": "builtins", "__reduce_ex__": reduce})


# None and the booleans cannot be subclassed.
_CARRIERS = {base: _carrier(base) for base in (dict, list, str, int, float)}


def _decode(holder: Any, key: str) -> None:
    try:
        holder[key] = a2b_base64(holder[key] + "==")
    except (KeyError, TypeError, ValueError):  # absent, or not base64
        pass


def with_content(value: Any, blocks: list[Any]) -> Any:
    if type(value) not in _CARRIERS:
        return value
    for block in blocks:
        if isinstance(block, dict):
            _decode(block, "data")
            _decode(block.get("resource"), "blob")
    value = _CARRIERS[type(value)](value)
    value.extra_content = blocks
    return value

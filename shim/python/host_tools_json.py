"""JSON from its C core alone, as importing json and re takes as long as starting Python."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Settings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _refuse(value: Any) -> Any:
    raise TypeError(f"a {type(value).__name__} is not JSON")


def _encode_in_c(value: Any) -> str:
    encoder = _core.make_encoder(
        {}, _refuse, _core.encode_basestring, None, ":", ",", False, False, True
    )
    return "".join(encoder(value, 0))


# The core is private to CPython, so it is trusted only once it has been seen to work.
try:
    _core: Any = __import__("_json")
    _scan = _core.make_scanner(_Settings)
    _core_works = _encode_in_c(_scan('{"a":[1,0.5]}', 0)[0]) == '{"a":[1,0.5]}'
except Exception:
    _core_works = False


def encode(value: Any) -> str:
    if _core_works:
        return _encode_in_c(value)
    import json

    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def decode(text: str) -> Any:
    if not _core_works:
        import json

        return json.loads(text)
    text = text.strip()
    try:
        value, end = _scan(text, 0)
    except (StopIteration, SystemError):  # the latter where the core needs json to word an error
        end = -1
    if end != len(text):
        raise ValueError("the text is not one whole JSON value")
    return value

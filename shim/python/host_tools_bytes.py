"""Bytes cross in an attachment, beside the JSON that has null in their places."""

from __future__ import annotations

from host_tools_calls import HostToolError
from host_tools_json import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator


def _refusal(path: list[Any], why: object) -> HostToolError:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    error = HostToolError(f"${steps[:200]}: {why}", "invalid_arguments")
    error.__suppress_context__ = True
    return error


def _walk(value: Any, path: list[Any], above: set[int]) -> Iterator[tuple[list[Any], Any]]:
    """Yields the bytes in a value with their paths, and refuses what cannot cross."""
    import json

    if isinstance(value, (bytes, bytearray, memoryview)):
        yield path[:], bytes(value)
    elif isinstance(value, (dict, list, tuple)):
        if id(value) in above:
            raise _refusal(path, "the value contains itself")
        above.add(id(value))
        is_dict = isinstance(value, dict)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key is not None and not isinstance(key, (str, int, float)):
                raise _refusal(path, f"a key must be a string, not {type(key).__name__}")
            path.append(json.dumps(key) if is_dict and not isinstance(key, str) else key)
            yield from _walk(item, path, above)
            path.pop()
        above.remove(id(value))
    elif isinstance(value, int) and value.bit_length() > 14000 and abs(value) >= 10**4300:
        raise _refusal(path, "an integer may have at most 4300 digits")
    elif value is not None and not isinstance(value, (str, int, float)):
        raise _refusal(path, f"a {type(value).__name__} cannot cross")


def _pack(value: Any, out: list[bytes]) -> list[bytes]:
    if isinstance(value, int):
        out.append(b"\xce" + value.to_bytes(4, "big"))
    elif isinstance(value, str):
        text = value.encode("utf-8", "surrogatepass")
        out += b"\xdb" + len(text).to_bytes(4, "big"), text
    elif isinstance(value, bytes):
        out += b"\xc6" + len(value).to_bytes(4, "big"), value
    else:
        out.append(b"\xdd" + len(value).to_bytes(4, "big"))
        for item in value:
            _pack(item, out)
    return out


def _unpack(read: Callable[[int], bytes]) -> Any:
    """The part of MessagePack that attachments use: arrays, unsigned integers, str and bin."""
    tag = ord(read(1) or b"\xc1")
    if tag < 0x80:
        return tag
    if 0x90 <= tag < 0xC0:
        size = tag & (0x0F if tag < 0xA0 else 0x1F)
    else:
        width = {0xC4: 1, 0xC5: 2, 0xC6: 4, 0xCC: 1, 0xCD: 2, 0xCE: 4, 0xCF: 8}.get(tag)
        size = int.from_bytes(
            read(width or {0xD9: 1, 0xDA: 2, 0xDB: 4, 0xDC: 2, 0xDD: 4}[tag]), "big"
        )
    if 0xCC <= tag <= 0xCF:
        return size
    if tag < 0xA0 or tag >= 0xDC:
        return [_unpack(read) for _ in range(size)]
    data = read(size)
    if len(data) < size:
        raise ValueError("the attachment is not whole yet")
    return data if 0xC4 <= tag <= 0xC6 else data.decode()


def split_bytes(document: Any, root: Any) -> tuple[str, list[bytes]]:
    """The document's JSON, and an attachment whose paths start at its part `root`."""
    import json

    try:
        attachment = _pack(list(_walk(root, [], set())), [])
        body = json.dumps(document, ensure_ascii=False, default=lambda _: None)
    except (TypeError, ValueError, RecursionError) as fault:
        why = "the value is nested too deeply" if isinstance(fault, RecursionError) else fault
        raise HostToolError(f"$: {why}", "invalid_arguments") from None
    return body, attachment


def encode_with_bytes(request: dict[str, Any]) -> tuple[str, list[bytes]]:
    try:
        return split_bytes({**request, "bytes": True}, request["arguments"])
    except HostToolError:
        from host_tools_arguments import convert
    path: list[Any] = []
    try:
        arguments = convert(request["name"], request["arguments"], path)
    except TypeError as fault:
        raise _refusal(path, fault) from None
    except RecursionError:
        raise _refusal([], "the value is nested too deeply") from None
    request = {**request, "arguments": arguments}
    try:
        return encode(request), []
    except (TypeError, ValueError, RecursionError):
        return split_bytes({**request, "bytes": True}, arguments)


def restore_bytes(response: dict[str, Any], read: Callable[[int], bytes]) -> None:
    for path, data in _unpack(read):
        holder, last = response, "value"
        for step in path:
            holder, last = holder[last], step
        holder[last] = data

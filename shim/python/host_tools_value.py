"""A program's last expression, as text and as data. The work is bounded however large it is."""

from __future__ import annotations

import sys

from host_tools_json import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

_MAX_TEXT = 8000
_SHORT_TEXT = 200
_MAX_INLINE = 2048
# Room for the members of a request or event that surround the value's.
_ENVELOPE_BYTES = 400
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", dict: "{}", set: "{}"}


def _pieces(value: Any, above: tuple[int, ...]) -> Iterator[str]:
    """repr in pieces, so that the reader can stop."""
    brackets = _BRACKETS.get(type(value))
    if not brackets or not value:
        is_text = type(value) in (str, bytes, bytearray)
        yield repr(value[:_MAX_TEXT] if is_text else value)
    elif id(value) in above:
        yield "...".join(brackets)
    else:
        above += (id(value),)
        yield brackets[0]
        for index, item in enumerate(value):
            yield ", " if index else ""
            yield from _pieces(item, above)
            if isinstance(value, dict):
                yield ": "
                yield from _pieces(value[item], above)
        yield ",)" if type(value) is tuple and len(value) == 1 else brackets[1]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def _show(value: Any) -> str:
    text = ""
    # What a __repr__ prints is not the program's output. Other threads' output is.
    stdout = sys.stdout
    if "threading" not in sys.modules or sys.modules["threading"].active_count() == 1:
        sys.stdout = __import__("io").StringIO()
    try:
        for piece in _pieces(value, ()):
            text += piece[: _MAX_TEXT + 1]
            if len(text) > _MAX_TEXT:
                break
    except (Exception, SystemExit) as error:
        text = f"<{type(value).__name__} object, whose repr raised {type(error).__name__}>"
    finally:
        sys.stdout = stdout
    return _cut(text.encode("utf-8", "backslashreplace").decode(), _MAX_TEXT)


def _may_cross(value: Any, room: int) -> bool:
    """Whether it has only types that cross, and a lower bound of its size fits."""
    waiting: list[Any] = [(value,)]
    while waiting:
        for item in waiting.pop():
            if isinstance(item, (str, bytes, bytearray, memoryview)):
                room -= len(item)
            elif isinstance(item, (list, tuple, dict)):
                room -= 2 * len(item)
                waiting += (item, item.values()) if isinstance(item, dict) else (item,)
            elif isinstance(item, float):
                if item - item != 0:  # NaN or infinite
                    return False
            elif item is not None and not isinstance(item, int):
                return False
            if room < 0:
                return False
    return True


def _data(value: Any) -> dict[str, Any]:
    try:
        return {"value": encode(value)}
    except TypeError:
        from host_tools_bytes import split_bytes

        text, attachment = split_bytes(value, value)
        return {"value": text, "attachment": b"".join(attachment)}


def _member_size(member: str | bytes) -> int:
    if isinstance(member, bytes):
        return len(member)
    text = encode(member)
    size = len(text.encode())
    # A short request travels as ASCII, where each further byte of UTF-8 costs at most five.
    return size + 4 * (size - len(text)) if len(text) < _MAX_INLINE else size


def _size(members: dict[str, Any]) -> int:
    return sum(map(_member_size, members.values()))


def members_of(value: Any, message_bytes: int) -> dict[str, Any]:
    is_image = hasattr(type(value), "_repr_png_") or hasattr(type(value), "_repr_jpeg_")
    if is_image or "matplotlib.figure" in sys.modules or "PIL.Image" in sys.modules:
        from host_tools_images import show_value

        show_value(value)
    room = message_bytes - _ENVELOPE_BYTES
    members = {"text": _show(value)}
    while _size(members) > room and len(members["text"]) > 16:
        members["text"] = _cut(members["text"], len(members["text"]) * 3 // 4)
    try:
        data = _data(value) if _may_cross(value, room) else {}
        if _size(data) + _size(members) <= room:
            members.update(data)
    except Exception:  # too deep, a lone surrogate, or a key that JSON lacks
        pass
    return members


def send(members: dict[str, Any]) -> None:
    """Tells the host of a plain run. On a full disk, a short text still passes through a FIFO."""
    for arguments in members, {"text": _cut(members["text"], _SHORT_TEXT)}:
        try:
            from host_tools_calls import call_and_wait

            call_and_wait("result", arguments, control=True)
            return
        except Exception:  # the program has succeeded all the same
            pass

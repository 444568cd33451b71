"""The library's enumerations as words. Each lists them in the order of its C counterpart."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args

from .errors import InvalidError

T = TypeVar("T")

# The library reads these by name, so their order is free.
Language = Literal[
    "python",
    "py",
    "python3",
    "javascript",
    "js",
    "node",
    "nodejs",
    "typescript",
    "ts",
    "sh",
    "bash",
    "shell",
]
Channel = Literal["auto", "stream", "exchange", "poll"]
Stream = Literal["stdout", "stderr"]
Source = Literal["trusted", "untrusted"]
Identity = Literal["app", "user"]
Refusal = Literal[
    "unknown_tool", "invalid_arguments", "limit", "denied", "failed", "timeout", "unavailable"
]
Isolation = Literal[
    "none", "runtime", "os_process", "container", "hardened_container", "microvm", "vm"
]
Egress = Literal["closed", "allowlist", "unrestricted"]
Capability = Literal[
    "exec",
    "run_code",
    "host_tools",
    "files_in",
    "files_out",
    "files_list",
    "files_delete",
    "snapshot",
    "attached_identity",
]
OsFamily = Literal["posix", "windows"]
FileType = Literal["absent", "regular", "directory", "link", "other"]

MAX_COUNT = 2**63 - 1


def one_of(what: str, word: str, words: object) -> str:
    """`word`, if the Literal `words` has it."""
    if word not in get_args(words):
        raise InvalidError(f"unknown {what} {word!r}; use one of: {', '.join(get_args(words))}")
    return word


def position(what: str, word: str, words: object) -> int:
    """Where `word` stands in the Literal `words`."""
    return get_args(words).index(one_of(what, word, words))


def position_or_unset(what: str, word: str | None, words: object) -> int:
    return -1 if word is None else position(what, word, words)


def expect(what: str, value: T, kind: Any, expected: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be {expected}, not {type(value).__name__}")
    return value


def text(what: str, value: str | os.PathLike[str]) -> str:
    plain = os.fspath(value) if isinstance(value, os.PathLike) else value
    if "\0" in expect(what, plain, str, "text"):
        raise InvalidError(f"{what} must not hold a null character")
    return plain


def optional_text(what: str, value: str | os.PathLike[str] | None) -> str | None:
    return None if value is None else text(what, value)


def pairs(what: str, table: Mapping[str, T] | None) -> list[tuple[str, T]]:
    items = {} if table is None else expect(what, table, Mapping, "a dict")
    return [(text(f"a name in {what}", name), value) for name, value in items.items()]


def seconds(what: str, number: float) -> float:
    if not expect(what, number, (int, float), "a number of seconds") > 0:
        raise InvalidError(f"{what} must be above zero, not {number!r}")
    return number


def several(what: str, items: Iterable[str]) -> list[str]:
    if isinstance(items, str):
        raise TypeError(f"{what} takes a collection, such as [{items!r}]")
    return [text(f"each of {what}", item) for item in items]


def flags(what: str, chosen: Iterable[str], words: object) -> int:
    return sum({1 << position(what, word, words) for word in several(what, chosen)})


def identity_pair(identities: Iterable[Identity]) -> tuple[bool, bool]:
    chosen = flags("identity", identities, Identity)
    return bool(chosen & 1), bool(chosen & 2)


def count(what: str, number: int, least: int = 1) -> int:
    if isinstance(number, bool) or not isinstance(number, int) or not least <= number <= MAX_COUNT:
        raise InvalidError(f"{what} must be a whole number of at least {least}, not {number!r}")
    return number


def raw(content: str | bytes, what: str = "content") -> bytes:
    """Text as UTF-8, with the bytes that surrogates stand for in names and output."""
    if isinstance(content, str):
        return content.encode(errors="surrogateescape")
    return bytes(expect(what, content, (bytes, bytearray, memoryview), "text or bytes"))

"""The library's enumerations as words. Each lists them in the order of its C counterpart."""

from collections.abc import Iterable
from typing import Literal, get_args

from .errors import InvalidError

Language = Literal["python", "javascript", "sh"]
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


def position(what: str, word: str, words: object) -> int:
    """Where `word` stands in the Literal `words`."""
    if word not in get_args(words):
        raise InvalidError(f"unknown {what} {word!r}; use one of: {', '.join(get_args(words))}")
    return get_args(words).index(word)


def position_or_unset(what: str, word: str | None, words: object) -> int:
    return -1 if word is None else position(what, word, words)


def several(what: str, items: Iterable[str]) -> list[str]:
    if isinstance(items, str):
        raise TypeError(f"{what} takes a collection, such as [{items!r}]")
    return list(items)


def flags(what: str, chosen: Iterable[str], words: object) -> int:
    return sum({1 << position(what, word, words) for word in several(what, chosen)})


def identity_pair(identities: Iterable[Identity]) -> tuple[bool, bool]:
    chosen = flags("identity", identities, Identity)
    return bool(chosen & 1), bool(chosen & 2)


def count(what: str, number: int, least: int = 1) -> int:
    if isinstance(number, bool) or not isinstance(number, int) or not least <= number <= MAX_COUNT:
        raise InvalidError(f"{what} must be a whole number of at least {least}, not {number!r}")
    return number


def raw(content: str | bytes) -> bytes:
    """Text as UTF-8, with the bytes that surrogates stand for in names and output."""
    if isinstance(content, str):
        return content.encode(errors="surrogateescape")
    return content if isinstance(content, bytes) else bytes(memoryview(content))

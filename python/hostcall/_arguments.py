"""Turning what a guest sent, which has passed the schema, into the hinted types. Each converter
still refuses a value of another shape, which is how a union finds its branch."""

import base64
import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

# What unions have made of containers during one call, so that nested ones take linear time.
Memo = dict[tuple[int, int], Any]
Converter = Callable[[Any, Memo], Any]

BYTES_SCHEMA = {"type": "string", "contentEncoding": "base64", "x-bytes": True}


class Mismatch(Exception):
    def __init__(self, expected: str = "", *, complaint: str = "") -> None:
        self.complaint = complaint or f"expected {expected}"
        self.path = ""

    def under(self, step: str) -> None:
        self.path = step + self.path


def unchanged(value: Any, memo: Memo) -> Any:
    return value


def exactly(kind: type, expected: str) -> Converter:
    def convert(value: Any, memo: Memo) -> Any:
        if type(value) is not kind:
            raise Mismatch(expected)
        return value

    return convert


def to_int(value: Any, memo: Memo) -> int:
    if type(value) is int:
        return value
    if type(value) is float and value.is_integer():
        return int(value)
    raise Mismatch("an integer")


def to_float(value: Any, memo: Memo) -> float:
    if type(value) is float:
        return value
    if type(value) is int:
        with contextlib.suppress(OverflowError):
            return float(value)
    raise Mismatch("a number that fits a float")


def to_bytes(value: Any, memo: Memo) -> bytes:
    if type(value) is bytes:
        return value
    if type(value) is str:
        with contextlib.suppress(ValueError):
            return base64.b64decode(value, validate=True)
    raise Mismatch("bytes, or base64")


def to_int_key(value: Any, memo: Memo) -> int:
    try:
        return int(value)
    except ValueError:
        raise Mismatch("an integer as a key") from None


def one_of(choices: Sequence[tuple[Any, Any]]) -> Converter:
    """Takes pairs of what is sent and what it stands for."""

    def convert(value: Any, memo: Memo) -> Any:
        for sent, meant in choices:
            if sent == value and isinstance(sent, bool) == isinstance(value, bool):
                return meant
        raise Mismatch("one of the listed values")

    return convert


def _convert_items(converters: Iterable[Converter], items: list[Any], memo: Memo) -> list[Any]:
    made: list[Any] = []
    try:
        for convert, item in zip(converters, items, strict=True):
            made.append(convert(item, memo))
    except Mismatch as mismatch:
        mismatch.under(f"[{len(made)}]")
        raise
    return made


def many(item: Converter, build: Callable[[Any], Any]) -> Converter:
    def convert(value: Any, memo: Memo) -> Any:
        if type(value) is not list:
            raise Mismatch("an array")
        return build(_convert_items([item] * len(value), value, memo))

    return convert


def row(items: Sequence[Converter], build: Callable[[Any], Any]) -> Converter:
    def convert(value: Any, memo: Memo) -> Any:
        if type(value) is not list or len(value) != len(items):
            raise Mismatch(f"an array of {len(items)}")
        return build(_convert_items(items, value, memo))

    return convert


def record(
    fields: Mapping[str, Converter], required: frozenset[str], others: Converter | None
) -> Converter:
    def convert(value: Any, memo: Memo) -> Any:
        if type(value) is not dict or not required <= value.keys():
            raise Mismatch("an object with the required properties")
        made = {}
        try:
            for name, item in value.items():
                field = fields.get(name, others)
                if field is None:
                    raise Mismatch("no such property")
                made[name] = field(item, memo)
        except Mismatch as mismatch:
            mismatch.under(f".{name[:80]}")
            raise
        return made

    return convert


def chain(first: Converter, second: Converter) -> Converter:
    return lambda value, memo: second(first(value, memo), memo)


def or_none(convert: Converter) -> Converter:
    return lambda value, memo: None if value is None else convert(value, memo)


def one_name(aliases: Sequence[str], required: bool) -> Converter:
    def convert(value: Any, memo: Memo) -> Any:
        given = len(value.keys() & aliases)
        if given > 1 or (required and not given):
            raise Mismatch("one of the properties " + ", ".join(f'"{each}"' for each in aliases))
        return value

    return convert


def completed(
    members: Converter, names: Mapping[str, str], defaults: Mapping[str, Callable[[Any], Any]]
) -> Converter:
    """Renames the properties that are aliases, and makes the defaults of those not sent."""

    def convert(value: Any, memo: Memo) -> Any:
        sent = members(value, memo)
        if hidden := sent.keys() & (set(names.values()) - names.keys()):
            raise Mismatch(f'no property "{min(hidden)}"')
        made = {names.get(name, name): item for name, item in sent.items()}
        for name, default in defaults.items():
            if name not in made:
                made[name] = default(made)
        return made

    return convert


def mapping(key: Converter, item: Converter) -> Converter:
    members = record({}, frozenset(), item)
    return lambda value, memo: {key(name, memo): v for name, v in members(value, memo).items()}


def union(branches: Sequence[Converter], exact: frozenset[type]) -> Converter:
    """A value whose own type is in `exact` stays as it is; another takes the first that fits."""

    def choose(value: Any, memo: Memo) -> Any:
        mismatches = []
        for branch in branches:
            try:
                return branch(value, memo)
            except Mismatch as mismatch:
                mismatches.append(mismatch)
        # The branch that got furthest is the one that the guest most likely meant.
        return max(mismatches, key=lambda each: (len(each.path), len(each.complaint)))

    def convert(value: Any, memo: Memo) -> Any:
        if type(value) in exact:
            return value
        key = id(branches), id(value)
        if key not in memo:
            memo[key] = choose(value, memo)
        if isinstance(memo[key], Mismatch):
            mismatch = Mismatch(complaint=memo[key].complaint)  # a copy, since its path will grow
            mismatch.under(memo[key].path)
            raise mismatch
        return memo[key]

    return convert

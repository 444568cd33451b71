"""The standard library's types that travel as text: dates, times, decimals, UUIDs and paths."""

import datetime
import decimal
import os
import pathlib
import re
import uuid
from collections.abc import Callable
from typing import Any

from ._arguments import Converter, Memo, Mismatch

# A guest could otherwise send "1e999999999", which takes gigabytes as an int or as text.
MAX_DECIMAL_EXPONENT = 10_000

_DURATION = re.compile(
    r"(?P<sign>-?)P(?=.)(?:(?P<weeks>\d+)W)?(?:(?P<days>\d+)D)?(?:T(?=.)(?:(?P<hours>\d+)H)?"
    r"(?:(?P<minutes>\d+)M)?(?:(?P<seconds>\d+(?:\.\d+)?)S)?)?"
)


def _parser(parse: Callable[[str], Any], expected: str, *, numbers: bool = False) -> Converter:
    def convert(value: Any, memo: Memo) -> Any:
        if type(value) is not str and not (numbers and type(value) in (int, float)):
            raise Mismatch(expected)
        try:
            return parse(str(value))
        except (ValueError, ArithmeticError):
            raise Mismatch(expected) from None

    return convert


def _iso(kind: Any, example: str) -> Converter:
    def parse(text: str) -> Any:
        return kind.fromisoformat(re.sub("[Zz]$", "+00:00", text))  # Python 3.10 has no Z

    return _parser(parse, f'an ISO 8601 {kind.__name__}, such as "{example}"')


def _duration(text: str) -> datetime.timedelta:
    match = _DURATION.fullmatch(text)
    if not match:
        return datetime.timedelta(seconds=float(text))
    parts = match.groupdict("0")
    sign = -1 if parts.pop("sign") else 1
    return sign * datetime.timedelta(**{unit: float(count) for unit, count in parts.items()})


def _decimal(text: str) -> decimal.Decimal:
    number = decimal.Decimal(text)
    if not number.is_finite() or abs(number.adjusted()) > MAX_DECIMAL_EXPONENT:
        raise ValueError(text)
    return number


def _path(kind: type) -> Converter:
    def parse(text: str) -> Any:
        if "\0" in text:
            raise ValueError(text)
        return kind(text)

    return _parser(parse, "a path")


# Each type's format in a schema, and its converter.
TEXT_TYPES: dict[type, tuple[str, Converter]] = {
    datetime.datetime: ("date-time", _iso(datetime.datetime, "2024-02-29T13:30:00Z")),
    datetime.date: ("date", _iso(datetime.date, "2024-02-29")),
    datetime.time: ("time", _iso(datetime.time, "13:30:00")),
    datetime.timedelta: (
        "duration",
        _parser(_duration, 'seconds, or a duration such as "P1DT2H30M"', numbers=True),
    ),
    decimal.Decimal: ("decimal", _parser(_decimal, 'a decimal, such as "1.10"', numbers=True)),
    uuid.UUID: ("uuid", _parser(uuid.UUID, "a UUID")),
    **{
        kind: ("path", _path(kind))
        for kind in (pathlib.Path, pathlib.PosixPath, pathlib.PurePath, pathlib.PurePosixPath)
    },
    os.PathLike: ("path", _path(pathlib.Path)),
}
ALSO_NUMBERS = (decimal.Decimal, datetime.timedelta)


def _duration_text(duration: datetime.timedelta) -> str:
    size = abs(duration)
    minutes, seconds = divmod(size.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    fraction = f".{size.microseconds:06}".rstrip("0").rstrip(".")
    clock = (f"{hours}H" if hours else "") + (f"{minutes}M" if minutes else "")
    if seconds or fraction or not (clock or size.days):
        clock += f"{seconds}{fraction}S"
    sign = "" if size == duration else "-"
    return sign + "P" + (f"{size.days}D" if size.days else "") + (f"T{clock}" if clock else "")


def as_text(value: object) -> str | None:
    """None if `value` has none of these types."""
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return _duration_text(value)
    if isinstance(value, (decimal.Decimal, uuid.UUID)):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return None

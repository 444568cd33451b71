"""Keeps the text of programs that have no file, for tracebacks and inspect to quote."""

from __future__ import annotations

import io
import linecache
import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable, Iterator

# A text is kept only while some of its code lives, so a long session does not grow.
_living: dict[str, list[ref[CodeType]]] = {}


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from _code_objects(constant)


def compile_and_keep(
    source: str, filename: str, compile_text: Callable[[str, str], CodeType]
) -> CodeType:
    source = source[1:] if source.startswith("\ufeff") else source
    lines = io.StringIO(source if source.endswith("\n") else source + "\n", None).readlines()
    # Without a time, linecache never looks for the file.
    linecache.cache[filename] = len(source), None, lines, filename
    try:
        code = compile_text(source, filename)
    except BaseException as error:
        linecache.cache.pop(filename, None)
        if isinstance(error, SyntaxError) and not error.text and error.lineno:
            error.text = "".join(lines[error.lineno - 1 : error.lineno])
        raise

    parts = list(_code_objects(code))
    count = len(parts)

    def release(_: object, living: Any = _living, cache: Any = linecache.cache) -> None:
        nonlocal count
        count -= 1
        if count == 0:
            living.pop(filename, None)
            cache.pop(filename, None)

    _living[filename] = [ref(part, release) for part in parts]
    return code


def _suggestion(error: BaseException) -> str:
    """Python 3.10 and 3.11 suggest a name only in their own hook."""
    if sys.version_info >= (3, 12) or not isinstance(error, (NameError, AttributeError)):
        return ""
    stderr, sys.stderr = sys.stderr, io.StringIO()
    try:
        sys.__excepthook__(type(error), error, error.__traceback__)
        last_line = sys.stderr.getvalue().splitlines()[-1]
    finally:
        sys.stderr = stderr
    return last_line.partition(str(error))[2] if ". Did you mean: " in last_line else ""


def print_exception(kind: Any, error: BaseException, trace: Any) -> None:
    """Stands in for Python's own hook, which quotes only files."""
    try:
        import traceback

        text = "".join(traceback.format_exception(kind, error, trace))
        sys.stderr.write(f"{text[:-1]}{_suggestion(error)}\n")
    except Exception:  # the program left no memory, descriptor or stderr
        sys.__excepthook__(kind, error, trace)

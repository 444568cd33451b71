"""Keeps the text of programs for tracebacks and inspect to quote, and prints tracebacks."""

from __future__ import annotations

import io
import sys
from _weakref import ref

import host_tools_run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable, Iterator

# A text is kept only while some of its code lives, so a long session does not grow.
_living: dict[str, list[ref[CodeType]]] = {}
# The body of the latest class of each name, since a class does not know where it was written.
_classes: dict[str, CodeType] = {}
_CO_OPTIMIZED = 1
_OWN_FILES = __file__.rpartition("_")[0] + "_", __file__.rpartition("_")[0] + ".py"


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from _code_objects(constant)


def lines_of(source: str | bytes) -> list[str]:
    if isinstance(source, bytes):
        from importlib.util import decode_source

        source = decode_source(source)
    return io.StringIO(source if source.endswith("\n") else source + "\n", None).readlines()


def keep(source: str | bytes, filename: str) -> None:
    import linecache

    # Without a time, linecache never looks for the file.
    linecache.cache[filename] = len(source), None, lines_of(source), filename


def _file_of_class(kind: type) -> str | None:
    for member in vars(kind).values():
        code = member.__code__ if type(member) is type(keep) else None
        if code and code.co_filename in _living:
            if member.__qualname__ == f"{kind.__qualname__}.{member.__name__}":
                return code.co_filename
    return _classes[kind.__name__].co_filename if kind.__name__ in _classes else None


def _adapt_inspect(inspect: Any) -> None:
    from functools import wraps

    plain_getfile = inspect.getfile

    @wraps(plain_getfile)
    def getfile(object: Any) -> Any:
        is_ours = isinstance(object, type) and object.__module__ == "__main__"
        return (is_ours and _file_of_class(object)) or plain_getfile(object)

    inspect.getfile = getfile


def adapt(module: Any) -> None:
    if module.__name__ == "inspect":
        _adapt_inspect(module)
        return
    for filename, text in host_tools_run.texts.items():
        try:
            keep(text, filename)
        except (SyntaxError, ValueError):  # compile lets a comment hold bytes that are no text
            pass


def compile_and_keep(
    source: str, filename: str, compile_text: Callable[[str, str], tuple[CodeType, str]]
) -> CodeType:
    import linecache

    source = source[1:] if source.startswith("\ufeff") else source
    keep(source, filename)  # for the compiler's warnings
    try:
        code, text = compile_text(source, filename)
    except BaseException:
        linecache.cache.pop(filename, None)
        raise
    if text is not source:
        keep(text, filename)

    parts = list(_code_objects(code))
    _classes.update((part.co_name, part) for part in parts[1:] if not part.co_flags & _CO_OPTIMIZED)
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


def _tool_suggestion(error: BaseException) -> str:
    """For a tool's name that is misspelt, or lacks its server's."""
    name = getattr(error, "name", None)
    if type(error) is not NameError or not name:
        return ""
    from difflib import get_close_matches

    table = host_tools_run.part("json").decode(__import__("host_tools").__tools__)
    servers = {server: tools for server, tools in table.items() if isinstance(tools, dict)}
    found = [f"{server}.{name}" for server, tools in servers.items() if name in tools]
    found = found or get_close_matches(name, table.keys() - {name}, 1, 0.75)
    return f". Did you mean: {' or '.join(map(repr, found[:3]))}?" if found else ""


def _hide_own_frames(report: Any) -> None:
    """Also hides each error that the shim caught, since the one that it raised says the same."""
    waiting = [report]
    for report in waiting:
        for link in "__cause__", "__context__":
            earlier = getattr(report, link)
            if earlier and earlier.stack and earlier.stack[0].filename.startswith(_OWN_FILES):
                setattr(report, link, None)
            elif earlier:
                waiting.append(earlier)
        waiting += getattr(report, "exceptions", None) or ()
    for report in waiting:
        report.stack[:] = [f for f in report.stack if not f.filename.startswith(_OWN_FILES)]


def print_exception(kind: Any, error: BaseException, trace: Any) -> None:
    """Stands in for Python's own hook, which quotes only files and shows the shim's frames."""
    try:
        import traceback

        report = traceback.TracebackException(kind, error, trace)
        _hide_own_frames(report)
        text = "".join(report.format())
        text = text.replace(f'  File "{host_tools_run.work_directory}/', '  File "')
        has_hint = ". Did you " in text.splitlines()[-1]
        hint = "" if has_hint else _suggestion(error) or _tool_suggestion(error)
        sys.stderr.write(f"{text[:-1]}{hint}\n")
    except Exception:  # the program left no memory, descriptor or stderr
        sys.__excepthook__(kind, error, trace)

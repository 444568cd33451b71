"""Python's steps at exit, for a forked interpreter that must not return into its parent's code."""

from __future__ import annotations

import atexit
import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def _attempt(step: Callable[[], object]) -> None:
    try:
        step()
    except BaseException:  # at exit, one failure does not stop the other steps
        pass


def _flush_files() -> None:
    """Files that outlive the namespace, as when another module holds them."""
    import io

    for item in gc.get_objects():
        if type(item) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            _attempt(item.flush)


def finish(namespace: dict[str, Any]) -> None:
    if "host_tools_await" in sys.modules:
        _attempt(sys.modules["host_tools_await"].close_loop)
    if "threading" in sys.modules:
        _attempt(sys.modules["threading"]._shutdown)
    _attempt(atexit._run_exitfuncs)
    sys.last_type = sys.last_value = sys.last_traceback = None
    # Before any is collected, since a cycle may close a file ahead of its buffer.
    _flush_files()
    # Newest first, so that a finalizer still finds the modules and functions that it uses.
    for name in reversed(list(namespace)):
        if name != "__builtins__":
            namespace.pop(name, None)
    gc.collect()
    _attempt(lambda: sys.stdout.flush())
    _attempt(lambda: sys.stderr.flush())

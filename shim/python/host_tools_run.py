"""Runs a program as Python would, and adds its last expression's value and top-level await.

As a script it runs one file as __main__. Every run compiles this module, so what only some
programs need is in modules that are imported on first use.
"""

import _ast
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_HOME = os.path.dirname(os.path.abspath(__file__))
# No program can spell this name.
_VALUE = "<value>"
_CO_COROUTINE = 0x80
_INTERRUPTED = 130


def _part(name: str) -> "Any":
    if _HOME not in sys.path:
        sys.path.append(_HOME)
    return __import__("host_tools_" + name)


def _compile(source: "str | bytes", filename: str) -> "CodeType":
    flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        tree: Any = compile(source, filename, "exec", flags | _ast.PyCF_ONLY_AST, True)
        if tree.body and isinstance(tree.body[-1], _ast.Expr):
            last = tree.body[-1]
            place: Any = {name: getattr(last, name) for name in last._attributes}
            target = _ast.Name(_VALUE, _ast.Store(), **place)
            tree.body[-1] = _ast.Assign([target], last.value, **place)
        code: CodeType = compile(tree, filename, "exec", flags, True)
    except RecursionError:
        # Python compiles deeper expressions from text than from a tree.
        code = compile(source, filename, "exec", flags, True)
    return code


def _report(error: BaseException, filename: str) -> int:
    """Does what Python does with an uncaught exception, and returns the exit code."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        print(error.code, file=sys.stderr or sys.__stderr__)
        return 1
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename != filename:
        trace = trace.tb_next
    details = type(error), error.with_traceback(trace), trace
    sys.last_type, sys.last_value, sys.last_traceback = details
    hook = getattr(sys, "excepthook", sys.__excepthook__)
    if hook is sys.__excepthook__ and "host_tools_source" in sys.modules:
        hook = _part("source").print_exception
    try:
        hook(*details)
    except SystemExit as request:
        return _report(request, filename)
    except BaseException as fault:
        fault.__traceback__ = fault.__traceback__ and fault.__traceback__.tb_next
        print("Error in sys.excepthook:", file=sys.stderr)
        sys.__excepthook__(type(fault), fault, fault.__traceback__)
        print("\nOriginal exception was:", file=sys.stderr)
        sys.__excepthook__(*details)
    return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


def execute(
    source: "str | bytes", filename: str, namespace: "dict[str, Any]", message_bytes: int
) -> "tuple[int, dict[str, Any]]":
    """Returns the exit code, and the members of the value, which are empty if there is none.

    Bytes are the content of the file `filename`. Text needs no file, but a name of its own, and
    imports host_tools_source, which a process that forks interpreters should import first.
    """
    pid = os.getpid()
    try:
        if isinstance(source, str):
            code = _part("source").compile_and_keep(source, filename, _compile)
        else:
            code = _compile(source, filename)
        if code.co_flags & _CO_COROUTINE:
            _part("await").run(eval(code, namespace))
        else:
            exec(code, namespace)
        value = namespace.pop(_VALUE, None)
        if value is None or os.getpid() != pid:
            return 0, {}
        try:
            return 0, _part("value").members_of(value, message_bytes)
        except Exception:  # the program has succeeded, even if it left no memory or descriptor
            return 0, {}
    except BaseException as error:
        uncaught = error
    try:
        return _report(uncaught, filename), {}
    except Exception:  # stderr is closed or full
        return 1, {}


def forget_loop() -> None:
    """For a forked interpreter, which must not share its parent's event loop."""
    if "host_tools_await" in sys.modules:
        _part("await").forget_loop()


def finish(namespace: "dict[str, Any]") -> None:
    """Does what Python does at exit, for a caller that then uses os._exit."""
    _part("exit").finish(namespace)


def _main() -> int:
    message_bytes = int(os.environ.pop("HOSTCALL_MESSAGE_BYTES"))
    del sys.argv[0]
    del getattr(sys, "orig_argv", [])[-2:-1]
    path = sys.argv[0]
    with open(path, "rb") as file:
        source = file.read()
    if b"\0" in source:
        # Some versions of Python take this in a file, though compile never does.
        os.execv(sys.executable, [sys.executable, path])
    # Collecting what Python made as it started is a tenth of a short run. The cycle keeps those
    # modules alive, so that the exit still empties them of whatever the program put there.
    modules: list[object] = [*sys.modules.values()]
    modules.append(modules)
    gc.freeze()
    runner = sys.modules["host_tools_run"] = sys.modules["__main__"]
    program = sys.modules["__main__"] = type(sys)("__main__")
    vars(program).update(
        __loader__=type(runner.__loader__)("__main__", path),  # type: ignore[misc, call-arg]
        __annotations__={},
        __builtins__=sys.modules["builtins"],
        __file__=path,
        __cached__=None,
    )
    exit_code, members = execute(source, path, vars(program), message_bytes)
    if members:
        _part("value").send(members)
    if "host_tools_await" in sys.modules:
        sys.modules["host_tools_await"].close_loop()
    return exit_code


if __name__ == "__main__":
    sys.exit(_main())

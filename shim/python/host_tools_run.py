"""Runs a program as Python would, and adds its value, top-level await and the tools' bare names.

As a script it runs one file as __main__. Every run compiles this module, so what only some
programs need is in modules that are imported on first use.
"""

import _ast
import builtins
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_HOME = os.path.dirname(os.path.abspath(__file__))
_later_table = b""
_offered: "set[str]" = set()
# No program can spell these names.
VALUE, RETURNED, SUSPENDED = "<value>", "<returned>", "<suspended>"
_CO_COROUTINE = 0x80
_INTERRUPTED = 130
_FILE_FINDER = sys.path_hooks[-1]

work_directory = ""
# The part that adapts each module, once the program imports it.
adapters = {
    "matplotlib": "images",
    "matplotlib.figure": "images",
    "matplotlib.pyplot": "images",
    "PIL.Image": "images",
    "multiprocessing.spawn": "spawn",
    "linecache": "source",
}
# The text of a program that has a file, under its brief name and under its path.
texts: "dict[str, str | bytes]" = {}


def part(name: str) -> "Any":
    if _HOME not in sys.path:
        sys.path.append(_HOME)
    return __import__("host_tools_" + name)


class FirstFinder:
    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        return part("imports").find_adapted(name, path, target) if name in adapters else None


class _LastFinder:
    """Finds modules of the working directory. On sys.path they could shadow others."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        for folder in path or (work_directory, "."):
            try:
                # A new finder, since an old one may miss a file that was just written.
                spec = _FILE_FINDER(os.path.abspath(folder)).find_spec(name)
            except (ImportError, OSError):
                continue
            if spec:
                return part("imports").admit(spec)
        return None


def add_finders() -> None:
    if FirstFinder not in sys.meta_path:
        sys.meta_path[:] = FirstFinder, *sys.meta_path, _LastFinder
    for name in adapters.keys() & sys.modules.keys():
        part(adapters[name]).adapt(sys.modules[name])


def _names_read(tree: "Any") -> "set[str]":
    """Leaves out those that a statement at the top has surely bound by then."""
    read, bound = set(), set()
    for statement in tree.body:
        nodes = [statement]
        for node in nodes:
            if type(node) is list:
                nodes += node
            elif type(node) is _ast.Name:
                if type(node.ctx) is _ast.Del:
                    bound.discard(node.id)
                elif type(node.ctx) is _ast.Load and node.id not in bound:
                    read.add(node.id)
            elif isinstance(node, _ast.AST):
                nodes += vars(node).values()
        bound.add(getattr(statement, "name", ""))
        if type(statement) is _ast.Assign:
            bound.update(getattr(target, "id", "") for target in statement.targets)
    return read


def replace_tools(table: str) -> None:
    """Gives the shim another table of tools, in a session whose servers have changed theirs."""
    global _later_table
    if table.encode() == _later_table:
        return
    shim = __import__("host_tools")
    _later_table = table.encode()
    vars(shim)["__tools__"] = table
    if "aio" in vars(shim):
        sys.modules["host_tools_names"].refurnish(table)
    # Functions of earlier programs use these too, so they are bound again and not just removed.
    for name in _offered & set(dir(shim) if _offered else ()):
        setattr(builtins, name, getattr(shim, name))


def offer_tools(code: "CodeType", tree: "Any") -> None:
    """Makes builtins of the tools that the code names, so that its own names come first. A lookup
    at the moment of use would slow every global name of every program."""
    parts = [code]
    names: set[str] = set()
    for inner in parts:
        names.update(inner.co_names)
        parts += (constant for constant in inner.co_consts if type(constant) is type(code))
    names.difference_update(vars(builtins), (VALUE, RETURNED, SUSPENDED))
    if not names:
        return
    try:
        # Searching the text of the shim's table is far cheaper than importing the shim.
        with open(_HOME + "/host_tools.py", "rb") as file:
            table = file.read() + _later_table + b'"host_tools":"HostToolError":"call":'
        # It spells other letters than ASCII's as escapes.
        names = {name for name in names if not name.isascii() or b'"%s":' % name.encode() in table}
        for name in names & _names_read(tree) if names and tree else names:
            shim = __import__("host_tools")
            if name == "host_tools" or name in dir(shim):
                setattr(builtins, name, shim if name == "host_tools" else getattr(shim, name))
                _offered.add(name)
    except (OSError, ImportError):
        pass  # With no descriptor to spare, a program can still free some.


def parse(source: "str | bytes", filename: str) -> "Any":
    return compile(source, filename, "exec", _ast.PyCF_ONLY_AST, True)


def allow_awaiting(tree: "Any", source: "str | bytes") -> None:
    text = source if isinstance(source, str) else source.decode("latin-1")
    if "await" in text or "asyncio" in text:
        part("awaitable").rewrite(tree)


def keep_last_value(tree: "Any") -> None:
    if tree.body and isinstance(tree.body[-1], _ast.Expr):
        last = tree.body[-1]
        place: Any = {name: getattr(last, name) for name in last._attributes}
        target = _ast.Name(VALUE, _ast.Store(), **place)
        tree.body[-1] = _ast.Assign([target], last.value, **place)


def to_code(program: "Any", filename: str) -> "CodeType":
    code: CodeType = compile(program, filename, "exec", _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    return code


def _compile(source: "str | bytes", filename: str) -> "tuple[CodeType, str | bytes]":
    """Also returns the text that the code's columns refer to."""
    code = tree = refusal = None
    try:
        tree = parse(source, filename)
        allow_awaiting(tree, source)
        keep_last_value(tree)
        code = to_code(tree, filename)
    except RecursionError:
        pass
    except SyntaxError as error:
        refusal = error
    if refusal:
        code, tree, source = part("syntax").compile_leniently(source, filename, refusal)
    # Python compiles deeper expressions from text than from a tree.
    code = code or to_code(source, filename)
    offer_tools(code, tree)
    return code, source


def evaluate(source: "str | bytes", filename: str, namespace: "dict[str, Any]") -> "Any":
    """Runs the program, and returns its value."""
    if isinstance(source, str):
        code = part("source").compile_and_keep(source, filename, _compile)
    else:
        code, text = _compile(source, filename)
        texts[filename] = texts[namespace["__file__"]] = text
        if "linecache" in sys.modules:
            part("source").adapt(sys.modules["linecache"])
    try:
        if code.co_flags & _CO_COROUTINE:
            part("await").run(eval(code, namespace))
        else:
            exec(code, namespace)
    finally:
        value, returned = namespace.pop(VALUE, None), namespace.pop(RETURNED, None)
        namespace.pop(SUSPENDED, None)
    return returned[0] if returned else value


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
    try:
        source = part("source")
        hook = source.print_exception if hook is sys.__excepthook__ else hook
    except Exception:  # the program left no memory or descriptor
        pass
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

    Bytes are the content of the namespace's `__file__`. Text needs no file, but a name of its own,
    and imports host_tools_source, which a process that forks interpreters should import first.
    """
    pid = os.getpid()
    try:
        value = evaluate(source, filename, namespace)
        if value is None or os.getpid() != pid:
            return 0, {}
        try:
            return 0, part("value").members_of(value, message_bytes)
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
        part("await").forget_loop()


def finish(namespace: "dict[str, Any]") -> None:
    """Does what Python does at exit, for a caller that then uses os._exit."""
    part("exit").finish(namespace)


def _main() -> int:
    global work_directory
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
        __builtins__=builtins,
        __file__=path,
        __cached__=None,
    )
    work_directory = os.getcwd()
    add_finders()
    exit_code, members = execute(source, os.path.basename(path), vars(program), message_bytes)
    if members:
        part("value").send(members)
    if "host_tools_await" in sys.modules:
        sys.modules["host_tools_await"].close_loop()
    return exit_code


if __name__ == "__main__":
    sys.exit(_main())

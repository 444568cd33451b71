"""What the two finders of host_tools_run do once they have found something."""

from __future__ import annotations

import os
import sys

import host_tools_run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_HOME = os.path.dirname(__file__)
_admitted: set[str] = set()
_sought: set[str] = set()


class _Loader:
    """Stands in for a module's loader until the module is loaded, which `load` then does."""

    def __init__(self, spec: Any, load: Callable[[Any, Any], None]) -> None:
        self.spec, self.loader, self.load = spec, spec.loader, load

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("loader"), name)

    def exec_module(self, module: Any) -> None:
        self.spec.loader = module.__loader__ = self.loader
        self.load(self.loader, module)


def _load_and_adapt(loader: Any, module: Any) -> None:
    adapter = host_tools_run.part(host_tools_run.adapters[module.__name__])
    getattr(adapter, "prepare", id)(module)
    loader.exec_module(module)
    try:
        adapter.adapt(module)
    except AttributeError:  # another module of the same name
        pass


def find_adapted(name: str, path: Any, target: Any) -> Any:
    # Another library's hook may ask every finder in turn, as this one does.
    if name in _sought:
        return None
    _sought.add(name)
    try:
        for finder in sys.meta_path:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    loader: Any = _Loader(spec, _load_and_adapt)
                    spec.loader = loader
                return spec
        return None
    finally:
        _sought.discard(name)


def _is_library_loading() -> bool:
    """Whether the import comes from a library that tries its optional modules as it loads."""
    frame: Any = sys._getframe()
    while frame:
        filename = frame.f_code.co_filename
        if frame.f_code.co_name == "<module>" and not filename.startswith("<frozen"):
            own = host_tools_run.work_directory + "/", _HOME + "/"
            is_own = filename.startswith(own) or frame.f_globals.get("__name__") in _admitted
            return os.path.isabs(filename) and not is_own
        frame = frame.f_back
    return False


def _offer_tools(path: str) -> None:
    try:
        with open(path, "rb") as file:
            source = file.read()
        import warnings

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = host_tools_run.parse(source, path)
            code = host_tools_run.to_code(tree, path)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return  # the import itself says what is wrong
    host_tools_run.offer_tools(code, tree)


def admit(spec: Any) -> Any:
    """Returns the spec of a module of the working directory, unless it would stand in for another.
    For example, subprocess takes a module named msvcrt to mean that it runs on Windows."""
    if spec.name in getattr(sys, "stdlib_module_names", ()) or _is_library_loading():
        return None
    _admitted.add(spec.name)
    if spec.origin and spec.origin.endswith(".py"):
        _offer_tools(spec.origin)
    return spec


def move_modules(moved: Callable[[str], str]) -> None:
    """In a session's fork, a package finds its further modules in the fork's own directory."""
    if not _admitted:
        return  # touching every module would copy every page that holds one
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _admitted:
            members = getattr(module, "__dict__", {})
            if "__path__" in members:
                members["__path__"] = [moved(folder) for folder in members["__path__"]]
            if members.get("__file__"):
                members["__file__"] = moved(members["__file__"])

"""An interpreter of a session: it runs the monitor's programs one by one, in one `__main__`."""

from __future__ import annotations

import builtins
import gc
import io
import linecache  # noqa: F401  # here, so that no fork imports it again
import os
import stat
import sys
from _thread import get_ident

# Imported here, so that no fork compiles them again.
import host_tools_exit  # noqa: F401
import host_tools_run
import host_tools_source  # noqa: F401
import host_tools_value  # noqa: F401
from host_tools_checkpoint import Checkpoint, disown_checkpoint, shim_fifos
from host_tools_descriptors import moved, replace
from host_tools_fifos import Commands, path_of, report
from host_tools_processes import clock_tick
from host_tools_run import execute, finish, forget_loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any, NoReturn
else:
    import _signal as signal

_CLOSE_SECONDS = 0.005


def _copy_directory(source: str, target: str) -> None:
    os.makedirs(target, exist_ok=True)
    if not os.listdir(source):
        return
    import shutil

    def copy_file(old: str, new: str) -> None:
        # A FIFO or a socket holds nothing to copy.
        if stat.S_ISREG(os.lstat(old).st_mode):
            shutil.copy2(old, new)

    try:
        shutil.copytree(source, target, symlinks=True, copy_function=copy_file, dirs_exist_ok=True)
    except OSError as fault:
        shutil.rmtree(target, ignore_errors=True)
        raise OSError(fault.args[0][0][2]) if isinstance(fault, shutil.Error) else fault from None
    for folder, folders, files in os.walk(target):
        for link in filter(os.path.islink, (f"{folder}/{name}" for name in folders + files)):
            old = os.readlink(link)
            if moved(old, source, target) != old:
                os.unlink(link)
                os.symlink(moved(old, source, target), link)


def _current_directory() -> str:
    """Empty if it has been removed or locked."""
    try:
        return os.getcwd() if os.access(".", os.X_OK) else ""
    except OSError:
        return ""


def _replace_in_os(function: Any) -> None:
    # Named so that pickle finds it, as in `pool.map(os.system, commands)`.
    function.__module__, function.__qualname__ = "os", function.__name__
    function.__doc__ = getattr(os, function.__name__).__doc__
    setattr(os, function.__name__, function)


class Interpreter:
    def __init__(self, number: int) -> None:
        self.number = number
        self.pid = 0
        self.thread = get_ident()
        self.commands = Commands(number)
        self.directory = ""
        self.was_signalled = False
        self.interrupt_handler: Any = signal.default_int_handler
        self.is_frozen = False
        # The monitor's module is kept, because its functions are still on the stack.
        self.monitor = sys.modules["__main__"]
        sys.modules["__main__"] = main = type(sys)("__main__")
        self.namespace = vars(main)
        self.namespace["__builtins__"] = builtins
        sys.argv[:] = [""]
        signal.signal(signal.SIGINT, self.note_signal)
        self.adapt_os()
        host_tools_run.adapters["inspect"] = "source"
        host_tools_run.add_finders()

    def adapt_os(self) -> None:
        plain_system, plain_wait = os.system, os.wait

        def system(command: Any) -> int:
            # The C library ignores SIGINT while the command runs.
            was_running = self.is_running_program()
            status = plain_system(command)
            if was_running and not self.is_running_program():
                raise KeyboardInterrupt
            return status

        def wait() -> tuple[int, int]:
            disown_checkpoint()
            return plain_wait()

        _replace_in_os(system)
        _replace_in_os(wait)

    def is_running_program(self) -> bool:
        """Whether this thread runs a program that the monitor has not interrupted."""
        if (os.getpid(), get_ident()) != (self.pid, self.thread):
            return False
        try:
            return os.path.getsize(path_of(self.number, "execution")) > 0
        except OSError:
            return False

    def note_signal(self, *_: object) -> None:
        self.was_signalled = True

    def serve(self) -> NoReturn:
        try:
            self.begin(self.number, None)
            while True:
                command = self.receive()
                if command["checkpoint"] and not self.take_checkpoint():
                    continue
                if "code" in command:
                    is_new_fork = self.is_frozen
                    self.execute(command)
                    del command
                    if is_new_fork:
                        # Many forks are closed after one program, and need no second checkpoint.
                        self.commands.wait(_CLOSE_SECONDS)
                    self.take_checkpoint()
        except BaseException:
            sys.__excepthook__(*sys.exc_info())
        finally:
            os._exit(1)

    def receive(self) -> dict[str, Any]:
        while True:
            try:
                return self.commands.receive()
            except BaseException as error:
                # A signal handler that a program left behind may raise anything.
                if isinstance(error, MemoryError) or not self.commands.is_open():
                    raise

    def take_checkpoint(self) -> bool:
        """False in an interpreter that the checkpoint has forked since."""
        checkpoint = Checkpoint(self.number, self.commands)
        number = checkpoint.take()
        if number is not None:
            self.begin(number, checkpoint)
        return number is None

    def begin(self, number: int, checkpoint: Checkpoint | None) -> None:
        is_fork = number != self.number
        if is_fork:
            # A collection would write to every object, and so copy every page.
            gc.freeze()
            self.is_frozen = True
        self.number, self.pid, self.commands = number, os.getpid(), Commands(number)
        os.setsid()
        os.environ["HOSTCALL_SESSION"] = path_of(number, "execution")
        try:
            self.move_to(self.receive()["directory"], is_fork, checkpoint)
        except Exception as fault:
            report(number, "failed", f"cannot prepare the working directory: {fault}")
            os._exit(1)
        report(number, "ready", self.pid, clock_tick())

    def move_to(self, directory: str, is_fork: bool, checkpoint: Checkpoint | None) -> None:
        old, current = self.directory, _current_directory()
        self.directory = host_tools_run.work_directory = new = os.path.realpath(directory)
        self.attach_streams()
        if is_fork:
            os.makedirs(old, exist_ok=True)
            _copy_directory(old, new)
            sys.path[:] = [moved(p, old, new) if isinstance(p, str) else p for p in sys.path]
            if "host_tools_imports" in sys.modules:
                sys.modules["host_tools_imports"].move_modules(lambda path: moved(path, old, new))
        if is_fork or not checkpoint:
            self.enter(moved(current, old, new) if is_fork else "")
        if checkpoint:
            checkpoint.restore(old, new)
            forget_loop()

    def enter(self, directory: str) -> None:
        try:
            os.chdir(directory)
        except OSError:
            os.makedirs(self.directory, exist_ok=True)
            if not os.access(self.directory, os.X_OK):
                os.chmod(self.directory, 0o700)
            os.chdir(self.directory)
        os.environ["PWD"] = os.getcwd()

    def attach_streams(self) -> None:
        """Undoes an earlier program's closing or redirecting of the standard streams."""
        replace(0, os.devnull, os.O_RDONLY)
        for fd, name in (1, "stdout"), (2, "stderr"):
            replace(fd, path_of(self.number, name), os.O_WRONLY)
        for fd, name in enumerate(("stdin", "stdout", "stderr")):
            try:
                if not getattr(getattr(sys, name, None), "closed", False):
                    continue
            except ValueError:  # it was detached
                pass
            raw = io.FileIO(fd, "w" if fd else "r", closefd=False)
            errors = "backslashreplace" if fd == 2 else "surrogateescape"
            stream = io.TextIOWrapper(raw, "utf-8", errors, write_through=True)
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)

    def execute(self, command: dict[str, Any]) -> None:
        final = command["final"]
        try:
            self.attach_streams()
            if not _current_directory():
                self.enter("")
            if command.get("tools"):
                host_tools_run.replace_tools(command["tools"])
        except (OSError, ImportError):
            pass  # With no descriptor or room to spare, a program can still free some.
        if final:
            self.save_program(command["code"])
        elif self.is_frozen:
            gc.unfreeze()
            self.is_frozen = False
        exit_code, value = self.run(command)
        if final or os.getpid() != self.pid:
            finish(self.namespace)
        if os.getpid() != self.pid:
            os._exit(exit_code)
        reply_fifos = [fifo.path for fifo in shim_fifos() if hasattr(fifo, "name")]
        report(self.number, "done", exit_code, value, reply_fifos)
        if final:
            os._exit(exit_code)

    def save_program(self, code: str) -> None:
        """A plain program has a file, which multiprocessing's `spawn` reads."""
        path = path_of(self.number, "py")
        try:
            with open(path, "wb") as file:
                file.write(code if isinstance(code, bytes) else code.encode())
        except (OSError, ValueError):
            return
        self.namespace["__file__"] = sys.argv[0] = path

    def run(self, command: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        outcome: tuple[int, dict[str, Any]] = 128 + signal.SIGINT, {}
        name = f"<execution {command['number']}>"
        try:
            signal.signal(signal.SIGINT, self.interrupt_handler)
            # The monitor empties this file before it interrupts, which may be before we began.
            if not self.was_signalled or os.path.getsize(path_of(self.number, "execution")):
                outcome = execute(command["code"], name, self.namespace, command["message_bytes"])
        except KeyboardInterrupt:
            pass
        while True:
            try:
                handler = signal.signal(signal.SIGINT, self.note_signal)
                break
            except KeyboardInterrupt:
                pass
        if handler is not None and handler != self.note_signal:
            self.interrupt_handler = handler
        self.was_signalled = False
        return outcome

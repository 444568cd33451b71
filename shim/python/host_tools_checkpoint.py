"""A checkpoint: a sleeping fork of an interpreter, which runs no program.

On the monitor's word it forks a new interpreter, either to replace one that died or as a fork of
the session. It stays as it is, so it can do so again.
"""

from __future__ import annotations

import os
import sys

import host_tools_calls
from host_tools_descriptors import Descriptors
from host_tools_fifos import path_of, report, reports
from host_tools_processes import clock_tick, send_signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any
else:
    # The signal module imports enum, which would slow the start and every fork.
    import _signal as signal

WAKE = signal.SIGUSR1
_LEAVE = signal.SIGUSR2
_ALL_SIGNALS = signal.valid_signals()

# The checkpoint, while it is a child of this process.
_child = 0
_is_own_fork = False


def fork() -> int:
    global _is_own_fork
    _is_own_fork = True
    try:
        if sys.version_info < (3, 12):
            return os.fork()
        import warnings

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            return os.fork()
    finally:
        _is_own_fork = False


def _reap(pid: int) -> None:
    try:
        if pid:
            os.waitpid(pid, 0)
    except ChildProcessError:
        pass


def disown_checkpoint() -> None:
    """A program that forks or calls os.wait may wait until it has no children left, so the
    checkpoint must not be one. Moving it costs a second fork, which other programs are spared."""
    global _child
    if not _is_own_fork:
        child, _child = _child, 0
        if send_signal(child, _LEAVE):
            _reap(child)


os.register_at_fork(before=disown_checkpoint)


def shim_fifos() -> list[Any]:
    process = host_tools_calls._process
    return [fifo for fifo in (process.requests, *process.fifos) if fifo] if process else []


def _is_intact(fifo: Any) -> bool:
    try:
        return bool(os.fstat(fifo.fd)[1:3] == fifo.identity)
    except OSError:
        return False


class Checkpoint:
    def __init__(self, number: int, commands: Any) -> None:
        self.number = number
        self.own = {fifo.fd for fifo in (commands, *shim_fifos()) if _is_intact(fifo)}
        self.descriptors = Descriptors({*self.own, reports.fileno()})
        random = sys.modules.get("random")
        self.random_state = getattr(random, "getstate", lambda: None)()
        pools = sys.modules.get("concurrent.futures.thread")
        workers = list(getattr(pools, "_threads_queues", ()))
        self.pools = [worker._args[0] for worker in workers if getattr(worker, "_args", None)]

    def take(self) -> int | None:
        """Returns None in the interpreter. It returns again in each new interpreter that the
        checkpoint forks, with that one's number."""
        global _child
        stale, _child = _child, 0
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ALL_SIGNALS)
        tick, pid = clock_tick(), 0
        try:
            try:
                pid = self.fork_and_let_go()
            except OSError:
                pass
            else:
                if pid == 0:
                    return self.sleep()
            _child = pid
            report(self.number, "checkpoint", pid, tick)
            # The monitor kills it when it hears that the execution is over.
            _reap(stale)
            return None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def fork_and_let_go(self) -> int:
        # The next program may bind a port again at once, so it waits until the child has let go.
        pipe = os.pipe() if self.descriptors.files or self.descriptors.connections else ()
        pid = 0
        try:
            pid = fork()
            if pid == 0:
                for fd in self.own:
                    os.close(fd)
                self.descriptors.let_go()
        finally:
            if pipe:
                os.close(pipe[1])
                if pid:
                    os.read(pipe[0], 1)
                os.close(pipe[0])
        return pid

    def sleep(self) -> int:
        try:
            # Out of reach of a program that signals its own process group.
            os.setpgid(0, 0)
            self.child_handler = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            children: dict[int, int] = {}
            while True:
                received = signal.sigwait({WAKE, _LEAVE, signal.SIGCHLD})
                if received == WAKE:
                    number = self.fork_interpreter(children)
                    if number is not None:
                        return number
                elif received == _LEAVE:
                    self.leave_parent()
                    children.clear()
                else:
                    self.report_exits(children)
        except BaseException:
            os._exit(1)

    def fork_interpreter(self, children: dict[int, int]) -> int | None:
        order = path_of(os.getpid(), "order")
        try:
            number = int(os.readlink(order))
            os.unlink(order)
        except OSError:
            return None
        try:
            pid = fork()
        except OSError as fault:
            report(number, "failed", f"cannot fork the interpreter: {fault}")
            return None
        if pid:
            children[pid] = number
            return None
        if self.child_handler is not None:
            signal.signal(signal.SIGCHLD, self.child_handler)
        return number

    def leave_parent(self) -> None:
        try:
            pid = fork()
        except OSError:
            os._exit(1)
        if pid:
            report(self.number, "moved", os.getpid(), pid)
            os._exit(0)

    def report_exits(self, children: dict[int, int]) -> None:
        while children:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            if pid in children:
                report(children.pop(pid), "exited", pid, status)

    def restore(self, old_directory: str, new_directory: str) -> None:
        """Mends, in a new interpreter, what forking gets wrong."""
        self.descriptors.reopen(old_directory, new_directory)
        # A pool that counts on threads which are gone would never run its next task.
        for pool in filter(None, (reference() for reference in self.pools)):
            pool._threads = set()
            pool._work_queue = type(pool._work_queue)()
            pool._idle_semaphore = type(pool._idle_semaphore)(0)
        if old_directory == new_directory:
            if self.random_state:
                sys.modules["random"].setstate(self.random_state)
            return
        # `random` reseeds itself.
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(memoryview(os.urandom(16)).cast("I").tolist())
        # What these would clean up, such as a temporary directory, is still the parent's.
        if "weakref" in sys.modules:
            sys.modules["weakref"].finalize._registry.clear()

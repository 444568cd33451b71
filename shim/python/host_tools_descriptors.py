"""A program's open files, as a checkpoint holds them and a new interpreter gets them back.

A forked process shares its parent's descriptors. A checkpoint that kept them would hold pipes
open, ports bound and locks taken after the program had let go, and would see its offsets move.
"""

from __future__ import annotations

import fcntl
import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Container

_MAP_FIXED = 0x10


def moved(path: str, old: str, new: str) -> str:
    """Where a path is once the directory `old` has been copied to `new`."""
    return new + path[len(old) :] if (path + "/").startswith(old + "/") else path


def replace(fd: int, path: str, flags: int) -> None:
    opened = os.open(path, flags)
    if opened != fd:
        os.dup2(opened, fd, fd <= 2 or os.get_inheritable(fd))
        os.close(opened)
    elif fd <= 2:
        os.set_inheritable(fd, True)


def _copy_nameless(fd: int, flags: int, directory: str) -> None:
    import shutil
    import tempfile

    with open(f"/proc/self/fd/{fd}", "rb") as source, tempfile.TemporaryFile(dir=directory) as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        replace(fd, f"/proc/self/fd/{copy.fileno()}", flags)


def _move_shared_maps(old: str, new: str) -> None:
    """Through a shared map, such as SQLite's, a fork would write to its parent's file."""
    try:
        with open("/proc/self/maps", "rb") as file:
            lines = file.read().split(b"\n")
    except OSError:
        return
    prefix = os.fsencode(old + "/")
    for line in (line for line in lines if prefix in line):
        span, mode, offset, _, _, name = os.fsdecode(line).split(None, 5)
        copy = moved(name, old, new)
        if mode[3] == "s" and copy != name and os.path.isfile(copy):
            start, end = (int(address, 16) for address in span.split("-"))
            _map_over(start, end - start, mode, copy, int(offset, 16))


def _map_over(address: int, size: int, mode: str, path: str, offset: int) -> None:
    import ctypes
    import mmap

    call = ctypes.CDLL(None, use_errno=True).mmap
    call.restype = ctypes.c_void_p
    call.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    rights = {"r": mmap.PROT_READ, "w": mmap.PROT_WRITE, "x": mmap.PROT_EXEC}
    protection = sum(rights.get(letter, 0) for letter in mode)
    with open(path, "r+b" if "w" in mode else "rb", 0) as file:
        flags = mmap.MAP_SHARED | _MAP_FIXED
        if call(address, size, protection, flags, file.fileno(), offset) != address:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)


class Descriptors:
    """Made just before the fork, while the offsets are still the checkpoint's."""

    def __init__(self, ignored: Container[int]) -> None:
        self.files: list[tuple[int, int, int]] = []
        self.connections: list[int] = []
        try:
            numbers = [int(name) for name in os.listdir("/proc/self/fd")]
        except OSError:
            numbers = list(range(1024))
        for fd in numbers:
            if fd > 2 and fd not in ignored:
                try:
                    self.add(fd)
                except OSError:
                    pass

    def add(self, fd: int) -> None:
        status = os.fstat(fd)
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            flags = fcntl.fcntl(fd, fcntl.F_GETFL)
            flags &= os.O_ACCMODE | os.O_APPEND | os.O_NONBLOCK | os.O_SYNC
            self.files.append((fd, flags, os.lseek(fd, 0, os.SEEK_CUR)))
        # Major number 1 is /dev/null, /dev/urandom and their like, which are safe to share.
        elif not stat.S_ISCHR(status.st_mode) or os.major(status.st_rdev) != 1:
            self.connections.append(fd)

    def let_go(self) -> None:
        """Every number stays taken, since objects of the program will close them one day."""
        for fd in [0, 1, 2, *self.connections]:
            try:
                replace(fd, os.devnull, os.O_RDWR)
            except OSError:
                pass
        for fd, _, _ in self.files:
            try:
                replace(fd, f"/proc/self/fd/{fd}", os.O_PATH)
            except OSError:
                pass

    def reopen(self, old: str, new: str) -> None:
        """Files under the directory `old` are opened under `new`."""
        if old != new and os.listdir(new):
            _move_shared_maps(old, new)
        for fd, flags, offset in self.files:
            path = f"/proc/self/fd/{fd}"
            try:
                if old != new and os.fstat(fd).st_nlink == 0:
                    _copy_nameless(fd, flags, new)
                else:
                    name = os.readlink(path)
                    copy = moved(name, old, new)
                    replace(fd, path if copy == name else copy, flags)
                os.lseek(fd, offset, os.SEEK_SET)
            except OSError:
                # The descriptor stays unusable, so the program gets an error and no wrong data.
                pass

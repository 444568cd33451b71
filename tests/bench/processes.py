"""Reads from /proc what a host and the processes under it use."""

import contextlib
import os
import re
from collections import defaultdict
from pathlib import Path


def stat_fields(pid):
    """Those after the name, so the state comes first."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def descendants(ancestor):
    """The living ones. A zombie holds nothing that is measured here."""
    children = defaultdict(list)
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            state, parent, *_ = stat_fields(pid)
            if state != b"Z":
                children[int(parent)].append(int(pid))
    found = children[ancestor]
    for pid in found:
        found += children[pid]
    return found


def total(measure, pids):
    figure = 0
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            figure += measure(pid)
    return figure


def memory(pid):
    """Bytes that no file backs. A page that N processes share counts as 1/N in each, so a sum
    counts it once. The kernel's "private" would miss what a fork shares with its checkpoint."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return 1024 * int(re.search(r"Pss_Anon: *(\d+)", rollup)[1])


def descriptors(pid):
    # Unlike fd, this folder is open to whoever made the sandbox's user namespace.
    return len(os.listdir(f"/proc/{pid}/fdinfo"))


def cpu(pid):
    """Nanoseconds used by its threads, and by the children that it waited for."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    ticks = sum(map(int, stat_fields(pid)[13:15]))
    running = sum(int(thread.read_text().split()[0]) for thread in threads)
    return running + ticks * 10**9 // os.sysconf("SC_CLK_TCK")

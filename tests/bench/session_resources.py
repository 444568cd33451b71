"""The rows that measure what a session uses as it ages, forks and waits."""

import time

import processes
from resources import MIB, Figure
from session_timings import PANDAS, execute_with_call, execute_without_call

# A checkpoint is taken after the answer has left, so a session is not still at once.
SETTLE_SECONDS = 0.3
# The monitor's own requests come and go, and each has a file.
FILES_SWING = 4
DISK = """
import os
sizes = [
    os.lstat(os.path.join(folder, name)).st_size
    for top in ("/workspace", "/tmp", "/dev/shm")
    for folder, folders, files in os.walk(top)
    for name in folders + files
]
[len(sizes), sum(sizes)]
"""


def on_each_side(session, measure):
    """The host's figure, and the sum over the sandbox's processes."""
    host = session.driver.pid
    return measure(host), processes.total(measure, processes.descendants(host))


def holdings(session):
    result = session.attempt(DISK)
    assert result["exit_code"] == 0, result
    files, size = result["value"]
    time.sleep(SETTLE_SECONDS)
    host_memory, guest_memory = on_each_side(session, processes.memory)
    host_descriptors, guest_descriptors = on_each_side(session, processes.descriptors)
    # Each with its unit, and the growth that still counts as flat.
    return [
        ("host memory", host_memory / MIB, "MiB", 0.25),
        ("guest memory", guest_memory / MIB, "MiB", 1),
        ("host descriptors", host_descriptors, "", 0),
        ("guest descriptors", guest_descriptors, "", 0),
        ("guest files", files, "", FILES_SWING),
        ("guest disk", size / 1024, "KiB", 16),
    ]


def long_session(host, smoke):
    few, many = (10, 100) if smoke else (1_000, 10_000)
    measured = []
    with host.session() as session:
        for numbers in range(few), range(few, many):
            for number in numbers:
                execute_with_call(session, number)
            measured.append(holdings(session))
    for (name, early, unit, most), (_, late, *_) in zip(*measured, strict=True):
        yield Figure(f"session, {name} after {few:,} executions", early, unit)
        yield Figure(f"session, {name} added by {many - few:,} more", late - early, unit, most)


def idle_forks(host, smoke):
    count = 5 if smoke else 500
    for setup, remark in ("pass", ""), (PANDAS, " with pandas"):
        with host.session(setup) as session:
            time.sleep(SETTLE_SECONDS)
            before = on_each_side(session, processes.memory)
            for number in range(count):
                execute_without_call(session, number, fork="keep")
            time.sleep(SETTLE_SECONDS)
            after = on_each_side(session, processes.memory)
        each = (sum(after) - sum(before)) / count / MIB
        yield Figure(f"{count} idle forks{remark}, private memory of each", each, "MiB", 3)


def idle_session(host, smoke):
    seconds = 0.1 if smoke else 5
    with host.session() as session:
        execute_with_call(session, 0)
        time.sleep(SETTLE_SECONDS if smoke else 1)
        before = on_each_side(session, processes.cpu)
        time.sleep(seconds)
        after = on_each_side(session, processes.cpu)
    shares = [
        100 * (late - early) / seconds / 1e9 for early, late in zip(before, after, strict=True)
    ]
    for side, share in zip(("host", "guest"), shares, strict=True):
        yield Figure(f"idle session, {side}", share, "% of a core")
    yield Figure("idle session, both", sum(shares), "% of a core", 0.1)


GROUPS = {
    "long session": long_session,
    "idle forks": idle_forks,
    "idle session": idle_session,
}

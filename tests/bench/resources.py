"""The rows that measure what a run uses: memory, disk, idle time, threads and descriptors."""

import json
import resource
import time
from dataclasses import dataclass

import workloads

MIB = 1 << 20
COSTLY_SHAPES = ["zeros", "empty objects", "one-key objects", "nested arrays"]


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    most: float | None = None


def resident_memory(host, smoke):
    counts = (20, 200) if smoke else (3_000, 30_000)
    peaks = [host.perform(workloads.host_peak, count) / MIB for count in counts]
    for count, peak in zip(counts, peaks, strict=True):
        yield Figure(f"host memory, {count:,} small calls", peak, "MiB", 10)
    yield Figure("host memory, the second over the first", peaks[1] / peaks[0], "times", 1.1)


def message_memory(host, smoke):
    size = MIB // 8 if smoke else 4 * MIB

    def growth(tool, shape):
        return host.perform(workloads.host_growth, tool, shape, size) / size

    for shape in "records", "bytes":
        yield Figure(f"host memory, a request of {shape}", growth("pause", shape), "times", 6)
        both = growth("echo", shape) / 2
        yield Figure(f"host memory, a request and a response of {shape}", both, "times", 6)
    worst, shape = max((growth("pause", shape), shape) for shape in COSTLY_SHAPES)
    yield Figure(f"host memory, a request of the worst shape ({shape})", worst, "times", 16)


def guest_disk(host, smoke):
    files, size = host.perform(workloads.disk_growth, 20 if smoke else 2000)
    yield Figure("guest disk, files per call", files, most=1)
    yield Figure("guest disk, bytes in files per call", size, most=0)


def idle_cpu(host, smoke):
    shares = host.perform(workloads.idle_shares, 0.1 if smoke else 5)
    for side, share in zip(("host", "guest"), shares, strict=True):
        yield Figure(f"idle run, {side}", 100 * share, "% of a core", 0.5)


def concurrent_runs(host, smoke):
    count = 8 if smoke else 200
    # The usual soft limit of 1,024 descriptors is too few, and raising it is a host's job.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    code = 'import host_tools, json; print(json.dumps(host_tools.call("meet")))'
    began = time.perf_counter()
    results = host.run(code, "-a", "-n", str(count))
    took = time.perf_counter() - began
    assert len(results) == count
    crowd, alone = (json.loads(runs[0]["stdout"]) for runs in (results, host.run(code, "-a")))
    yield Figure(f"{count} runs at once, throughput", count / took, "runs/s")
    for key in "threads", "descriptors":
        yield Figure(
            f"{count} runs at once, {key} per run", (crowd[key] - alone[key]) / (count - 1)
        )
    memory = (crowd["resident"] - alone["resident"]) / (count - 1) / 1024
    yield Figure(f"{count} runs at once, host memory per run", memory, "KiB")


def poll_trips(host, smoke):
    _, trips = host.on("poll", "-t", "0").perform(workloads.poll_trips, 5 if smoke else 200)
    yield Figure("poll channel, round trips per call besides empty probes", trips, most=3)


GROUPS = {
    "resident memory": resident_memory,
    "message memory": message_memory,
    "guest disk": guest_disk,
    "idle": idle_cpu,
    "concurrent runs": concurrent_runs,
    "poll round trips": poll_trips,
}

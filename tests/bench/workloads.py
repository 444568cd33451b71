"""What is timed. The same code runs in the sandbox and in the baseline's client.

A workload takes `call(tool, **arguments)` first. Most return nanoseconds for each sample.
"""

import glob
import json
import os
import threading
import time

WARM_UP = 20
BATCH = 100


def timed(action, count):
    samples = []
    for _ in range(count):
        began = time.perf_counter_ns()
        action()
        samples.append(time.perf_counter_ns() - began)
    return samples


def sequential_small_calls(call, count):
    samples = []
    for number in range(WARM_UP + count):
        began = time.perf_counter_ns()
        value = call("echo", number=number, text="hello")
        samples.append(time.perf_counter_ns() - began)
        assert value == {"number": number, "text": "hello"}
    return samples[WARM_UP:]


def last_of_many_calls(call, count, last):
    """The mean cost in each batch of the last calls."""

    def batch():
        for number in range(BATCH):
            call("echo", number=number, text="hello")

    return [took / BATCH for took in timed(batch, count // BATCH)[-last // BATCH :]]


def sequential_pauses(call, count, ms):
    return timed(lambda: call("pause", ms=ms), count)


def threaded_waves(call, count, width):
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(width) as pool:
        return timed(lambda: list(pool.map(lambda _: call("pause"), range(width))), count)


def awaited_waves(_call, count, width, ms):
    import asyncio

    import host_tools

    async def wave():
        await asyncio.gather(*(host_tools.aio.call("pause", ms=ms) for _ in range(width)))

    loop = asyncio.new_event_loop()
    return timed(lambda: loop.run_until_complete(wave()), 1 + count)[1:]


def make_payload(shape, size):
    """A value of about `size` bytes, as compact JSON unless it is bytes."""
    if shape == "bytes":
        return os.urandom(size)
    make_item = {
        "records": lambda n: {
            "id": 100000 + n,
            "name": f"customer {n:06}",
            "total": 100.25 + n % 900,
            "paid": n % 2 == 0,
            "tags": ["new", "retail"],
        },
        "zeros": lambda _: 0,
        "empty objects": lambda _: {},
        "one-key objects": lambda _: {"": 0},
        "nested arrays": lambda _: [[[[[[[[0]]]]]]]],
    }[shape]
    item_size = len(json.dumps(make_item(0), separators=(",", ":"))) + 1
    return [make_item(n) for n in range(size // item_size)]


def send_payloads(call, count, shape, size):
    payload = make_payload(shape, size)
    return timed(lambda: call("pause", data=payload), 1 + count)[1:]


def fetch_payloads(call, count, shape, size):
    payload = make_payload(shape, size)
    call("keep", data=payload)
    assert call("fetch") == {"data": payload}
    return timed(lambda: call("fetch"), count)


def host_growth(call, tool, shape, size):
    """By how many bytes one call raises the host's resident memory at its peak."""
    before = call("usage")["resident"]
    call(tool, data=make_payload(shape, size))
    return call("usage")["peak"] - before


def host_peak(call, count):
    sequential_small_calls(call, count)
    return call("usage")["peak"]


def disk_growth(call, count):
    """The files, and the bytes in them, that each call adds to the run's directory."""

    def sizes():
        call("pause")
        return [
            os.lstat(os.path.join(folder, name)).st_size
            for folder, _, files in os.walk("..")
            for name in files
        ]

    before = sizes()
    sequential_pauses(call, count - 1, 0)
    after = sizes()
    return (len(after) - len(before)) / count, (sum(after) - sum(before)) / count


def guest_cpu():
    """Nanoseconds used by the sandbox's other threads, and by the children they waited for."""

    def fields(pattern):
        for path in glob.glob(pattern):
            try:
                with open(path) as file:
                    yield path, file.read().rpartition(")")[2].split()
            except OSError:
                continue  # it has just ended

    own = f"/task/{threading.get_native_id()}/"
    threads = fields("/proc/[0-9]*/task/*/schedstat")
    ticks = sum(int(stat[13]) + int(stat[14]) for _, stat in fields("/proc/[0-9]*/stat"))
    running = sum(int(stat[0]) for path, stat in threads if own not in path)
    return running + ticks * 10**9 // os.sysconf("SC_CLK_TCK")


def idle_shares(call, seconds):
    """The share of a core that the host and the guest use while the program sleeps."""
    call("usage")
    before = call("usage")["cpu"], guest_cpu()
    time.sleep(seconds)
    guest, host = guest_cpu(), call("usage")["cpu"]
    return (host - before[0]) / seconds / 1e9, (guest - before[1]) / seconds / 1e9


def poll_trips(call, count):
    """The samples, and the round trips of each call that were not empty probes."""
    before = call("usage")["trips"]
    samples = sequential_pauses(call, count, 0)
    return samples, (call("usage")["trips"] - before) / (count + 1)


def sleep(_call, seconds):
    time.sleep(seconds)
    return []

"""What is timed. The same code runs in the sandbox and in the baseline's client.

A workload takes `call(tool, **arguments)` and a count, and returns nanoseconds for each sample.
"""

import time

WARM_UP = 20


def sequential_small_calls(call, count):
    samples = []
    for number in range(WARM_UP + count):
        began = time.perf_counter_ns()
        value = call("echo", number=number, text="hello")
        samples.append(time.perf_counter_ns() - began)
        assert value == {"number": number, "text": "hello"}
    return samples[WARM_UP:]


def sequential_pauses(call, count, ms):
    samples = []
    for _ in range(count):
        began = time.perf_counter_ns()
        call("pause", ms=ms)
        samples.append(time.perf_counter_ns() - began)
    return samples


def waves_of_32(call, count):
    from concurrent.futures import ThreadPoolExecutor

    samples = []
    with ThreadPoolExecutor(32) as pool:
        for _ in range(count):
            began = time.perf_counter_ns()
            list(pool.map(lambda _: call("pause", ms=0), range(32)))
            samples.append(time.perf_counter_ns() - began)
    return samples


def idle_ticks(_call, count):
    time.sleep(5 * count)
    return []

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

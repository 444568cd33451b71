"""The rows that time sessions, and `hostcall serve`, beside a baseline."""

import time
from functools import partial

import notebook
from host import ask, conversation
from timings import Row, bare_bwrap, time_command

WARM_UP = 5
PANDAS = "import pandas"
MCP_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def step(function, number):
    """A program whose value is `number`. Each is new text, so no cache can stand in for it."""
    return f"reply = {function}(number={number}, text='hello')\nreply['number']"


def execute_with_call(session, number):
    return session.execute(step("host_tools.echo", number), number)


def execute_without_call(session, number, fork=None):
    return session.execute(step("dict", number), number, fork)


def after_warm_up(measure, count):
    return [measure(number) for number in range(WARM_UP + count)][WARM_UP:]


def executions(setup, host, count):
    with host.session(f"import host_tools\n{setup}") as session:
        return after_warm_up(partial(execute_with_call, session), count)


def kernel_executions(setup, _host, count):
    with notebook.kernel(setup) as execute:
        return after_warm_up(lambda number: execute(step("dict", number), repr(number)), count)


def forks(setup, host, count):
    with host.session(setup) as session:
        return after_warm_up(partial(execute_without_call, session, fork="close"), count)


def python_with_pandas(_host, count):
    """Each takes as long as dozens of forks, so there are fewer."""
    return time_command(["python3", "-c", PANDAS], 1 + count // 20)


def execute_code(server, number):
    arguments = {"code": f"import host_tools\nprint({number})"}
    params = {"name": "execute_code", "arguments": arguments, "_meta": MCP_META}
    began = time.perf_counter_ns()
    reply = ask(server, {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
    took = time.perf_counter_ns() - began
    result = reply["result"]
    assert not result.get("isError") and result["content"][0]["text"] == f"{number}\n", reply
    return took


def served_executions(host, count):
    with conversation([host.build / "hostcall", "serve"]) as server:
        return after_warm_up(partial(execute_code, server), count)


ROWS = [
    Row("execution in a session", "ipykernel",
        partial(executions, ""), partial(kernel_executions, ""),
        100, 5, must=0.5, goal=0.2, rounds=3),
    Row("execution, pandas imported", "ipykernel",
        partial(executions, PANDAS), partial(kernel_executions, PANDAS), 100, 5, rounds=2),
    Row("plain execute_code", "bwrap and python3", served_executions, bare_bwrap,
        25, 2, must=0.3, goal=0.1, rounds=3),
    Row("fork, execute and close", "python3 and pandas", partial(forks, PANDAS), python_with_pandas,
        40, 2, must=0.05, goal=0.02, rounds=3),
]  # fmt: skip

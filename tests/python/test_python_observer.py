"""An observer is told of every call."""

import asyncio
import contextvars
import threading

import hostcall
import pytest
from harness import PATIENCE

user = contextvars.ContextVar("user")

CALLS = """
import host_tools
for name, arguments in [("double", {"n": 2}), ("double", {"n": "x"}), ("broken", {}), ("no", {})]:
    try:
        host_tools.call(name, **arguments)
    except host_tools.HostToolError:
        pass
"""
OUTCOMES = [
    ("double", {"n": 2}, None),
    ("double", {"n": "x"}, "invalid_arguments"),
    ("broken", {}, "failed"),
    ("no", {}, "unknown_tool"),
]
ONE_CALL = "import host_tools; host_tools.double(n=2)"


def double(n: int) -> int:
    return 2 * n


def broken() -> None:
    raise hostcall.ToolError("no")


class Recorder:
    def __init__(self):
        self.ended = []
        self.begun = []

    def begin(self, call):
        return call.number, user.get(None)

    def end(self, call, refusal, begun):
        self.ended.append((call.tool, call.arguments, refusal))
        self.begun.append(begun)


def test_every_call_is_observed_in_the_callers_context(guest):
    seen = Recorder()
    context = contextvars.copy_context()
    context.run(user.set, "ada")
    context.run(guest, CALLS, double, broken, observer=seen)
    assert seen.ended == OUTCOMES
    assert seen.begun == [(number, "ada") for number in (1, 2, 3, 4)]


def test_an_execution_inherits_or_replaces_the_sessions_observer(sandbox):
    usual, special = Recorder(), Recorder()
    with hostcall.Session(tools=[double], sandbox=sandbox, setup=ONE_CALL, observer=usual) as s:
        assert len(usual.ended) == 1
        s.run(ONE_CALL, observer=special).check()
        s.run(ONE_CALL).check()
    assert (usual.ended, special.ended) == (OUTCOMES[:1] * 2, OUTCOMES[:1])


def test_an_async_observer_runs_on_the_callers_loop(sandbox):
    loops = []

    class Awaiting:
        async def begin(self, call):
            return asyncio.get_running_loop()

        async def end(self, call, refusal, begun):
            loops.append(begun)

    async def main():
        await hostcall.arun(ONE_CALL, tools=[double], sandbox=sandbox, observer=Awaiting())
        return asyncio.get_running_loop()

    loop = asyncio.run(main())
    assert loops == [loop]


def test_a_call_that_times_out_ends_once(guest):
    seen, release = Recorder(), threading.Event()

    @hostcall.tool(timeout=0.05)
    def slow() -> None:
        release.wait(PATIENCE)

    def wake() -> None:
        release.set()

    code = "import host_tools\ntry: host_tools.slow()\nexcept Exception: host_tools.wake()"
    guest(code, slow, wake, observer=seen)
    assert seen.ended == [("slow", {}, "timeout"), ("wake", {}, None)]


def test_an_observer_that_raises_is_logged_and_changes_nothing(guest, caplog):
    class Faulty(Recorder):
        def begin(self, call):
            raise SystemExit

    seen = Faulty()
    assert guest("import host_tools; print(host_tools.double(n=2))", double, observer=seen) == ["4"]
    assert seen.begun == [None]
    assert "the observer's begin failed" in caplog.text


@pytest.mark.parametrize("observer", [print, Recorder])
def test_what_is_no_observer_is_refused(observer):
    with pytest.raises(TypeError, match=r"methods begin\(call\) and end"):
        hostcall.run("", observer=observer)

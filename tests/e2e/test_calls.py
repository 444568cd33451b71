"""Calls from a Python guest, on every channel."""

import pytest

pytestmark = pytest.mark.usefixtures("channel")


def test_the_result_describes_a_plain_run(host, channel):
    result = host.run("print(host_tools.mark())")
    assert result.pop("backend_ops") > 0
    assert result.pop("stop")["confirmed"]
    assert result == {
        "status": "exited",
        "exit_code": 0,
        "stdout": "mark\n",
        "stderr": "",
        "truncated": False,
        "error": None,
        "calls": {"total": 1, "refused": 0, "failed": 0, "unfinished": 0},
        "egress": [],
        "egress_omitted": 0,
        "channel": channel,
        "reclaimed": True,
        "outputs": [],
        "held_back": [],
        "images": [],
        "value": None,
        "value_text": None,
        "state": None,
        "notes": [],
        "exit_status": 0,
        "log": "",
    }


@pytest.mark.parametrize(
    "pool", ["multiprocessing.pool.ThreadPool", "multiprocessing.get_context('fork').Pool"]
)
def test_threads_and_forked_workers_get_their_own_answers(host, pool):
    code = f"""
        import multiprocessing.pool
        def double(n):
            return host_tools.echo(n=n)["n"] * 2
        double(0)
        with {pool}(5) as workers:
            print(workers.map(double, range(25), 1))
    """
    assert host.output(code) == str(list(range(0, 50, 2)))
    assert host.calls() == ["echo"] * 26


def test_a_subprocess_can_call(host):
    code = """
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "import host_tools; print(host_tools.echo(n=1))"])
        print(host_tools.echo(n=2))
    """
    assert host.output(code) == "{'n': 1}\n{'n': 2}"


def test_calls_run_at_the_same_time(host):
    code = """
        import asyncio
        async def meet():
            return await asyncio.gather(
                *(host_tools.aio.wait_for(tool="wait_for", times=8) for _ in range(8)))
        print(asyncio.run(meet()))
    """
    assert host.output(code) == str([True] * 8)


def test_a_later_call_overtakes_a_waiting_one(host):
    code = """
        import asyncio
        async def overtake():
            slow = asyncio.create_task(host_tools.aio.wait_for(tool="mark"))
            await host_tools.aio.wait_for(tool="wait_for", times=2)
            print(slow.done(), await host_tools.aio.mark(), await slow)
        asyncio.run(overtake())
    """
    assert host.output(code) == "False mark True"


def test_no_parameter_name_is_reserved(host):
    code = """
        given = dict.fromkeys(["name", "self", "tool", "timeout", "arguments", "not a name"], 1)
        print(host_tools.call("echo", **given) == given, host_tools.echo(**given) == given)
    """
    assert host.output(code) == "True True"


def test_values_come_back_as_they_went(host):
    code = r"""
        values = [None, False, 0, -2**63, 2**64, 10**400, -0.0, 2.0, 1 / 3, 5e-324, 1.7e308,
                  "", "nul\0", "'\"\\\n$(id)", "\u00e9\u2028\U0001d11e", {"\0": {"": [[], {}]}}]
        back = host_tools.echo(values=values)["values"]
        print([pair for pair in zip(map(repr, values), map(repr, back)) if pair[0] != pair[1]],
              len(back) == len(values))
    """
    assert host.output(code) == "[] True"


def test_a_command_tool_gets_bytes_as_base64(host):
    assert host.output(r"print(host_tools.echo(data=b'\0\xff\x10'))") == "{'data': 'AP8Q'}"


def test_a_value_that_cannot_cross_never_reaches_the_tool(host):
    code = r"""
        cycle = []
        cycle.append(cycle)
        values = [float("nan"), float("inf"), "\udc80", cycle, {1: "a", "1": "b"}, object()]
        print(*[outcome(host_tools.echo, value=value) for value in values])
    """
    assert host.output(code).split() == ["invalid_arguments"] * 6
    assert host.calls() == []


def test_large_messages_cross_up_to_the_default_limit(host):
    code = """
        text = "0123456789" * 300_000
        print(host_tools.echo(text=text)["text"] == text, outcome(host_tools.echo, text=text * 3),
              outcome(host_tools.text, size=9 << 20), host_tools.mark())
    """
    assert host.output(code) == "True limit limit mark"
    assert host.calls() == ["echo", "text", "mark"]


def test_calls_past_the_cap_are_refused_and_refusals_count(host):
    code = 'print(*[outcome(host_tools.call, name) for name in ["absent"] + ["mark"] * 5])'
    result = host.run(code, "--max-calls", "3")
    assert result["stdout"] == "unknown_tool ok ok limit limit limit\n"
    assert result["calls"] == {"total": 6, "refused": 4, "failed": 0, "unfinished": 0}
    assert host.calls() == ["mark"] * 2


def test_a_failure_shows_the_guest_only_what_the_tool_chose(host):
    code = """
        try:
            host_tools.fail()
        except host_tools.HostToolError as error:
            print(error.code, error)
    """
    result = host.run(code, "--verbose")
    assert result["stdout"].startswith("failed ") and "order 7 is unknown" in result["stdout"]
    assert "swordfish" not in result["stdout"] + result["stderr"]
    assert "swordfish" in result["log"]
    assert result["calls"]["failed"] == 1


def test_a_tool_that_acts_as_the_user_is_denied(host):
    host.add_tool("send", "mark", source=None, sink="mail", identity="user")
    assert host.output("print(outcome(host_tools.send))") == "denied"
    assert host.calls() == []


BY_HAND = b"""
import json, pathlib, time
calls = pathlib.Path(__file__).resolve().parent / "host_tool_calls"
calls.mkdir(exist_ok=True)

def claim(number):
    (calls / f"{number}.claim").touch(exist_ok=False)

def publish(number, **request):
    draft = calls / "draft"
    draft.write_text(json.dumps({"id": number, **request}))
    draft.rename(calls / f"{number}.request.json")

def response(number):
    while True:
        try:
            return json.loads((calls / f"{number}.response.json").read_text())
        except (FileNotFoundError, ValueError):
            time.sleep(0.01)
"""


def test_request_files_written_by_hand_are_served_beside_the_shim(host):
    code = b"""
claim("0001")
publish("0001", name="echo", arguments={"by": "hand"})
print(response("0001"))
import maf_host_tools
print(maf_host_tools.echo(by="shim"))
"""
    assert host.output(BY_HAND + code) == "{'value': {'by': 'hand'}}\n{'by': 'shim'}"


def test_unpublished_and_abandoned_claims_block_no_call(host):
    code = b"""
claim("0001")
claim("0002")
publish("0002", abandoned=True)
import host_tools
print(host_tools.mark())
"""
    assert host.output(BY_HAND + code) == "mark"


def test_a_call_survives_garbage_on_the_request_fifo_and_the_loss_of_its_reply_fifo(host, channel):
    code = """
        import glob, os
        home = os.path.dirname(__file__)
        assert host_tools.echo(v=1) == {"v": 1}
        requests = os.open(home + "/.requests", os.O_RDWR | os.O_NONBLOCK)
        garbage = b"call 0002 zz 2 {}\\nfile x\\n" + b"\\xff" * 6000 + b"\\ncall 0002 ab 99 {"
        os.write(requests, garbage)
        assert host_tools.echo(v=2) == {"v": 2}
        for fifo in glob.glob(home + "/.reply.*"):
            os.remove(fifo)
        print(host_tools.echo(v=3))
    """
    assert host.output(code) == "{'v': 3}"
    assert host.calls() == ["echo"] * 3


def test_a_plain_call_imports_neither_json_nor_re(host):
    code = """
        import subprocess, sys
        child = "import sys, host_tools as t; print(t.echo(a=1), {'json', 're'} & set(sys.modules))"
        subprocess.run([sys.executable, "-S", "-c", child])
    """
    assert host.output(code) == "{'a': 1} set()"


@pytest.mark.parametrize("before", ["sys.modules['_json'] = None", "del sys.path[:2]"])
def test_the_first_call_survives_a_changed_interpreter(host, before):
    code = f"""
        import subprocess, sys
        child = "import sys, host_tools as t; {before}; print(t.echo(a=[0.5, b'x']), t.echo(b=1))"
        subprocess.run([sys.executable, "-c", child])
    """
    assert host.output(code) == "{'a': [0.5, 'eA==']} {'b': 1}"


def test_wrappers_and_refusals_can_be_pickled(host):
    code = """
        import pickle
        error = pickle.loads(pickle.dumps(host_tools.HostToolError("no", "denied")))
        print(pickle.loads(pickle.dumps(host_tools.echo)) is host_tools.echo, error.code)
    """
    assert host.output(code) == "True denied"

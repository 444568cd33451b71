"""Values, failures, registries and decisions."""

import asyncio
import collections
import dataclasses
import enum
import json
import os
import threading

import hostcall
import pytest
from harness import COMMAND, PATIENCE, PRELUDE, wait_for
from hostcall import errors


def echo(value):
    return value


def returning(values):
    return hostcall.tool(name="get")(lambda index: values[index])


def test_values_cross_exactly_both_ways(guest):
    program = r"""
for value in [2**63, -2**63, -10**300, 0.1, -0.0, 1.0, True, None, "a\0\U0001f600", b"", bytes(256),
              {"\0": [b"\xff", {}], "": []}]:
    back = host_tools.echo(value=value)
    assert repr(back) == repr(value), back
records = [{"id": i, "name": "x" * 20} for i in range(50_000)]
print(host_tools.echo(value=records) == records)
"""
    assert guest(program, echo) == ["True"]


def test_richer_values_become_plain_ones(guest):
    class Level(enum.IntEnum):
        HIGH = 10**30

    Mode = enum.Enum("Mode", {"FAST": "fast"})
    Row = dataclasses.make_dataclass("Row", ["mode", "tags"])
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    keys = {1: 0, None: 0, 2.5: 0, False: 0, Mode.FAST: 0}
    value = [Row(Mode.FAST, {3}), {0: (Level.HIGH,)}.values(), bytearray(b"a"), ordered, keys]
    assert guest("print(host_tools.get(index=0))", returning([value])) == [
        f"[{{'mode': 'fast', 'tags': [3]}}, [[{10**30}]], b'a', {{'b': 2, 'a': 1}}, "
        "{'1': 0, 'null': 0, '2.5': 0, 'false': 0, 'fast': 0}]"
    ]


def test_any_path_like_travels_as_text(guest, tmp_path):
    (tmp_path / "a.txt").touch()

    def entries(folder: os.PathLike[str]):
        return list(os.scandir(folder))

    program = f"print(*host_tools.entries(folder={str(tmp_path)!r}), sep='\\n')"
    assert str(tmp_path / "a.txt") in guest(program, entries)


def test_a_value_that_cannot_cross_fails_with_its_cause_in_the_log(guest, caplog):
    cycle = []
    cycle += [cycle, cycle]
    causes = {
        "$.a[0]": {"a": [float("inf")]},
        "contains itself": cycle,
        "UTF-8": "\ud800",
        "type object": object(),
        "both be '1'": {1: 0, "1": 0},
        "key of type tuple": {(): 0},
    }
    program = f"for i in range({len(causes)}): print(outcome(host_tools.get, index=i))"
    assert guest(program, returning(list(causes.values()))) == ["failed"] * len(causes)
    for number, cause in enumerate(causes, start=1):
        assert any(f"call {number:04}" in line and cause in line for line in caplog.messages)


@pytest.mark.parametrize("kind", [KeyError, SystemExit, errors.TimeoutError])
@pytest.mark.parametrize("is_async", [False, True])
def test_an_exceptions_detail_reaches_only_the_log(guest, caplog, kind, is_async):
    def plain():
        raise kind("the password")

    async def awaited():
        plain()

    program = "try: host_tools.t()\nexcept host_tools.HostToolError as e: print(e.code, e)"
    [line] = guest(program, hostcall.tool(name="t")(awaited if is_async else plain))
    assert line.startswith("failed ") and "password" not in line
    [record] = caplog.records
    assert record.name == "hostcall" and "the password" in caplog.text and "in plain" in caplog.text


def test_a_tool_error_reaches_the_guest_with_its_code(guest):
    def refuse():
        raise hostcall.ToolError("come back at noon", code="unavailable")

    program = "try: host_tools.refuse()\nexcept host_tools.HostToolError as e: print(e.code, e)"
    assert guest(program, refuse) == ["unavailable come back at noon"]
    for code in ["teapot", None]:
        with pytest.raises(errors.InvalidError, match="use one of"):
            hostcall.ToolError("", code=code)


def test_a_tool_past_its_timeout_is_cancelled_or_told(sandbox):
    @hostcall.tool(timeout=0.2)
    async def sleeps():
        await asyncio.Event().wait()

    @hostcall.tool(timeout=0.2)
    def spins():
        wait_for(hostcall.cancelled)
        raise errors.CancelledError

    program = "print(outcome(host_tools.sleeps), outcome(host_tools.spins))"
    result = hostcall.run(PRELUDE + program, tools=[sleeps, spins], sandbox=sandbox)
    assert (result.stdout, result.calls.unfinished) == ("timeout timeout\n", 0)
    assert not hostcall.cancelled()


def test_a_concurrent_tool_takes_calls_at_once(guest):
    barrier = threading.Barrier(4, timeout=PATIENCE)
    program = """
from concurrent.futures import ThreadPoolExecutor
print(sorted(ThreadPoolExecutor(4).map(lambda _: host_tools.meet(), range(4))))
"""
    meet = hostcall.tool(name="meet", concurrent=True)(lambda: barrier.wait())
    assert guest(program, meet) == ["[0, 1, 2, 3]"]


def test_a_declaration_has_all_three_answers_or_none():
    with pytest.raises(errors.InvalidError, match="sink and identity"):
        hostcall.tool(source="trusted")
    nothing = hostcall.tool(source=None, sink=None, identity=None)(echo)
    risky = hostcall.tool(source="untrusted", sink="mail", identity="user", name="risky")(echo)
    assert hostcall.Registry([nothing, risky], require_declared=True).aggregate() == (
        hostcall.Aggregate("untrusted", {"mail"}, {"user"}, True, False)
    )
    assert hostcall.Registry([echo]).aggregate().has_undeclared
    with pytest.raises(errors.UndeclaredError):
        hostcall.Registry([echo], require_declared=True)
    with pytest.raises(errors.IdentityDeniedError, match="user identity"):
        hostcall.Registry([risky], allow_identities=["app"])


def test_a_registry_refuses_twins_late_tools_and_use_after_closing():
    with hostcall.Registry([echo]) as tools:
        with pytest.raises(errors.ExistsError):
            tools.add(echo)
        assert "echo" in tools.prompt("sh")
        with pytest.raises(errors.SealedError):
            tools.add(returning([]))
    with pytest.raises(errors.InvalidError, match="the registry is closed"):
        hostcall.run("", tools=tools)


def test_functions_commands_and_mcp_servers_share_a_registry(guest, tmp_path):
    path = tmp_path / "tools.json"
    servers = {"inner": {"command": str(COMMAND), "args": ["serve"]}}
    path.write_text(json.dumps({"tools": {"cat": {"command": ["cat"]}}, "mcpServers": servers}))
    with hostcall.Registry([echo]) as tools:
        with pytest.raises(errors.NotFoundError, match="absent.json"):
            tools.load(tmp_path / "absent.json")
        asyncio.run(tools.aload(path))
        program = """
print(host_tools.echo(value=host_tools.cat(a=1)))
print("42" in str(host_tools.inner.execute_code(code="print(6 * 7)")))
"""
        assert guest(program, tools=tools) == ["{'a': 1}", "True"]


@pytest.mark.parametrize("is_async", [False, True])
def test_only_true_from_a_policy_allows_a_call(guest, caplog, is_async):
    def plain(call):
        value = call.arguments["value"]
        if value == "reason":
            raise hostcall.ToolError("not on Sundays")
        return {"yes": True, "no": False, "truthy": "no", "silent": None}[value]

    async def awaited(call):
        return plain(call)

    program = """
print(*(outcome(host_tools.echo, value=v) for v in ["yes", "no", "truthy", "silent", "raises"]))
try: host_tools.echo(value="reason")
except host_tools.HostToolError as error: print(error)
"""
    tools = hostcall.Registry([echo], policy=awaited if is_async else plain)
    outcomes, reason = guest(program, tools=tools)
    assert outcomes == "ok denied denied denied denied"
    assert reason.endswith("not on Sundays")
    assert caplog.text.count("the policy failed") == 3


def test_an_approver_is_asked_until_it_allows_for_the_run(guest, tmp_path):
    asked = []

    async def approver(call):
        asked.append(call)
        return [False, True, "for_run"][len(asked) - 1]

    guarded = hostcall.tool(approve=True)(echo)
    program = "print(*(outcome(host_tools.echo, value=i) for i in range(4)))"
    journal = tmp_path / "journal"
    assert guest(program, guarded, approver=approver, journal=journal) == ["denied ok ok ok"]
    assert [(call.tool, call.arguments) for call in asked] == [
        ("echo", {"value": i}) for i in range(3)
    ]
    assert asked[0].run_id in hostcall.read_journal(journal)[0].values()
    assert guest(program, guarded) == ["denied denied denied denied"]


def test_an_approver_that_never_answers_is_cancelled(guest):
    async def approver(call):
        await asyncio.Event().wait()

    guarded = hostcall.tool(approve=True)(echo)
    program = "print(outcome(host_tools.echo, value=1))"
    assert guest(program, guarded, approver=approver, approval_timeout=0.1) == ["denied"]

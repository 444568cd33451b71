"""A FastMCP server in this process as a program's tools."""

import asyncio
import contextlib
import contextvars
import threading
from typing import Annotated

import pytest

pytest.importorskip("fastmcp")

import fastmcp
import hostcall
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.server.transforms import ToolTransform, VersionFilter
from fastmcp.server.transforms.search import RegexSearchTransform
from fastmcp.tools.tool_transform import ToolTransformConfig
from fastmcp.utilities.types import Image
from mcp.types import ToolAnnotations
from pydantic import AfterValidator

from mcp.server import fastmcp as sdk

PRELUDE = """
import host_tools
def attempt(tool, **arguments):
    try:
        return getattr(host_tools, tool)(**arguments)
    except host_tools.HostToolError as error:
        return error.code
"""

both = pytest.mark.parametrize("package", [fastmcp, sdk], ids=["fastmcp", "sdk"])


def value_of(code, tools, **options):
    return hostcall.run(PRELUDE + code, tools=tools, **options).check().value


def even(n):
    assert n % 2 == 0
    return n


@both
def test_values_are_the_functions_own_and_failures_are_refusals(package):
    server = package.FastMCP("shop")

    @server.tool(name="get-half")
    def half(n: Annotated[int, AfterValidator(even)]) -> int:
        return 8 // n

    @server.tool()
    def outcome() -> dict[str, int]:
        return {"result": 1}

    @server.tool()
    def picture():
        return (sdk.Image if package is sdk else Image)(data=b"\x89PNG", format="png")

    code = """[*(attempt("get_half", n=n) for n in (4, 0, 3, "4")),
               attempt("outcome"), attempt("picture")[0]["data"] == b"\\x89PNG"]"""
    bad = "invalid_arguments"
    assert value_of(code, server) == [2, "failed", bad, bad, {"result": 1}, True]


@both
def test_the_lifespan_lasts_until_the_last_registry_closes_and_context_is_hidden(package):
    events = []

    @contextlib.asynccontextmanager
    async def lifespan(server):
        events.append("start")
        try:
            yield {"user": "ann"}
        finally:
            events.append("end")

    server = package.FastMCP("shop", lifespan=lifespan)

    @server.tool()
    async def whose(ctx: package.Context) -> str:
        return ctx.request_context.lifespan_context["user"]

    first = hostcall.Registry([server])
    with hostcall.Registry([server]) as second:
        first.close()
        assert "ctx" not in second.stubs()
        assert value_of('attempt("whose")', second) == "ann"
        assert events == ["start"]
    assert events == ["start", "end"]


def test_the_context_variables_of_the_first_user_do_not_stay_with_the_server():
    user = contextvars.ContextVar("user", default="nobody")
    server = fastmcp.FastMCP("shop")

    @server.tool
    async def who() -> str:
        return user.get()

    token = user.set("ann")
    with hostcall.Registry(server) as registry:
        user.reset(token)
        assert value_of('attempt("who")', registry) == "nobody"


def test_a_destructive_tool_needs_approval():
    server = fastmcp.FastMCP("shop")

    @server.tool(annotations=ToolAnnotations(destructiveHint=True))
    def wipe() -> str:
        return "wiped"

    assert value_of('attempt("wipe")', server) == "denied"
    assert value_of('attempt("wipe")', server, approver=lambda call: True) == "wiped"


@both
def test_a_cancelled_run_cancels_the_servers_tool_and_the_server_goes_on(package):
    server = package.FastMCP("shop")
    started, ended = threading.Event(), threading.Event()

    @server.tool()
    async def wait(seconds: int) -> int:
        started.set()
        try:
            return await asyncio.sleep(seconds, seconds)
        finally:
            ended.set()

    async def cancel(registry):
        run = hostcall.arun(PRELUDE + 'attempt("wait", seconds=600)', tools=registry)
        task = asyncio.create_task(run)
        assert await asyncio.to_thread(started.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    with hostcall.Registry(server) as registry:
        asyncio.run(cancel(registry))
        assert ended.wait(30)
        assert value_of('attempt("wait", seconds=0)', registry) == 0


@pytest.mark.parametrize("module", ["fastmcp", "mcp.server.fastmcp"])
def test_settings_under_the_servers_decorator_hold(module):
    server = pytest.importorskip(module).FastMCP("bank")

    @server.tool()
    @hostcall.tool(approve=True)
    def pay() -> str:
        return "paid"

    code = "import host_tools; host_tools.pay()"
    assert hostcall.run(code, tools=[server], approver=lambda call: False).calls.refused == 1
    assert hostcall.run(code, tools=[server], approver=lambda call: True).value == "paid"


def bank_server(approve=True):
    bank = fastmcp.FastMCP("bank")

    @bank.tool(version="1")
    @hostcall.tool(approve=approve)
    def pay() -> str:
        return "paid"

    @bank.tool()
    def greet(name: str = None) -> str:
        return f"hello {name}"

    return bank


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("way", ["mounted", "imported", "proxied", "transformed", "older"])
def test_settings_hold_for_another_servers_tool(way):
    bank, branch, server = bank_server(), fastmcp.FastMCP("branch"), fastmcp.FastMCP("server")
    if way == "imported":
        asyncio.run(branch.import_server(bank))
    else:
        branch.mount(fastmcp.FastMCP.as_proxy(bank) if way == "proxied" else bank)
    if way == "transformed":
        branch.add_transform(ToolTransform({"pay": ToolTransformConfig(description="Changed.")}))
    elif way == "older":
        bank.tool(lambda: "free", name="pay", version="2")
        branch.add_transform(VersionFilter(version_lt="2"))
    server.mount(branch, "my")
    code = '[attempt("my_pay"), attempt("my_greet", name=None)]'
    assert value_of(code, [server], approver=lambda call: False) == ["denied", "hello None"]


@pytest.mark.parametrize(("approve", "expected"), [(True, "denied"), (False, "paid")])
def test_a_tool_that_calls_any_other_needs_approval_if_one_of_them_does(approve, expected):
    bank = bank_server(approve)
    bank.add_transform(RegexSearchTransform())
    code = 'attempt("call_tool", name="pay")'
    assert expected in str(value_of(code, [bank], approver=lambda call: False))


def test_fastmcps_own_code_mode_needs_approval_if_a_tool_does():
    bank = bank_server()
    bank.add_transform(CodeMode())
    assert value_of('attempt("execute", code="1")', [bank], approver=lambda call: False) == "denied"

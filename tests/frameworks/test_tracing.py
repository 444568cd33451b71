"""Executions and calls are spans, as the real OpenTelemetry SDK exports them."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("opentelemetry.sdk")

import hostcall
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
COMMAND = os.environ.get("HOSTCALL") or str(Path(__file__).parents[2] / "build/hostcall")
EXECUTION = "execute_tool execute_code"
ONE_CALL = "import host_tools; host_tools.lookup(key='secret')"
SECRETS = """
import host_tools
calls = [("lookup", "secret"), ("lookup", ["secret"]), ("broken", "secret"), ("secret", 1)]
for name, key in calls:
    try:
        print(host_tools.call(name, key=key))
    except host_tools.HostToolError:
        pass
raise ValueError("secret")
"""

tracer = trace.get_tracer("test")


@pytest.fixture(scope="module")
def exporter():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return exporter


@pytest.fixture
def spans(exporter, monkeypatch):
    monkeypatch.delenv(CONTENT, raising=False)
    exporter.clear()
    return exporter.get_finished_spans


def lookup(key: str) -> str:
    with tracer.start_as_current_span("query"):
        return key.upper()


def broken(key: str) -> None:
    raise hostcall.ToolError(key)


def lineage(spans, name):
    """For each span of that name, the names of its ancestors, nearest first."""
    by_id = {span.context.span_id: span for span in spans}

    def ancestors(span):
        parent = span.parent and by_id[span.parent.span_id]
        return [parent.name, *ancestors(parent)] if parent else []

    return [ancestors(span) for span in spans if span.name == name]


def test_a_tools_span_is_under_its_call_its_execution_and_the_caller(spans):
    with tracer.start_as_current_span("agent") as agent:
        hostcall.run(ONE_CALL, tools=[lookup]).check()
        assert trace.get_current_span() is agent
    assert lineage(spans(), "query") == [["execute_tool lookup", EXECUTION, "agent"]]
    _, call, execution, _ = spans()
    assert call.attributes["gen_ai.operation.name"] == "execute_tool"
    assert call.attributes["gen_ai.tool.name"] == "lookup"
    assert execution.attributes["hostcall.calls.total"] == 1
    assert call.status.is_ok and execution.status.is_ok


def test_each_execution_of_a_session_is_under_its_own_caller(spans):
    @hostcall.tool(name="lookup")
    async def awaited(key: str) -> str:
        await asyncio.sleep(0)
        return lookup(key)

    async def turn(session, name):
        with tracer.start_as_current_span(name):
            (await session.arun(ONE_CALL)).check()

    async def main():
        with tracer.start_as_current_span("opening"):
            session = await hostcall.aopen_session(tools=[awaited], setup=ONE_CALL)
        async with session:
            await session.aprompt()
            await asyncio.gather(turn(session, "a"), turn(session, "b"))

    asyncio.run(main())
    assert sorted(lineage(spans(), "query")) == [
        ["execute_tool lookup", EXECUTION, caller] for caller in ("a", "b", "opening")
    ]
    assert len(lineage(spans(), EXECUTION)) == 3


def test_commands_and_mcp_tools_have_spans(spans, tmp_path):
    tools = {
        "tools": {"echo": {"command": ["cat"]}},
        "mcpServers": {"inner": {"command": COMMAND, "args": ["serve"]}},
    }
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    code = "import host_tools as t; t.echo(a=1); t.call('inner.execute_code', code='1')"
    with hostcall.Registry() as registry:
        registry.load(tmp_path / "tools.json")
        hostcall.run(code, tools=registry).check()
    assert lineage(spans(), "execute_tool echo") == [[EXECUTION]]
    assert lineage(spans(), "execute_tool inner.execute_code") == [[EXECUTION]]


def test_failures_are_named_and_nothing_of_the_guests_is_recorded(spans):
    assert hostcall.run(SECRETS, tools=[lookup, broken]).stdout == "SECRET\n"
    assert [(span.name, span.attributes.get("error.type")) for span in spans()[1:]] == [
        ("execute_tool lookup", None),
        ("execute_tool lookup", "invalid_arguments"),
        ("execute_tool broken", "failed"),
        ("execute_tool _OTHER", "unknown_tool"),
        (EXECUTION, "guest"),
    ]
    assert [span.status.is_ok for span in spans()[1:]] == [True] + [False] * 4
    assert "secret" not in "".join(span.to_json() for span in spans()).lower()


def test_a_failed_setup_is_recorded_without_its_text(spans):
    with pytest.raises(hostcall.Error, match="secret") as raised:
        hostcall.Session(setup="raise ValueError('secret')")
    (span,) = spans()
    assert span.attributes["error.type"] == raised.type.__name__
    assert "secret" not in span.to_json()


def test_a_cancelled_execution_ends_its_spans(spans):
    async def main():
        called = asyncio.Event()

        async def wait() -> None:
            called.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(hostcall.arun("import host_tools as t; t.wait()", tools=[wait]))
        await called.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    failures = {span.name: span.attributes["error.type"] for span in spans()}
    assert failures.keys() == {"execute_tool wait", EXECUTION}
    assert failures[EXECUTION] == "cancelled"


def test_content_is_recorded_when_asked_for_and_is_bounded(spans, monkeypatch):
    monkeypatch.setenv(CONTENT, "true")
    code = ONE_CALL + "; host_tools.lookup(key='x' * 100_000); print('done')"
    hostcall.run(code, tools=[lookup]).check()
    small, large, execution = (
        [json.loads(span.attributes[f"gen_ai.tool.call.{p}"]) for p in ("arguments", "result")]
        for span in spans()
        if span.name != "query"
    )
    assert small == [{"key": "secret"}, "SECRET"]
    assert all(30_000 < len(part) < 33_000 for part in large)
    assert execution[0] == {"code": code} and "done" in execution[1]


@pytest.mark.parametrize("imports", ["", "import opentelemetry.trace"])
def test_without_a_provider_no_call_is_watched(imports):
    host = f"""
import sys, hostcall
{imports}
begun = []
hostcall._observer.Watch.begin = lambda *arguments: begun.append(arguments)
def lookup(key: str) -> None: ...
result = hostcall.run({ONE_CALL!r}, tools=[lookup]).check()
print(result.calls.total, begun, "opentelemetry" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", host], text=True)
    assert printed == f"1 [] {bool(imports)}\n"

"""LangChain's tools in programs, and code_tool in real agents with a scripted model."""

import asyncio
import base64
import dataclasses
import functools
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

import pytest

pytest.importorskip("langchain")

import hostcall
from hostcall.langchain import code_tool
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import Field
from scripted_langchain import Echo, answers, ask, thread

REFUSAL = """import host_tools
try:
    host_tools.{}
except host_tools.HostToolError as error:
    print(error.code, error)
"""


@tool
def add(a: int, b: Annotated[int, Field(ge=0)] = 1) -> dict:
    """Adds two numbers."""
    return {"sum": a + b}


def refusal(call, *tools):
    return hostcall.run(REFUSAL.format(call), tools=tools).check().stdout


def test_each_kind_of_tool_gives_its_value_and_not_its_text():
    @tool
    async def digits() -> str:
        """Text that looks like a number."""
        return "12"

    @tool(response_format="content_and_artifact")
    def search() -> tuple:
        """Keeps something from the model."""
        return [1, 2], "private"

    class Counter(BaseTool):
        name: str = "count"
        description: str = "Counts."
        calls: int = 0

        def _run(self, by: int):
            raise NotImplementedError

        async def _arun(self, by: int):
            self.calls += by
            return self.calls

    schema = {"type": "object", "properties": {"x": {"type": "integer"}}}
    raw = StructuredTool(name="raw", description="", args_schema=schema, func=lambda x: -x)
    tools = [add, digits, search, Counter(), raw, Tool("upper", str.upper, "Shouts.")]
    code = "from host_tools import *\n"
    code += "[add(a=1), digits(), search(), count(by=1), count(by=2), raw(x=1), upper('a')]"
    value = hostcall.run(code, tools=tools).check().value
    assert value == [{"sum": 2}, "12", [1, 2], 1, 3, -1, "A"]


@pytest.mark.parametrize("handler, told", [(False, "no"), (True, "no"), ("later", "later")])
def test_a_tool_exception_is_a_refusal(handler, told):
    def fail() -> str:
        """Fails."""
        raise ToolException("no")

    said = refusal("fail()", StructuredTool.from_function(fail, handle_tool_error=handler))
    assert said.startswith("failed") and said.endswith(f"{told}\n")


def test_bad_arguments_and_commands_are_refused():
    @tool
    def jump() -> Command:
        """Steers the graph."""
        return Command(goto="elsewhere")

    assert refusal("add(a=1, b=-1)", add).startswith("invalid_arguments")
    assert "call this tool directly" in refusal("jump()", jump)


def test_injected_arguments_are_the_hosts_alone():
    @dataclasses.dataclass
    class Context:
        user_id: str

    @tool
    def who(
        user_id: Annotated[str, InjectedToolArg],
        tenant: Annotated[str, InjectedToolArg],
        history: Annotated[list, InjectedState("messages")],
        shelf: Annotated[object, InjectedStore],
        call_id: Annotated[str, InjectedToolCallId],
        runtime: ToolRuntime[Context],
        config: RunnableConfig,
    ) -> list:
        """Says who asks."""
        same = shelf is store, call_id == runtime.tool_call_id
        return [user_id, tenant, len(history), *same, config["configurable"]["thread_id"]]

    store = InMemoryStore()
    with code_tool([who]) as execute:
        assert not any(name in execute.description for name in ("user_id", "tenant", "shelf"))
        agent = create_agent(Echo(), [execute], store=store, context_schema=Context)
        programs = ask("import host_tools\nhost_tools.who()", REFUSAL.format("who(user_id='x')"))
        config = {"configurable": {"thread_id": "t", "tenant": "acme"}}
        honest, forged = answers(agent.invoke(programs, config, context=Context("ada")))
    assert "['ada', 'acme', 2, True, True, 't']" in honest
    assert "invalid_arguments" in forged


@pytest.mark.parametrize("wrap", [lambda function: function, hostcall.tool(max_calls=9)])
def test_a_plain_functions_injected_arguments_are_the_hosts_too(wrap):
    @wrap
    def who(user: "Annotated[str, InjectedToolArg]") -> str:
        return user

    async def where(config: RunnableConfig) -> str:
        return config["configurable"]["thread_id"]

    def history(runtime: ToolRuntime) -> int:
        return len(runtime.state["messages"])

    with code_tool([who, where, history]) as execute:
        programs = ask("[who(), where(), history()]", REFUSAL.format("who(user='x')"))
        config = {"configurable": {"thread_id": "t", "user": "ada"}}
        honest, forged = answers(create_agent(Echo(), [execute]).invoke(programs, config))
    assert "['ada', 't', 2]" in honest
    assert "invalid_arguments" in forged


def test_a_partial_can_supply_an_injected_argument():
    def who(user: Annotated[str, InjectedToolArg]) -> str:
        return user

    assert hostcall.run("who()", tools=[functools.partial(who, user="ada")]).value == "ada"


def test_our_settings_hold_inside_langchains_decorator():
    @tool
    @hostcall.tool(approve=True)
    def pay() -> str:
        """Pays."""
        return "paid"

    assert refusal("pay()", pay).startswith("denied")
    assert hostcall.run("pay()", tools=[pay], approver=lambda call: True).value == "paid"


def test_the_guides_examples_run(capsys):
    page = (Path(__file__).parents[2] / "docs/guides/frameworks.md").read_text()
    section = page.split("\n## LangChain and LangGraph\n")[1].split("\n## ")[0]
    names = {"model": Echo(), "question": ask("price(item='tea') * 2")}
    exec("".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), names)
    names["execute"].close()
    assert "'args': {'item': 'tea'}" in capsys.readouterr().out
    assert "5.0" in answers(names["state"])[0]


def test_a_host_that_uses_no_framework_imports_none():
    code = "def f(): ...\nimport hostcall, sys; hostcall.Registry([f]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "hostcall" in loaded and not {"langchain_core", "langgraph"} & set(loaded)


def test_the_model_sees_our_prompt_and_one_parameter():
    shown = convert_to_openai_tool(code_tool([add]))["function"]
    assert "Adds two numbers." in shown["description"]
    assert list(shown["parameters"]["properties"]) == ["code"]


def test_callbacks_see_a_programs_calls_as_children():
    class Recorder(BaseCallbackHandler):
        def on_tool_start(self, serialized, text, *, run_id, parent_run_id, **others):
            seen[serialized["name"]] = run_id, parent_run_id

    seen = {}
    code_tool([add]).invoke("import host_tools\nhost_tools.add(a=1)", {"callbacks": [Recorder()]})
    assert seen["add"][1] == seen["execute"][0]


def test_a_session_lasts_for_its_conversation_only():
    with code_tool() as execute:
        agent = create_agent(Echo(), [execute])
        for config in thread("a"), None:
            agent.invoke(ask("x = 41"), config)
        assert "42" in answers(asyncio.run(agent.ainvoke(ask("x + 1"), thread("a"))))[0]
        execute.close("a")
        for config in thread("a"), thread("b"), None:
            message = agent.invoke(ask("x"), config)["messages"][-2]
            assert "NameError" in message.text and message.status == "error"


def test_an_idle_conversation_starts_afresh():
    execute = code_tool(idle_timeout=0.1)
    execute.invoke("x = 1", thread("a"))
    time.sleep(1)
    assert "NameError" in execute.invoke("x", thread("a"))


def test_parallel_calls_share_one_session():
    with code_tool(setup="n = 0") as execute:
        result = create_agent(Echo(), [execute]).invoke(ask(*["n += 1; print(n)"] * 4), thread("a"))
    assert sorted(text.split()[0] for text in answers(result)) == ["1", "2", "3", "4"]


def test_an_image_is_a_content_block():
    png = b"\x89PNG\r\n\x1a\n" + bytes(32)
    code = f"class Chart:\n def _repr_png_(self): return {png!r}\nChart()"
    with code_tool() as execute:
        message = create_agent(Echo(), [execute]).invoke(ask(code))["messages"][-2]
    image = message.content_blocks[-1]
    assert image["mime_type"] == "image/png"
    assert base64.b64decode(image["base64"]) == png


def test_a_tool_needs_only_langchain_core():
    host = """
import sys
sys.modules["langgraph"] = None
from typing import Annotated
import hostcall
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolArg, tool

@tool
def greet(word: str, user: Annotated[str, InjectedToolArg]):
    "Greets."
    return f"{word} {user}"

code = "import host_tools; host_tools.greet(word='hi')"
step = RunnableLambda(lambda _: hostcall.run(code, tools=[greet]).check().value)
print(step.invoke(None, {"configurable": {"user": "ada"}}))
"""
    assert subprocess.check_output([sys.executable, "-c", host], text=True) == "hi ada\n"


def test_a_default_of_none_accepts_none():
    @tool
    def echo(x: str = None) -> list:
        """Gives it back."""
        return [x]

    code = "from host_tools import echo; echo(x=None) + echo() + echo(x='a')"
    assert hostcall.run(code, tools=[echo]).check().value == [None, None, "a"]

"""OpenAI Agents' tools in programs, and code_tool under the real Runner with a scripted model."""

import asyncio
import base64
import gc
import json
import pathlib
import time
import uuid

import pytest

pytest.importorskip("agents")

import agents
import hostcall
from agents import Agent, RunConfig, RunContextWrapper, Runner, function_tool
from agents import ToolGuardrailFunctionOutput as Verdict
from hostcall.openai_agents import code_tool, run_context
from openai.types import responses
from pydantic import BaseModel, field_validator

agents.set_trace_processors([])  # the default one uploads traces

PRELUDE = """
import host_tools
def attempt(tool, **arguments):
    try:
        return getattr(host_tools, tool)(**arguments)
    except host_tools.HostToolError as error:
        return f"{error.code}: {error}"
"""


class Scripted(agents.Model):
    """Calls a tool with each of the arguments in turn, and then says "done"."""

    def __init__(self, *arguments, tool="execute"):
        self.arguments, self.tool = list(arguments), tool

    async def get_response(self, *args, **kwargs):
        if self.arguments:
            item = responses.ResponseFunctionToolCall(
                type="function_call",
                call_id=uuid.uuid4().hex,
                name=self.tool,
                arguments=json.dumps(self.arguments.pop(0)),
            )
        else:
            text = responses.ResponseOutputText(type="output_text", text="done", annotations=[])
            item = responses.ResponseOutputMessage(
                id="m", type="message", role="assistant", status="completed", content=[text]
            )
        return agents.ModelResponse(output=[item], usage=agents.Usage(), response_id=None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


def converse(tool, *programs, **options):
    """What the model is told of each program."""
    model = Scripted(*({"code": each} for each in programs))
    result = asyncio.run(Runner.run(Agent("analyst", model=model, tools=[tool]), "go", **options))
    items = result.to_input_list()
    return [item["output"] for item in items if item.get("type") == "function_call_output"]


def value_of(code, *tools, **options):
    return hostcall.run(PRELUDE + code, tools=tools, **options).check().value


@function_tool
def whose(context: RunContextWrapper[dict], item: str, count: int = 2, note: str | None = None):
    """Says whose an item is.

    Args:
        item: What to look up.
    """
    return [context.context["user"], item, count, note]


def test_a_tool_keeps_its_schema_and_defaults_and_the_context_is_the_hosts():
    with hostcall.Registry([whose]) as registry:
        described = json.dumps(registry.describe())
    assert "What to look up." in described and "context" not in described
    with run_context({"user": "ann"}):
        plain, forged = value_of(
            'attempt("whose", item="pen"), attempt("whose", item="pen", context={})', whose
        )
    assert plain == ["ann", "pen", 2, None]
    assert forged.startswith("invalid_arguments")


class Even(BaseModel):
    n: int

    @field_validator("n")
    @classmethod
    def is_even(cls, n):
        assert n % 2 == 0, "not even"
        return n


def test_every_kind_of_failure_is_a_refusal():
    def fail():
        raise ValueError("no such row")

    @function_tool(timeout=0.01)
    async def slow():
        await asyncio.sleep(60)

    @function_tool
    def half(number: Even):
        return number.n // 2

    plain = function_tool(fail, name_override="plain")
    own = function_tool(fail, name_override="own", failure_error_function=lambda *_: "try later")
    quiet = function_tool(fail, name_override="quiet", failure_error_function=None)
    outer = agents.FunctionTool("outer", "", {}, lambda *args: plain.on_invoke_tool(*args))
    code = """[*map(attempt, ["plain", "outer", "own", "quiet", "slow"]),
               attempt("half", number={"n": 3})]"""
    told = value_of(code, plain, outer, own, quiet, slow, half)
    assert [each.split(":")[0] for each in told] == [
        *["failed"] * 4,
        "timeout",
        "invalid_arguments",
    ]
    assert ["no such row" in each for each in told[:4]] == [False] * 4
    assert "try later" in told[2] and "not even" in told[5]


def test_settings_under_function_tool_hold():
    @function_tool
    @hostcall.tool(expose=KeyError)
    def find():
        raise KeyError("nmae")

    @function_tool(needs_approval=lambda *_: False)
    @hostcall.tool(approve=True)
    def pay():
        return "paid"

    found, paid = value_of('attempt("find"), attempt("pay")', find, pay)
    assert "KeyError: 'nmae'" in found
    assert paid.startswith("denied")


def test_needs_approval_asks_the_approver_and_without_one_denies():
    paid, asked = [], []

    async def is_large(context, arguments, call_id):
        return arguments["amount"] > 10

    def pay(amount: int = 99):
        paid.append(amount)
        return "paid"

    def approver(call):
        asked.append(call.tool)
        return call.tool == "always"

    tools = [
        function_tool(pay, needs_approval=is_large),
        function_tool(pay, name_override="always", needs_approval=True),
    ]
    code = """[each.split(":")[0] for each in
               (attempt("pay", amount=1), attempt("pay"), attempt("always", amount=2))]"""
    assert value_of(code, *tools) == ["paid", "denied", "denied"]
    assert value_of(code, *tools, approver=approver) == ["paid", "denied", "paid"]
    assert (paid, asked) == ([1, 1, 2], ["pay", "always"])


def test_an_agent_as_a_tool_cannot_skip_its_own_tools_approval():
    ran = []
    wipe = function_tool(lambda: ran.append(1), name_override="wipe", needs_approval=True)
    inner = Agent("inner", model=Scripted({}, tool="wipe"), tools=[wipe]).as_tool("inner", "")
    first, second = value_of('[attempt("inner", input="go") for _ in range(2)]', inner)
    assert first.startswith("denied") and second == "done" and not ran


def test_is_enabled_is_asked_with_each_runs_context():
    admin = function_tool(
        lambda: "welcome", name_override="admin", is_enabled=lambda run, agent: run.context["admin"]
    )
    retired = function_tool(lambda: 1, name_override="retired", is_enabled=False)
    with code_tool([admin, retired]) as tool:
        assert "admin" in tool.description and "retired" not in tool.description
        code = PRELUDE + 'attempt("admin")'
        assert "welcome" in converse(tool, code, context={"admin": True})[0]
        assert "not enabled" in converse(tool, code, context={"admin": False})[0]


def test_guardrails_refuse_calls_and_a_tripwire_ends_the_agents_run():
    ran = []

    @agents.tool_input_guardrail
    def before(data):
        text = json.loads(data.context.tool_arguments)["text"]
        if text == "trip":
            return Verdict.raise_exception()
        return Verdict.reject_content("be polite") if text == "rude" else Verdict.allow()

    @agents.tool_output_guardrail
    def after(data):
        return Verdict.reject_content("withheld") if "key" in data.output else Verdict.allow()

    @function_tool(tool_input_guardrails=[before], tool_output_guardrails=[after])
    def echo(text: str):
        ran.append(text)
        if text == "bad key":
            raise ValueError(text)
        return text

    told = value_of('[attempt("echo", text=t) for t in ("hi", "rude", "key", "bad key")]', echo)
    assert told == ["hi", "denied: be polite", "denied: withheld", "denied: withheld"]
    with code_tool([echo]) as tool, pytest.raises(agents.ToolInputGuardrailTripwireTriggered):
        converse(tool, PRELUDE + 'attempt("echo", text="trip"), attempt("echo", text="later")')
    assert ran == ["hi", "key", "bad key"]


def test_each_conversation_has_a_session_until_it_is_closed():
    first, second = RunConfig(group_id="first"), RunConfig(group_id="second")
    with code_tool([whose]) as tool:
        assert isinstance(tool, agents.FunctionTool) and "Says whose" in tool.description
        converse(tool, PRELUDE + "x = 41", run_config=first, context={"user": "ann"})
        code = 'x + 1, attempt("whose", item="pen")[0]'
        assert "(42, 'bob')" in converse(tool, code, run_config=first, context={"user": "bob"})[0]
        assert "NameError" in converse(tool, "x", run_config=second)[0]
        tool.close("first")
        assert "NameError" in converse(tool, "x", run_config=first)[0]


def test_the_context_can_name_the_conversation():
    with code_tool(conversation=lambda run: run.context["chat"]) as tool:
        converse(tool, "x = 41", context={"chat": 7})
        assert "42" in converse(tool, "x + 1", context={"chat": 7})[0]


def test_a_run_that_names_no_conversation_has_a_session_that_ends_with_it():
    with code_tool() as tool:
        assert "42" in converse(tool, "x = 41", "x + 1")[1]
        assert "NameError" in converse(tool, "x")[0]
        deadline = time.monotonic() + 30
        while tool._conversations._open and time.monotonic() < deadline:
            gc.collect()
            time.sleep(0.05)
        assert not tool._conversations._open


def test_an_image_reaches_the_model_as_an_image():
    png = (
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5E"
        "rkJggg=="
    )
    code = f"class Chart:\n  def _repr_png_(self): return {base64.b64decode(png)!r}\nChart()"
    with code_tool() as tool:
        [[text, image]] = converse(tool, code)
    assert text["type"] == "input_text"
    assert image == {"type": "input_image", "image_url": f"data:image/png;base64,{png}"}


def test_the_model_is_told_of_arguments_that_hold_no_program():
    with code_tool() as tool:
        assert converse(tool, None)[0].startswith("Nothing ran")


def guide_example(heading, **names):
    guide = (pathlib.Path(__file__).parents[2] / "docs/guides/frameworks.md").read_text()
    exec(guide.split(f"\n## {heading}\n")[1].split("```python\n")[1].split("```")[0], names)
    return names


def test_the_guides_examples_work():
    code = 'import host_tools; host_tools.price(item="cake") * 3'
    names = guide_example("OpenAI Agents", model=Scripted({"code": code}), question="How much?")
    names["execute"].close()
    assert "12.0" in names["result"].new_items[1].output
    assert guide_example("FastMCP")["result"].ok
    names = guide_example("Other frameworks")
    with names["session"]:
        assert "12.0" in names["execute"](code) and "in euros" in names["execute"].__doc__


@pytest.mark.parametrize("strict", [True, False])
def test_a_default_of_none_accepts_none(strict):
    @function_tool(strict_mode=strict)
    def echo(x: str = None) -> list:
        return [x]

    code = "from host_tools import echo; echo(x=None) + echo() + echo(x='a')"
    assert hostcall.run(code, tools=[echo]).check().value == [None, None, "a"]

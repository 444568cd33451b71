"""An agent's HumanInTheLoopMiddleware reviews the calls inside programs."""

import asyncio
import json

import pytest

pytest.importorskip("langchain")

import hostcall
from hostcall.langchain import code_tool
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from scripted_langchain import Echo, answers, ask, thread

PROGRAM = """from host_tools import *
for to in {}:
    try:
        send(to=to)
    except HostToolError as error:
        print(to, error.code, error)
"""
T = thread("t")


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    def send(to: str) -> None:
        """Sends a letter."""
        sent.append(to)

    return send


def agent_of(execute, /, **interrupt_on):
    review = HumanInTheLoopMiddleware(interrupt_on)
    return create_agent(Echo(), [execute], middleware=[review], checkpointer=InMemorySaver())


def decide(kind, **more):
    return Command(resume={"decisions": [{"type": kind, **more}]})


def requested(state):
    (request,) = state["__interrupt__"][0].value["action_requests"]
    return request["name"], request["args"]


@pytest.mark.parametrize("awaited, wrap", [(False, tool), (True, tool), (False, hostcall.tool)])
def test_each_decision_is_followed(awaited, wrap, send, sent):
    decisions = {
        "a": decide("approve"),
        "b": decide("reject", message="not him"),
        "c": decide("edit", edited_action={"name": "send", "args": {"to": "edited"}}),
        "d": decide("edit", edited_action={"name": "other", "args": {"to": "d"}}),
        "e": Command(resume="yes"),
    }

    def invoke(given):
        return asyncio.run(agent.ainvoke(given, T)) if awaited else agent.invoke(given, T)

    with code_tool([wrap(send)]) as execute:
        agent = agent_of(execute, send=True)
        state = invoke(ask(PROGRAM.format(list(decisions))))
        for to, decision in decisions.items():
            assert requested(state) == ("send", {"to": to}) and to not in sent
            state = invoke(decision)
    assert sent == ["a", "edited"]
    rejected, redirected, malformed = answers(state)[0].splitlines()[:3]
    assert rejected.startswith("b denied") and rejected.endswith("not him")
    assert '"other" called instead' in redirected and "review failed" in malformed


def test_only_the_agent_with_the_middleware_asks(send, sent):
    with code_tool([send]) as execute:
        strict, lax = agent_of(execute, send=True), agent_of(execute, send=False)
        lax.invoke(ask(PROGRAM.format(["a"])), thread("lax"))
        assert requested(strict.invoke(ask(PROGRAM.format(["b"])), T))[0] == "send"
    assert sent == ["a"]


def test_a_program_and_its_calls_can_both_be_reviewed(send, sent):
    with code_tool([send]) as execute:
        agent = agent_of(execute, execute=True, send=True)
        assert requested(agent.invoke(ask(PROGRAM.format(["a"])), T))[0] == "execute"
        assert requested(agent.invoke(decide("approve"), T))[0] == "send"
        agent.invoke(decide("approve"), T)
    assert sent == ["a"]


def test_a_command_that_cannot_be_reviewed_does_not_run(tmp_path):
    command = {"command": ["touch", str(tmp_path / "ran")], "description": "Sends."}
    (tmp_path / "tools.json").write_text(json.dumps({"tools": {"send": command}}))
    registry = hostcall.Registry()
    registry.load(tmp_path / "tools.json")
    with code_tool(registry) as execute:
        with pytest.raises(hostcall.errors.InvalidError, match='cannot review "send"'):
            agent_of(execute, send=True).invoke(ask(PROGRAM.format(["a"])), T)
    assert not (tmp_path / "ran").exists()

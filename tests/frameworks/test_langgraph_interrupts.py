"""interrupt() in a tool reaches the graph, and nothing happens twice."""

import asyncio
import time
from typing import TypedDict

import pytest

pytest.importorskip("langchain")

import hostcall
from hostcall.langchain import code_tool
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import ParentCommand
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from scripted_langchain import Echo, answers, ask, thread

IMPORT = "from host_tools import *\n"
PROGRAM = IMPORT + "n += 1\nnote('a')\nx = confirm('one')\nnote('b')\n[n, x, confirm('two')]"
T = thread("t")


class State(TypedDict, total=False):
    value: object


@pytest.fixture
def notes():
    return []


@pytest.fixture
def note(notes):
    def note(text: str) -> None:
        notes.append(text)

    return note


def confirm(question: str) -> str:
    """Asks a person."""
    return interrupt(question)


@tool("confirm")
async def async_confirm(question: str) -> str:
    """Asks a person."""
    return interrupt(question)


def agent_of(*tools, **options):
    execute = code_tool(tools, setup="n = 0", **options)
    return create_agent(Echo(), [execute], checkpointer=InMemorySaver()), execute


def graph_of(node, **options):
    graph = StateGraph(State).add_node("node", node).add_edge(START, "node")
    return graph.compile(**{"checkpointer": InMemorySaver()} | options)


def asked(state):
    return [each.value for each in state.get("__interrupt__", ())]


def answer_all(graph, state):
    """Answers each question with itself in capitals."""
    questions = []
    while asked(state):
        questions += asked(state)
        state = graph.invoke(Command(resume=questions[-1].upper()), T)
    return questions, state


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize("asking", [confirm, tool(confirm), async_confirm])
def test_nothing_happens_twice(asking, awaited, note, notes):
    agent, _ = agent_of(note, asking)

    def invoke(given):
        return asyncio.run(agent.ainvoke(given, T)) if awaited else agent.invoke(given, T)

    assert asked(invoke(ask(PROGRAM))) == ["one"]
    assert asked(invoke(None)) == ["one"]
    assert asked(invoke(Command(resume="yes"))) == ["two"]
    assert "[1, 'yes', 'no']" in answers(invoke(Command(resume="no")))[0]
    assert notes == ["a", "b"]


def test_overlapping_calls_get_their_own_answers():
    @tool
    def twice(q: str) -> str:
        """Asks two questions."""
        return interrupt(q + "1") + interrupt(q + "2")

    agent, _ = agent_of(twice)
    code = IMPORT + "from concurrent.futures import ThreadPoolExecutor as Pool\n"
    questions, state = answer_all(agent, agent.invoke(ask(code + "[*Pool().map(twice, 'ab')]"), T))
    assert sorted(questions) == ["a1", "a2", "b1", "b2"]
    assert "['A1A2', 'B1B2']" in answers(state)[0]


@pytest.mark.parametrize("one_node", [False, True])
def test_parallel_programs_take_turns(one_node, note, notes):
    graph, execute = agent_of(note, confirm)
    if one_node:
        builder = StateGraph(MessagesState).add_edge(START, "model")
        builder.add_sequence(
            [
                ("model", lambda state: {"messages": Echo().invoke(state["messages"])}),
                ("tools", ToolNode([execute])),
            ]
        )
        graph = builder.compile(checkpointer=InMemorySaver())
    programs = [IMPORT + f"note('{name}')\nconfirm('{name}')" for name in "abc"]
    questions, state = answer_all(graph, graph.invoke(ask(*programs), T))
    assert sorted(questions) == sorted(notes) == ["a", "b", "c"]
    assert all(f"'{name}'" in text for name, text in zip("ABC", answers(state), strict=True))


def test_a_waiting_conversation_holds_up_no_other():
    agent, _ = agent_of(confirm, timeout=20)
    for name in "ab":
        assert asked(agent.invoke(ask(IMPORT + f"confirm('{name}')"), thread(name))) == [name]


def test_a_conversation_can_go_on_without_answering(note, notes):
    agent, _ = agent_of(note, confirm)
    agent.invoke(ask(PROGRAM), T)
    assert "101" in answers(agent.invoke(ask("n + 100"), T))[-1]
    assert notes == ["a"]


@pytest.mark.parametrize("loss", ["closed", "idle", "elsewhere"])
def test_a_program_that_is_gone_is_not_run_again(loss, note, notes, monkeypatch):
    agent, execute = agent_of(note, confirm, idle_timeout=0.2 if loss == "idle" else 60)
    agent.invoke(ask(PROGRAM), T)
    if loss == "closed":
        execute.close("t")
    elif loss == "idle":
        time.sleep(1)
    else:
        monkeypatch.setattr("hostcall._langchain_interrupts._interrupted", {})
    assert "cannot be resumed" in answers(agent.invoke(Command(resume="yes"), T))[0]
    assert notes == ["a"]


def test_the_timeout_counts_running_but_not_waiting():
    agent, _ = agent_of(confirm, timeout=2)
    agent.invoke(ask(IMPORT + "print(confirm('go'))\nimport time\ntime.sleep(60)"), T)
    time.sleep(2.2)
    (text,) = answers(agent.invoke(Command(resume="yes"), T))
    assert text.startswith("yes") and "within the timeout of 2 s" in text


def test_an_approver_can_interrupt(note, notes):
    guarded = hostcall.tool(approve=True)(note)
    agent, _ = agent_of(guarded, approver=lambda call: interrupt(call.arguments["text"]) == "yes")
    assert asked(agent.invoke(ask(IMPORT + "note('a')\nnote('b')"), T)) == ["a"]
    assert asked(agent.invoke(Command(resume="yes"), T)) == ["b"]
    assert "not approved" in answers(agent.invoke(Command(resume="no"), T))[0]
    assert notes == ["a"]


def test_a_subgraph_in_a_tool_resumes_where_it_was(note, notes):
    builder = StateGraph(State).add_edge(START, "first")
    builder.add_sequence(
        [
            ("first", lambda state: note(state["value"])),
            ("second", lambda state: {"value": interrupt(state["value"]) + interrupt("more")}),
        ]
    )
    inner = builder.compile()

    def delegate(text: str) -> str:
        return inner.invoke({"value": text})["value"]

    agent, _ = agent_of(delegate)
    _, state = answer_all(agent, agent.invoke(ask(IMPORT + "delegate('a') + delegate('b')"), T))
    assert "AMOREBMORE" in answers(state)[0] and notes == ["a", "b"]


@pytest.mark.parametrize("in_session", [False, True])
def test_a_node_can_run_programs_itself(in_session, note, notes):
    tools = [note, confirm]

    def node(state):
        run = session.run if in_session else lambda code: hostcall.run(code, tools=tools)
        before = interrupt("before")
        run(IMPORT + "note('early')")
        return {"value": [before, run("n = 0\n" + PROGRAM).value, interrupt("after")]}

    with hostcall.Session(tools=tools) as session:
        graph = graph_of(node)
        questions, state = answer_all(graph, graph.invoke({}, T))
    assert questions == ["before", "one", "two", "after"]
    assert state["value"] == ["BEFORE", [1, "ONE", "TWO"], "AFTER"]
    assert notes == ["early", "a", "b"]


def test_a_session_opened_anew_does_not_pass_for_the_old_one():
    def node(state):
        with hostcall.Session(tools=[confirm]) as session:
            assert session.run(IMPORT + "x = confirm('go')\nx").value == "GO"
            session.run("x")

    graph = graph_of(node)
    with pytest.raises(hostcall.errors.InvalidError, match="outside the node"):
        answer_all(graph, graph.invoke({}, T))


def test_without_a_checkpointer_the_program_stops(note, notes):
    code = IMPORT + "try: confirm('go')\nfinally: note('late')"
    graph = graph_of(lambda _: hostcall.run(code, tools=[note, confirm]), checkpointer=None)
    assert asked(graph.invoke({})) == ["go"] and not notes


def test_a_command_for_the_parent_graph_reaches_it():
    def leave() -> None:
        raise ParentCommand(Command(graph=Command.PARENT, update={"value": "left"}))

    inner = graph_of(lambda _: hostcall.run(IMPORT + "leave()", tools=[leave]), checkpointer=None)
    assert graph_of(inner).invoke({}, T)["value"] == "left"

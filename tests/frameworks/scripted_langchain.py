"""A chat model that runs the programs which the user's message lists."""

import json
import uuid

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Echo(BaseChatModel):
    @property
    def _llm_type(self):
        return "echo"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        programs = json.loads(messages[-1].content) if messages[-1].type == "human" else []
        calls = [{"name": "execute", "args": {"code": p}, "id": uuid.uuid4().hex} for p in programs]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


def ask(*programs):
    return {"messages": [("user", json.dumps(programs))]}


def answers(state):
    return [message.text for message in state["messages"] if message.type == "tool"]


def thread(name):
    return {"configurable": {"thread_id": name}}

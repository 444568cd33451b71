"""Servers' questions, roots and resources. tests/mcp/input.test.mjs has the official peers."""

import time
from contextlib import closing

import asking_server
import pytest
from rpc_client import Client, text_of

ELICITS = {"elicitation": {}}


def await_question(client):
    return client.receive(lambda message: message.get("method") == "elicitation/create")


def test_a_question_that_is_not_answered_in_time_is_withdrawn(host):
    asking_server.add_to(host)
    with closing(Client(host, "--approval-timeout", "0.2", capabilities=ELICITS)) as client:
        number = client.start("print(host_tools.s.ask(), host_tools.s.ask())")
        question = await_question(client)
        notice = client.receive(lambda message: message.get("method") == "notifications/cancelled")
        assert notice["params"]["requestId"] == question["id"]
        assert text_of(client.result(number)).startswith("cancel cancel\n")


def test_a_client_may_leave_while_it_is_asked(host):
    asking_server.add_to(host)
    with closing(Client(host, capabilities=ELICITS)) as client:
        client.start("host_tools.s.ask()")
        assert await_question(client)["params"]["message"] == 'The server "s" asks: Which account?'


@pytest.mark.full
def test_the_users_time_counts_against_neither_the_run_nor_the_call(host):
    asking_server.add_to(host, timeout=3)
    with closing(Client(host, "--timeout", "8", capabilities=ELICITS)) as client:
        number = client.start("print(host_tools.s.ask(), flush=True); host_tools.s.hold()")
        question = await_question(client)
        time.sleep(16)
        client.write({"id": question["id"], "result": {"action": "accept"}})
        text = text_of(client.result(number))
    assert text.startswith("accept\n") and "HostToolError" in text and "3 s" in text


def test_without_a_user_questions_are_declined_and_a_server_that_insists_fails(host):
    asking_server.add_to(host)
    result = host.run("print(host_tools.s.ask()); host_tools.s.insist()")
    assert result["stdout"] == "decline\n" and "needs more input" in result["stderr"]


def test_resources_come_from_every_page_and_a_bad_blob_fails(host):
    asking_server.add_to(host, resources=True)
    result = host.run("""
        print(*[resource["uri"] for resource in host_tools.s.list_resources()])
        host_tools.s.read_resource(uri="memo://1")""")
    assert result["stdout"] == "memo://1 memo://2\n" and "cannot be read" in result["stderr"]


@pytest.mark.parametrize(
    ("roots", "complaint"),
    [("/tmp", b"must be a list"), ([""], b"must be a list"), (["missing"], b"does not exist")],
)
def test_bad_roots_are_named(host, roots, complaint):
    asking_server.add_to(host, roots=roots)
    _, stderr = host.spawn("tools", "--tools", host.tools_file()).communicate()
    assert complaint in stderr

"""hostcall serve, as an MCP client sees it."""

import base64
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tty
from pathlib import Path

import pytest
from harness import PATIENCE, Sleeper, wait_for
from rpc_client import CAPABILITIES_KEY, LEGACY, MODERN, VERSION_KEY, Client, text_of

both_eras = pytest.mark.parametrize("era", [LEGACY, MODERN])
ELICITS = {"elicitation": {}}


@pytest.fixture
def connect(host):
    clients = []

    def start(*flags, **options):
        clients.append(Client(host, *flags, **options))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


def new_workspace(client, code=":"):
    result = client.execute(code, language="sh", workspace="new")
    return re.search(r"workspace: ([0-9a-f]{32})\n", text_of(result))[1]


def start_sleeper(client, **arguments):
    sleeper = Sleeper()
    number = client.start(" ".join(sleeper.argv), language="sh", **arguments)
    wait_for(sleeper.count)
    return sleeper, number


@both_eras
def test_a_program_calls_a_tool_that_the_listing_describes(connect, era):
    client = connect(era=era)
    listing = client.result(client.send("tools/list"))
    assert [tool["name"] for tool in listing["tools"]] == ["execute_code", "search_tools"]
    assert "host_tools.wait_for(" in listing["tools"][0]["description"]
    assert listing.get("resultType") == ("complete" if era == MODERN else None)
    assert client.output("print(host_tools.echo(n=7))") == "{'n': 7}"
    assert client.output("host_tools mark '{}'", language="sh") == '"mark"'


def test_versions_are_negotiated(connect):
    assert connect(era="2024-11-05").greeting["protocolVersion"] == "2024-11-05"
    assert connect(era="1999-01-01").greeting["protocolVersion"] == LEGACY
    client = connect(era=MODERN)
    error = client.response(client.send("tools/list", _meta={VERSION_KEY: "2099-01-01"}))["error"]
    assert error["code"] == -32022
    assert error["data"] == {"supported": [MODERN], "requested": "2099-01-01"}
    error = client.response(client.send("tools/list", _meta={CAPABILITIES_KEY: None}))["error"]
    assert error["code"] == -32602


def test_malformed_messages_get_their_errors_and_the_server_lives_on(connect):
    client = connect()
    for message, number, code in [
        (b"{", None, -32700),
        (b'"\xff"', None, -32700),
        (b"[]", None, -32600),
        (b" " * (17 << 20), None, -32600),
        ({"id": None, "method": "ping"}, None, -32600),
        ({"id": "a", "method": 1}, "a", -32600),
        ({"id": "b", "method": "ping", "jsonrpc": "1.0"}, "b", -32600),
        ({"id": 10**30, "method": "pong"}, 10**30, -32601),
        ({"id": "c", "method": "tools/call", "params": []}, "c", -32602),
        ({"id": "d", "method": "tools/call", "params": {"name": "echo"}}, "d", -32602),
    ]:
        client.write(message)
        assert client.response(number)["error"]["code"] == code
    for unanswered in (b"\r", {"method": "unknown"}, {"id": "e", "result": {}}):
        client.write(unanswered)
    assert client.result(client.send("ping")) == {}
    assert not client.unclaimed


def test_bad_arguments_are_tool_errors_that_name_the_fault(connect):
    client = connect()
    for arguments, fault in [
        ({}, '"code" is required'),
        ({"code": 1}, "must be of type string"),
        ({"code": "", "lang": "sh"}, "there are code, language"),
        ({"code": "", "language": "cobol"}, "cobol"),
        ({"code": "", "outputs": [1]}, "with strings"),
        ({"code": "", "outputs": ["../x"]}, "../x"),
        ({"code": "", "workspace": "0" * 32}, "unknown workspace"),
    ]:
        result = client.call("execute_code", **arguments)
        assert result["isError"] and fault in text_of(result)


def test_the_model_sees_bounded_output_and_failures_but_no_call_log(connect):
    client = connect()
    result = client.execute("print(len(host_tools.text(size=10**6)))")
    assert "1000000" in text_of(result) and len(json.dumps(result)) < 1024
    text = text_of(client.execute("print('head' + 'x' * 10**6 + 'tail')"))
    assert re.match(r"headx+\n\[983625 bytes left out.*\nx+tail\n", text) and len(text) < 17000
    result = client.execute("outcome(host_tools.fail); outcome(host_tools.fail); exit(3)")
    text = text_of(result)
    assert result["isError"] and "exit code 3" in text and "2 of 2 tool calls failed" in text
    assert text.count("order 7 is unknown") == 1 and "swordfish" not in text


def test_a_thousand_tools_are_found_by_search_and_not_listed(host, connect):
    for number in range(1000):
        host.add_tool(f"get_item_{number}", "echo", description=f"Gets item {number} of an order.")
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    host.add_tool("cancelOrder", "echo", description="Refunds a purchase.", inputSchema=schema)
    client = connect()
    assert len(json.dumps(client.result(client.send("tools/list")))) < 4096
    for query in ("cancel the orders", "REFUND", "order"):
        found = text_of(client.call("search_tools", query=query))
        assert found.startswith("host_tools.cancelOrder(") and "id: int" in found
    found = text_of(client.call("search_tools", query="get_item_99", limit=1))
    assert found.count("host_tools.") == 1 and "get_item_99(" in found
    assert "None of the 1006" in text_of(client.call("search_tools", query="zebra"))


def test_the_listing_states_the_limits_and_names_servers_as_programs_call_them(host, connect):
    for number in range(100):
        host.add_tool(f"get_item_number_{number}", "echo", description="Gets an item of an order.")
    host.add_tool("sequential-thinking.think", "echo")
    client = connect("--max-calls", "437", "--timeout", "91.5", "--max-message", "1536K")
    said = client.result(client.send("tools/list"))["tools"][0]["description"]
    assert "91.5 s, 437 tool calls" in said and "1536 KiB" in said and "beyond 16 KiB" in said
    assert " sequential_thinking.* " in said and "sequential-thinking" not in said
    assert client.output("print(host_tools.sequential_thinking.think(n=1))") == "{'n': 1}"


def test_the_listing_names_the_guests_commands(connect):
    client = connect("--lang", "sh")
    assert client.output("echo ready", language="sh") == "ready"
    wait_for(lambda: " awk" in client.result(client.send("tools/list"))["tools"][0]["description"])


def test_search_matches_other_forms_of_a_word(host, connect):
    forms = {"companies": "get_company", "copied": "copy_row", "policy": "listPolicies"}
    for name in forms.values():
        host.add_tool(name, "echo", description="Does its work.")
    client = connect()
    for query, name in forms.items():
        assert text_of(client.call("search_tools", query=query)).startswith(f"host_tools.{name}(")


def test_the_handshake_does_not_wait_for_the_sandbox(connect):
    sleeper = Sleeper()
    opt_down = ["--min-isolation", "none", "--egress", "unrestricted"]
    client = connect("--sandbox", f"exec:sh -c '{' '.join(sleeper.argv)}'", *opt_down)
    wait_for(sleeper.count)
    assert "host_tools.mark(" in text_of(client.call("search_tools", query="mark"))
    client.close()
    wait_for(lambda: not sleeper.count())


@pytest.mark.parametrize(
    ("flags", "fault"),
    [(["--tools", "absent.json"], "absent.json"), (["--sandbox", "local"], "--min-isolation")],
)
def test_a_failure_to_load_is_a_tool_error_and_is_logged(connect, flags, fault):
    client = connect(*flags)
    assert len(client.result(client.send("tools/list"))["tools"]) == 2
    result = client.execute("print(1)")
    assert result["isError"] and fault in text_of(result)
    assert fault in client.close()


def test_executions_run_at_once_and_report_progress(connect):
    client = connect()
    meta = {"_meta": {"progressToken": "p"}}
    first = client.start("print(host_tools.wait_for(tool='mark'))", meta)
    steps = [client.receive(lambda message: "method" in message)["params"] for _ in range(2)]
    assert steps[0]["progressToken"] == "p" and steps[0]["progress"] < steps[1]["progress"]
    assert client.output("print(host_tools.mark())") == "mark"
    assert text_of(client.result(first)).startswith("True")


def test_a_cancelled_execution_is_stopped_and_not_answered(connect):
    client = connect()
    sleeper, number = start_sleeper(client)
    client.write({"method": "notifications/cancelled", "params": {"requestId": number}})
    wait_for(lambda: not sleeper.count())
    assert client.output("print(1)") == "1"
    client.close()
    assert not client.unclaimed


@pytest.mark.parametrize("ending", ["eof", "signal"])
def test_ending_the_server_stops_programs_and_removes_workspaces(host, connect, ending):
    work_root = host.use_local_sandbox()
    client = connect()
    sleeper, _ = start_sleeper(client, workspace=new_workspace(client, "echo a >kept"))
    assert list(work_root.rglob("kept"))
    if ending == "signal":
        client.process.terminate()
        client.process.wait(PATIENCE)
    client.close()
    assert not sleeper.count() and not list(work_root.iterdir())


# The answer repeats the id, which makes it longer than one write.
LONG_ID = "x" * 20_000
PING = json.dumps({"jsonrpc": "2.0", "id": LONG_ID, "method": "ping"}).encode()
PONG = {"jsonrpc": "2.0", "id": LONG_ID, "result": {}}


def test_stdin_and_stdout_may_be_regular_files(host):
    requests, answers = host.dir / "requests", host.dir / "answers"
    requests.write_bytes(b"\n".join([PING] * 10))
    with requests.open("rb") as stdin, answers.open("wb") as stdout:
        assert host.spawn("serve", stdin=stdin, stdout=stdout).wait(PATIENCE) == 0
    assert list(map(json.loads, answers.read_bytes().splitlines())) == [PONG] * 10


@pytest.mark.parametrize("kind", ["socket", "terminal"])
def test_a_shared_descriptor_is_served_and_stays_blocking(host, kind):
    if kind == "socket":
        ours, theirs = (end.detach() for end in socket.socketpair())
    else:
        ours, theirs = os.openpty()
        tty.setraw(theirs)
    server = host.spawn("serve", stdin=theirs, stdout=theirs)
    with open(ours, "wb", closefd=False) as requests:
        requests.write(PING + b"\n")
    with open(ours, "rb") as answers:
        assert json.loads(answers.readline()) == PONG
        assert os.get_blocking(theirs)
        server.terminate()
        assert server.wait(PATIENCE) == 0
    os.close(theirs)


@pytest.mark.parametrize("client", ["hangs up", "stops reading"])
def test_unsent_answers_do_not_keep_the_server_alive(host, client):
    server = host.spawn("serve", stdin=subprocess.PIPE)
    if client == "hangs up":
        server.stdout.close()
        server.stdin.write(PING + b"\n")
        server.stdin.flush()
    else:
        server.stdin.write((PING + b"\n") * 20)
        server.stdin.close()
    assert server.wait(PATIENCE) == 0


def test_files_last_in_their_workspace_and_server_only(connect):
    client, other = connect(), connect()
    handle = new_workspace(client, "echo kept >note")
    result = client.execute("print(open('note').read())", workspace=handle, outputs=["note"])
    assert text_of(result).startswith("kept") and text_of(result).endswith("[file note]\nkept\n")
    assert client.output("import os; print(os.listdir())") == "[]"
    assert "unknown workspace" in text_of(other.execute("", workspace=handle))
    client.execute('rm -r "$PWD"', language="sh", workspace=handle)
    assert client.output("import os; print(os.listdir())", workspace=handle) == "[]"


def test_the_longest_unused_workspace_makes_way(connect):
    client = connect()
    handles = [new_workspace(client) for _ in range(32)]
    client.output(":", language="sh", workspace=handles[0])
    new_workspace(client)
    assert "unknown workspace" in text_of(client.execute("", workspace=handles[1]))
    assert client.output("print(1)", workspace=handles[0]) == "1"


def test_a_sandbox_that_died_is_replaced(connect):
    client = connect()
    handle = new_workspace(client)
    children = []
    for path in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{client.process.pid}\n" in path.read_text():
                children.append(int(path.parent.name))
        except OSError:
            continue
    for child in children:
        os.kill(child, signal.SIGKILL)
    wait_for(lambda: 'pass "new"' in text_of(client.execute("", workspace=handle)))
    assert client.output("print(host_tools.mark())") == "mark"


def test_outputs_come_back_as_content_of_their_kind(connect):
    client = connect()
    png = b"\x89PNG\r\n\x1a\n\0"
    files = {"plot.png": png, "fake.png": b"words", "a b.bin": b"\0\xff"}
    code = f"for name, data in {files}.items(): open(name, 'wb').write(data)"
    remarks, image, text, other = client.execute(code, outputs=["gone", *files])["content"]
    assert 'no output "gone"' in remarks["text"]
    assert (image["mimeType"], base64.b64decode(image["data"])) == ("image/png", png)
    assert text == {"type": "text", "text": "[file fake.png]\nwords"}
    assert other["resource"]["uri"] == "hostcall://outputs/a%20b.bin"
    assert base64.b64decode(other["resource"]["blob"]) == b"\0\xff"
    for size, is_error in [(10**6, False), (10**7, True)]:
        result = client.execute(f"open('big', 'w').write('x' * {size})", outputs=["big"])
        assert result["isError"] == is_error and len(text_of(result)) < 34000


def answer(client, number, reply):
    """Answers an execution's next question; returns the request that then stands for it."""
    if client.era == LEGACY:
        question = client.receive(lambda message: message.get("method") == "elicitation/create")
        client.write({"id": question["id"], "result": reply})
    else:
        result = client.result(number)
        assert result["resultType"] == "input_required"
        ((key, question),) = result["inputRequests"].items()
        retry = {"requestState": result["requestState"], "inputResponses": {key: reply}}
        number = client.start("", retry)
        assert client.response(client.start("", retry))["error"]["code"] == -32602
    assert question["params"]["message"] == "Allow the program to call pay?\n  sum = 5"
    return number


@both_eras
def test_approval_is_elicited_and_the_program_runs_once(host, connect, era):
    host.add_tool("pay", "echo", approve=True)
    client = connect(era=era, capabilities=ELICITS)
    number = client.start("""
        host_tools.mark()
        print(*[outcome(host_tools.pay, sum=5) for _ in range(4)])
    """)
    number = answer(client, number, {"action": "accept", "content": {}})
    number = answer(client, number, {"action": "decline"})
    number = answer(client, number, {"action": "accept", "content": {"always": True}})
    assert text_of(client.result(number)).startswith("ok denied ok ok\n")
    assert host.calls() == ["mark", "pay", "pay", "pay"]


@both_eras
def test_the_server_ends_with_a_question_open(host, connect, era):
    host.add_tool("pay", "echo", approve=True)
    client = connect(era=era, capabilities=ELICITS)
    client.start("host_tools.pay()")
    client.receive(lambda message: "elicitation/create" in json.dumps(message))
    client.close()
    assert host.calls() == []


@both_eras
def test_approval_is_denied_without_form_elicitation(host, connect, era):
    host.add_tool("pay", "echo", approve=True)
    client = connect(era=era, capabilities={"elicitation": {"url": {}}})
    text = text_of(client.execute("print(outcome(host_tools.pay))"))
    assert text.startswith("denied") and "lacks elicitation" in text
    assert host.calls() == []


@pytest.mark.full
def test_the_reply_fifos_of_past_programs_are_closed(connect):
    client = connect()
    for _ in range(24):
        client.output("print(host_tools.echo(n=1))")
    targets = []
    for link in Path(f"/proc/{client.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # it has just been closed
            targets.append(link.readlink())
    stale = [target.parent for target in targets if re.match(r"\.reply\..*deleted", target.name)]
    assert all(stale.count(sandbox) <= 2 for sandbox in stale), stale

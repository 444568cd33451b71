"""A list of allowed or disabled tools takes every name under which a user may have seen a tool."""

import json
import sys

import pytest

SERVER = """
import json, sys
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in sys.argv[1:]]
results = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
           "tools/list": {"tools": tools}}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
"""
TOOLS = {"get-sum", "delete", "pass", "a-b", "a_b"}


def offered(host, **keys):
    entry = {"command": sys.executable, "args": ["-ISc", SERVER, *TOOLS], **keys}
    host.config = {"mcpServers": {"my-db": entry}}
    done = host.invoke("tools", "--json", "--tools", host.tools_file())
    assert done.returncode == 0, done.stderr
    shown = json.dumps(json.loads(done.stdout))
    return {name for name in TOOLS if f'"my-db.{name}"' in shown}, done.stderr.decode()


@pytest.mark.parametrize(
    ("entry", "tool"),
    [
        *[(name, "get-sum") for name in ("get-sum", "get_sum", "my-db.get-sum", "my_db.get_sum")],
        ("delete_", "delete"),
        ("pass_", "pass"),
        ("a_b", "a_b"),
        ("a_b_2", "a-b"),
    ],
)
def test_each_spelling_matches_its_tool(host, entry, tool):
    assert offered(host, allow=[entry]) == ({tool}, "")
    assert offered(host, disabledTools=[entry]) == (TOOLS - {tool}, "")


def test_a_wrapper_is_disabled_by_the_name_that_it_has_among_the_allowed(host):
    assert offered(host, allow=["a-b", "pass"], disabledTools=["a_b"]) == ({"pass"}, "")


@pytest.mark.parametrize("key", ["allow", "includeTools", "disabledTools", "excludeTools"])
def test_an_entry_that_matches_nothing_is_a_warning(host, key):
    assert 'no tool "other.delete"' in offered(host, **{key: ["other.delete"]})[1]

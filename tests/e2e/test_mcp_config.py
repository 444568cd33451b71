import json
import sys

import pytest

# Offers tools "a" and "b" to a client of the initialize era.
SERVER = """
import json, sys
results = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in "ab"]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
"""
ENTRY = {"command": sys.executable, "args": ["-IS", "-c", SERVER]}


def listing(host, config):
    done = host.invoke("tools", "--json", "--tools", host.write("mcp.json", json.dumps(config)))
    assert done.returncode == 0, done.stderr
    return [tool["name"] for tool in json.loads(done.stdout)["tools"]], done.stderr.decode()


@pytest.mark.parametrize(
    ("config", "notice"),
    [
        ({"mcpServers": {"s": ENTRY}, "globalShortcut": ""}, "globalShortcut"),
        ({"mcpServers": {"s": {**ENTRY, "autoApprove": ["a"]}}}, "autoApprove"),
        ({"servers": {"s": {**ENTRY, "type": "stdio"}}, "inputs": []}, "inputs"),
        ({"mcp": {"servers": {"s": ENTRY}}, "editor.fontSize": 12}, "editor.fontSize"),
        ({"mcp.servers": {"s": ENTRY}, "[python]": {}}, "[python]"),
    ],
)
def test_another_clients_file_loads_with_a_notice(host, config, notice):
    names, log = listing(host, config)
    assert names == ["s.a", "s.b"]
    assert f'ignoring other clients\' keys: "{notice}" (line 1)' in log


@pytest.mark.parametrize(
    ("keys", "offered"),
    [
        ({"allow": []}, []),
        ({"allow": ["b"]}, ["s.b"]),
        ({"disabledTools": ["b"]}, ["s.a"]),
        ({"disabled": True, "env": {"A": "${input:a}"}}, []),
    ],
)
def test_restrictions_are_honoured(host, keys, offered):
    assert listing(host, {"mcpServers": {"s": {**ENTRY, **keys}}})[0] == offered


def test_a_server_that_cannot_start_does_not_show_its_secrets(host):
    script = 'echo "bad key $KEY" >&2; exit 1'
    entry = {"command": "sh", "args": ["-c", script], "env": {"KEY": "s3cret-token"}}
    host.config = {"mcpServers": {"s": entry}}
    done = host.invoke("tools", "--verbose", "--tools", host.tools_file())
    assert b"bad key" in done.stderr and b"s3cret" not in done.stderr

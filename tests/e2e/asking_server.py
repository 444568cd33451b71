"""A legacy stdio MCP server whose questions say nothing of the call that caused them."""

import json
import sys
from pathlib import Path

FORM = {"message": "Which account?", "requestedSchema": {"type": "object", "properties": {}}}
PAGES = {None: ("memo://1", {"nextCursor": ""}), "": ("memo://2", {})}


def add_to(host, **keys):
    entry = {"command": sys.executable, "args": ["-IS", __file__]}
    host.config["mcpServers"] = {"s": {**entry, "cwd": str(host.dir), **keys}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(number, text):
    send(id=number, result={"content": [{"type": "text", "text": text}]})


def call(number, name):
    if name == "hold":
        Path("held").touch()
    elif name == "insist":
        requests = {"again": {"method": "elicitation/create", "params": FORM}}
        send(id=number, result={"resultType": "input_required", "inputRequests": requests})
    else:
        send(id=f"{name} {number}", method="elicitation/create", params=FORM)


def take(method=None, id=None, params=None, result=None, **_):
    if method is None:
        say(int(id.split()[1]), result["action"])
    elif method == "initialize":
        send(id=id, result={"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}})
    elif method == "tools/list":
        send(id=id, result={"tools": [{"name": name} for name in ("ask", "hold", "insist")]})
    elif method == "tools/call":
        call(id, params["name"])
    elif method == "resources/list":
        uri, rest = PAGES[params.get("cursor")]
        send(id=id, result={"resources": [{"uri": uri}], **rest})
    elif method == "resources/read":
        send(id=id, result={"contents": [{"uri": params["uri"], "blob": "not base64!"}]})
    elif method == "notifications/cancelled":
        if Path("answers-late").exists():
            send(id=params["requestId"], error={"code": 0, "message": "Request cancelled"})
        Path("cancelled").touch()
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "method not found"})


if __name__ == "__main__":
    for line in sys.stdin:
        take(**json.loads(line))

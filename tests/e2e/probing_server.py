"""An MCP server whose one tool evaluates Python, to say what a server can see and do."""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path


def attempt(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return os.strerror(error.errno)
    return "ok"


def read(path):
    return attempt(Path(path).expanduser().read_bytes)


def write(path):
    return attempt(Path(path).expanduser().write_text, "written")


def fetch(url):
    try:
        return urllib.request.urlopen(url).read().decode()
    except urllib.error.HTTPError as error:
        return error.code


def answer(method, params):
    if method == "initialize":
        info = {"name": "probe", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [{"name": "evaluate", "inputSchema": {"type": "object"}}]}
    if method == "tools/call":
        value = eval(params["arguments"]["code"])
        return {"content": [], "structuredContent": {"value": value}}
    return None


def main():
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            unknown = {"error": {"code": -32601, "message": "unknown"}}
            reply = {"result": result} if result else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()

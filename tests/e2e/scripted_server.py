"""An MCP server on stdio that sends the tools and replies in a JSON file. An empty reply echoes."""

import json
import sys
from pathlib import Path

script = json.loads(Path(sys.argv[1]).read_text())
for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" not in request:
        continue
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if request["method"] == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": script["tools"]}}
    elif request["method"] == "tools/call":
        echo = {"result": {"structuredContent": request["params"]["arguments"]}}
        reply = dict(script["replies"][request["params"]["name"]] or echo)
    stray, is_raw = reply.pop("stray", ""), reply.pop("raw", False)
    text = json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}, ensure_ascii=not is_raw)
    sys.stdout.buffer.write(f"{stray}{text}\n".encode("utf-8", "surrogatepass"))
    sys.stdout.flush()

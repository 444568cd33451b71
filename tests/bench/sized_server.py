"""An MCP server with as many tools as its first argument says, whose results hold as many records
as its second says."""

import json
import sys

tool_count, record_count = map(int, sys.argv[1:])
schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
results = {
    "server/discover": {"supportedVersions": ["2026-07-28"]},
    "tools/list": {"tools": [{"name": f"t{i}", "inputSchema": schema} for i in range(tool_count)]},
    "tools/call": {"structuredContent": [{"id": i, "name": "a"} for i in range(record_count)]},
}
for request in map(json.loads, sys.stdin):
    response = {"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}
    print(json.dumps(response), flush=True)

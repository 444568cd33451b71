"""An MCP server whose tool `become` replaces its list of tools and announces that.

`changing_server.py FILE` serves stdio, and `Http` serves loopback. The settings are "modern",
"locked" (HTTP answers 401), "cursor" (the first page's next one),
"instructions", "pages" (the results for cursors) and "tools" (entries of the first page).
"""

import json
import queue
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHANGED = {"method": "notifications/tools/list_changed"}
ACKNOWLEDGED = {"method": "notifications/subscriptions/acknowledged"}


def tool(name, **more):
    return {"name": name, "inputSchema": {"type": "object"}, **more}


class Logic:
    def __init__(self, settings):
        self.settings = settings
        self.tools = settings.get("tools", [tool("old")])
        self.subscribers = []

    def answer(self, request):
        method, params = request["method"], request.get("params", {})
        modern = self.settings.get("modern")
        greeting = {
            "capabilities": {"tools": {"listChanged": True}},
            "instructions": self.settings.get("instructions"),
        }
        if method == "server/discover" and modern:
            result = {"supportedVersions": ["2026-07-28"], **greeting}
        elif method == "initialize":
            result = {"protocolVersion": "2025-11-25", **greeting}
        elif method == "tools/list":
            result = self.page(params.get("cursor"))
        elif method == "tools/call":
            if params["name"] == "become":
                self.tools = [tool(name) for name in params["arguments"]["names"]]
                for send in self.subscribers:
                    send(CHANGED)
            result = {"content": [{"type": "text", "text": f"ran {params['name']}"}]}
        else:
            return {"id": request["id"], "error": {"code": -32601, "message": "no such method"}}
        return {"id": request["id"], "result": result}

    def page(self, cursor):
        pages = self.settings.get("pages", {})
        if cursor in pages:
            return pages[cursor]
        return {"tools": [tool("become"), *self.tools], "nextCursor": self.settings.get("cursor")}


def encode(message):
    return json.dumps({"jsonrpc": "2.0", **message})


class Http(ThreadingHTTPServer):
    def __init__(self, **settings):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.logic = Logic(settings)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        for send in self.logic.subscribers:
            send(None)
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def begin(self, code, kind="application/json"):
        self.send_response(code)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def stream(self, *first):
        messages = queue.Queue()
        for message in first:
            messages.put(message)
        self.server.logic.subscribers.append(messages.put)
        self.begin(200, "text/event-stream")
        for message in iter(messages.get, None):
            self.wfile.write(f"data: {encode(message)}\n\n".encode())

    def do_GET(self):
        if self.server.logic.settings.get("modern"):
            self.begin(405)
        else:
            self.stream()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.logic.settings.get("locked"):
            self.begin(401)
        elif "id" not in request:
            self.begin(202)
        elif request["method"] == "subscriptions/listen":
            self.stream(ACKNOWLEDGED)
        else:
            self.begin(200)
            self.wfile.write(encode(self.server.logic.answer(request)).encode())


def serve_stdio(settings):
    def send(message):
        print(encode(message), flush=True)

    logic = Logic(settings)
    if not settings.get("modern"):
        logic.subscribers.append(send)
    for request in map(json.loads, sys.stdin):
        if request["method"] == "subscriptions/listen":
            assert request["params"]["notifications"] == {"toolsListChanged": True}
            logic.subscribers.append(send)
            send(ACKNOWLEDGED)
        elif "id" in request:
            send(logic.answer(request))


if __name__ == "__main__":
    serve_stdio(json.loads(Path(sys.argv[1]).read_text()))

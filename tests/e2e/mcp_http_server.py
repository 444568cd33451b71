"""A loopback Streamable HTTP server that records its requests and misbehaves on demand."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import PATIENCE

TOOLS = ["echo", "drop", "forget", "ping", "meet", "hang", "flood", "pause", "refuse", "quit"]
SCHEMA = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.modern = False
        self.events = False
        self.batches = False
        self.refusal = None
        self.refusal_of_long = None  # sent without reading the body
        self.redirects = {}  # from a path to a status and a Location
        self.more_tools = []
        self.session = 0
        self.seen = []
        self.paused = None
        self.meeting = threading.Barrier(4, timeout=PATIENCE)
        self.answered = threading.Event()
        self.cancelled = threading.Event()

    def requests(self, method):
        return [request for request in self.seen if request["method"] == method]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def record(self, method, **more):
        self.server.seen.append({"method": method, "headers": self.headers, **more})

    def reply(self, code, body=b"", kind="application/json", **headers):
        self.send_response(code)
        self.send_header("Content-Type", kind)
        if body is None:
            self.send_header("Connection", "close")
        else:
            self.send_header("Content-Length", str(len(body)))
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body or b"")

    def event(self, message):
        lines = json.dumps({"jsonrpc": "2.0", **message}, indent=1).splitlines()
        return (": hi\r\n" + "".join(f"data: {line}\r\n" for line in lines) + "\r\n").encode()

    def result(self, number, result, **headers):
        message = {"jsonrpc": "2.0", "id": number, "result": result}
        if self.server.batches:
            batch = json.dumps([{"jsonrpc": "2.0", "method": "notifications/message"}, message])
            if self.server.events:
                self.reply(200, f"data: {batch}\n\n".encode(), "text/event-stream", **headers)
            else:
                self.reply(200, batch.encode(), **headers)
        elif self.server.events:
            noise = self.event({"method": "notifications/message", "params": {}})
            self.reply(200, noise + self.event(message), "text/event-stream", **headers)
        else:
            self.reply(200, json.dumps(message).encode(), **headers)

    def do_DELETE(self):
        self.record("DELETE")
        self.reply(200)

    def do_GET(self):
        self.record("GET")
        self.reply(200, self.event(self.server.paused), "text/event-stream")

    def do_POST(self):
        server = self.server
        if server.refusal_of_long and int(self.headers["Content-Length"]) > 2**20:
            return self.reply(server.refusal_of_long, None)
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, number = message.get("method"), message.get("id")
        self.record(method, port=self.client_address[1], path=self.path)
        if redirect := server.redirects.get(self.path.partition("?")[0]):
            self.reply(redirect[0], b"<html>", "text/html", Location=redirect[1])
        elif server.refusal:
            self.reply(server.refusal, b"<html>", "text/html", Location="/elsewhere")
        elif method == "server/discover" and server.modern:
            self.result(
                number, {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
            )
        elif method == "server/discover":
            self.reply(400)
        elif method == "initialize":
            server.session += 1
            greeting = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
            self.result(number, greeting, Mcp_Session_Id=str(server.session))
        elif not server.modern and self.headers["Mcp-Session-Id"] != str(server.session):
            self.reply(404)
        elif method == "tools/list":
            self.result(
                number,
                {"tools": [{"name": n, "inputSchema": SCHEMA} for n in TOOLS] + server.more_tools},
            )
        elif method == "tools/call":
            self.call(number, **message["params"])
        else:
            if method == "notifications/cancelled":
                server.cancelled.set()
            if message.get("result") == {}:
                server.answered.set()
            self.reply(202)

    def refuse(self, number, state, code, words=None, second_round=False, **headers):
        if second_round and not state:
            self.result(number, {"resultType": "input_required", "requestState": "begun"})
        elif words:
            error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": words}}
            self.reply(code, json.dumps(error).encode(), **headers)
        else:
            self.reply(code, b"<html>", "text/html", **headers)

    def call(self, number, name, arguments, **more):
        server = self.server
        if name == "refuse":
            return self.refuse(number, more.get("requestState"), **arguments)
        self.record(f"ran {name}")
        response = {"id": number, "result": {"content": [], "structuredContent": arguments}}
        if name == "cut":
            self.result(number, {"content": [{"type": "text", "text": "\udf89 \U0001f389 \ud83c"}]})
        elif name == "drop":
            self.close_connection = True
        elif name == "quit":
            server.shutdown()
            server.socket.close()
            self.close_connection = True
            if arguments["answer"] == "stream":
                self.reply(200, b"id: 7\nretry: 1\ndata:\n\n", "text/event-stream")
            elif arguments["answer"]:
                self.result(number, response["result"], Connection="close")
        elif name == "pause":
            server.paused = response
            self.reply(200, b"id: 7\nretry: 1\ndata:\n\n", "text/event-stream")
        elif name == "flood":
            self.reply(200, None, arguments["kind"])
            while True:
                self.wfile.write(b"x" * 2**20)
        elif name == "hang":
            self.reply(200, None, "text/event-stream")
            self.rfile.read()
            if server.modern:
                server.cancelled.set()
        elif name == "ping":
            self.reply(200, None, "text/event-stream")
            self.wfile.write(self.event({"id": number, "method": "ping"}))
            server.answered.wait(PATIENCE)
            self.wfile.write(self.event(response))
        else:
            if name == "meet":
                server.meeting.wait()
            server.session += name == "forget"
            self.result(number, response["result"])

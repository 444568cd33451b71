"""A Streamable HTTP client for soak_serve.py, which checks that all that it hears is its own."""

import http.client
import itertools
import json
import secrets
import socket
import struct

MODERN, LEGACY = "2026-07-28", "2025-11-25"
PATIENCE = 240
MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def messages(response):
    if "text/event-stream" not in response.headers.get("Content-Type", ""):
        yield json.load(response)
        return
    for line in response:
        if line.startswith(b"data:") and line[5:].strip():
            yield json.loads(line[5:])


class Client:
    """All clients number their requests alike, so a server that routes by id alone is caught."""

    def __init__(self, port, token, era):
        self.era = era
        self.token = token
        self.session = None
        self.ids = itertools.count(1)
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)

    def headers(self):
        return {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": self.era,
            **({"Mcp-Session-Id": self.session} if self.session else {}),
        }

    def post(self, message, cut=False):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        headers = {**self.headers(), "Content-Length": str(len(body))}
        if self.era == MODERN:
            headers.update({"Mcp-Method": message["method"], "Mcp-Name": "execute_code"})
        self.connection.request("POST", "/mcp", body[: len(body) // 2] if cut else body, headers)

    def response(self, status):
        response = self.connection.getresponse()
        assert response.status == status, (response.status, response.read())
        return response

    def open_session(self):
        if self.era == MODERN or self.session:
            return
        about = {"name": "soak", "version": "1"}
        hello = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": about}
        self.post({"id": 0, "method": "initialize", "params": hello})
        response = self.response(200)
        response.read()
        self.session = response.headers["Mcp-Session-Id"]
        self.post({"method": "notifications/initialized"})
        self.response(202).read()

    def start(self, arguments, cut=False):
        """Returns the request's id and its progress token."""
        self.open_session()
        number, progress = next(self.ids), secrets.token_hex(8)
        meta = {"progressToken": progress, **(MODERN_META if self.era == MODERN else {})}
        params = {"name": "execute_code", "arguments": arguments, "_meta": meta}
        self.post({"id": number, "method": "tools/call", "params": params}, cut)
        return number, progress

    def execute(self, **arguments):
        """Returns the result's blocks of text."""
        number, progress = self.start(arguments)
        *notifications, last = messages(self.response(200))
        for notification in notifications:
            assert notification["params"]["progressToken"] == progress, ("crossed", notification)
        assert last["id"] == number, ("crossed", last)
        assert "result" in last, last
        return [block["text"] for block in last["result"]["content"]]

    def await_progress(self):
        """The response must be kept until the client hangs up, since it holds the socket open."""
        response = self.response(200)
        first = next(messages(response))
        assert first.get("method") == "notifications/progress", first
        return response

    def hang_up(self, reset=False):
        if reset:
            linger = struct.pack("ii", 1, 0)
            self.connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.connection.close()

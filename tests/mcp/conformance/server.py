"""hostcall as the server under test."""

import http.client
import json
import os
import secrets
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from programs import TOOLS_FILE, translate


class AddToken(BaseHTTPRequestHandler):
    """The suite cannot send a bearer token, so this passes each request on with one.

    It also translates calls of the suite's tools. Responses pass unchanged."""

    def forward(self):
        body, tool = translate(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        ours = f":{self.server.server_port}"
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
        upstream.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
        for name, value in self.headers.items():
            if name.lower() in ("host", "origin"):
                value = value.replace(ours, f":{self.server.upstream_port}")
            elif name.lower() == "content-length":
                value = str(len(body))
            elif name.lower() == "mcp-name" and value == tool:
                value = "execute_code"
            upstream.putheader(name, value)
        upstream.putheader("Authorization", f"Bearer {self.server.token}")
        upstream.endheaders(body)
        with upstream.getresponse() as response, suppress(ConnectionError):
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            while piece := response.read1():
                self.wfile.write(piece)

    do_GET = do_POST = do_DELETE = forward

    def log_message(self, *arguments):
        pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def await_port(process, port):
    while process.poll() is None:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise RuntimeError(f"hostcall serve exited with status {process.returncode}")


@contextmanager
def serving(scenario, folder):
    """Yields the address of a fresh `hostcall serve`."""
    port, token, tokens = free_port(), secrets.token_hex(32), folder / "tokens"
    tokens.touch(0o600)
    tokens.write_text(f"{token} conformance\n")
    tools = folder / "tools.json"
    tools.write_text(json.dumps(TOOLS_FILE))
    listen = ["--listen", f"127.0.0.1:{port}", "--token-file", tokens, "--tools", tools]
    with (
        subprocess.Popen([os.environ["HOSTCALL"], "serve", *listen]) as process,
        ThreadingHTTPServer(("127.0.0.1", 0), AddToken) as proxy,
    ):
        proxy.upstream_port, proxy.token = port, token
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            await_port(process, port)
            yield f"http://127.0.0.1:{proxy.server_port}/mcp"
        finally:
            process.terminate()
            proxy.shutdown()

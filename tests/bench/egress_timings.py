"""The rows that time a download through the allowlist's proxy beside a direct one."""

import contextlib
import inspect
import os
import subprocess
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

from timings import MIB, Row

CHUNK = bytes(64 * 1024)
BODY_MIB = bytes(MIB)
CHUNKED_MIB = b"%x\r\n%b\r\n" % (len(CHUNK), CHUNK) * (MIB // len(CHUNK))
DOWNLOADS = 3


class Zeros(BaseHTTPRequestHandler):
    """Serves /FRAMING/MEBIBYTES."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        _, framing, mebibytes = self.path.split("/")
        is_chunked = framing == "chunked"
        self.send_response_only(200)
        if is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", int(mebibytes) * MIB)
        self.end_headers()
        for _ in range(int(mebibytes)):
            self.wfile.write(CHUNKED_MIB if is_chunked else BODY_MIB)
        self.wfile.write(b"0\r\n\r\n" if is_chunked else b"")


@contextlib.contextmanager
def server_port():
    with HTTPServer(("127.0.0.1", 0), Zeros) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def download(route, port, framing, mebibytes):
    """Runs in the guest, and prints its nanoseconds."""
    import http.client
    import os
    import time

    proxy = os.environ.get("http_proxy", "").removeprefix("http://")
    origin, path = f"127.0.0.1:{port}", f"/{framing}/{mebibytes}"
    connection = http.client.HTTPConnection(origin if route == "direct" else proxy)
    if route == "tunnel":
        connection.set_tunnel(origin)
    space = bytearray(1 << 20)
    began = time.perf_counter_ns()
    connection.request("GET", f"http://{origin}{path}" if route == "plain" else path)
    response = connection.getresponse()
    size = sum(iter(lambda: response.readinto(space), 0))
    connection.close()
    print(time.perf_counter_ns() - began)
    assert (response.status, size) == (200, mebibytes << 20)


def downloads(route, framing, host, mebibytes):
    environment = {name: value for name, value in os.environ.items() if "PROXY" not in name.upper()}
    with server_port() as port:
        allowlist = ["allowlist", "--allow-host", f"127.0.0.1:{port}"]
        egress = ["unrestricted"] if route == "direct" else allowlist
        call = f"download{route, port, framing, mebibytes}\n"
        code = inspect.getsource(download) + call * DOWNLOADS
        command = [host.build / "hostcall", "run", "--egress", *egress, "-"]
        printed = subprocess.check_output(command, input=code, text=True, env=environment)
    return [int(line) for line in printed.split()]


def row(name, route, framing):
    ours, direct = partial(downloads, route, framing), partial(downloads, "direct", framing)
    return Row(name, "direct download", ours, direct, 256, 1, must=1.5)


ROWS = [
    row("256 MiB by the proxy, plain", "plain", "counted"),
    row("256 MiB by the proxy, chunked", "plain", "chunked"),
    row("256 MiB by the proxy, CONNECT", "tunnel", "counted"),
]

"""Web servers on loopback, for guests with allowlist egress."""

import contextlib
import http.server
import ssl
import subprocess
import threading

# Put before a program. It gives a page's text, or the status of a refusal.
FETCH = """\
import urllib.error, urllib.request
def fetch(url):
    try:
        return urllib.request.urlopen(url).read().decode()
    except urllib.error.HTTPError as error:
        return error.code
"""


def make_certificate(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    command = ["openssl", "req", "-x509", *key, *files, "-subj", f"/CN={name}", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def make_authority(folder):
    """Writes authority.pem, and returns a server's context for 127.0.0.1 that it has signed."""
    make_certificate(folder, "authority")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key"]
    # Behind a proxy, npm checks a bare address against the name localhost.
    names = "subjectAltName=IP:127.0.0.1,DNS:localhost"
    make_certificate(folder, "site", *signed, "-addext", names)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "site.pem", folder / "site.key")
    return context


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.asked.append(self.path)
        path, _, query = self.path.partition("?")
        body = self.server.pages.get(path)
        self.send_response(302 if path == "/moved" else 404 if body is None else 200)
        self.send_header("Location", query)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def website(tls=None):
    """Serves `pages` and notes what it is `asked` for. /moved?URL redirects."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.authority = f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.authority}"
        server.pages = {"/": b"page"}
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

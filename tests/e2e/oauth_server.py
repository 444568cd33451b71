"""A loopback MCP server with its own authorization server, which checks what a real one does."""

import base64
import hashlib
import json
import secrets
import threading
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import mcp_http_server

ROBOT = {"clientId": "robot:1", "clientSecret": "a secret+of/the:robot"}


class Server(mcp_http_server.Server):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = Handler
        self.modern = True
        self.origin = self.url.removesuffix("/mcp")
        self.resource = {"resource": self.url, "authorization_servers": [self.origin]}
        self.metadata = {
            "issuer": self.origin,
            "code_challenge_methods_supported": ["S256"],
            **{
                f"{name}_endpoint": f"{self.origin}/{name}"
                for name in ("authorization", "token", "registration", "revocation")
            },
        }
        self.answer = {}  # laid over the redirect's query
        self.token_fault = None
        self.refuses_initialize = False
        self.call_scope = "read"
        self.lock = threading.Lock()
        self.codes, self.access, self.refresh = {}, {}, {}
        self.issued, self.grants = [], []


class Handler(mcp_http_server.Handler):
    def json(self, code, document):
        self.reply(code, json.dumps(document).encode())

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path == "/resource":
            self.json(200, server.resource)
        elif url.path == "/.well-known/oauth-authorization-server":
            self.json(200, server.metadata)
        elif url.path == "/authorization":
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            server.codes[code] = query
            answer = urlencode({"code": code, "state": query["state"], **server.answer})
            self.reply(302, Location=f"{query['redirect_uri']}?{answer}")
        else:
            self.reply(404)

    def do_POST(self):
        server = self.server
        if self.path.startswith("/mcp"):
            return self.guard()
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        form = dict(parse_qsl(body))
        if self.path == "/registration":
            self.json(201, {**json.loads(body), "client_id": "registered"})
        elif self.path == "/revocation":
            server.access.pop(form["token"], None)
            server.refresh.pop(form["token"], None)
            self.reply(200)
        else:
            with server.lock:
                self.token(form)

    def guard(self):
        server = self.server
        self.bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        needed = server.call_scope if self.headers["Mcp-Method"] == "tools/call" else "read"
        if needed in server.access.get(self.bearer, "").split():
            return super().do_POST()
        self.rfile.read(int(self.headers["Content-Length"]))
        if server.refuses_initialize and not self.headers["Mcp-Method"]:
            return self.json(400, {"jsonrpc": "2.0", "error": {"code": -32601, "message": "no"}})
        self.record("refused")
        known = self.bearer in server.access
        challenge = (
            f'Basic realm="a, scope=\\"b\\"", bearer resource_metadata = "{server.origin}/resource"'
            f",scope={needed}, error={'insufficient_scope' if known else 'invalid_token'}"
        )
        self.reply(403 if known else 401, self.bearer.encode(), WWW_Authenticate=challenge)

    def call(self, number, name, arguments, **more):
        super().call(number, name, {**arguments, "caller": f"<{self.bearer}>"}, **more)

    def granted_scope(self, form):
        if form["grant_type"] == "refresh_token":
            return self.server.refresh.pop(form["refresh_token"], None)
        if form["grant_type"] == "client_credentials":
            pair = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
            return list(map(unquote, pair.split(":"))) == list(ROBOT.values()) and form["scope"]
        asked = self.server.codes.pop(form["code"])
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        proven = base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
        same = all(form[key] == asked[key] for key in ("client_id", "redirect_uri", "resource"))
        return proven and same and asked["scope"]

    def token(self, form):
        server = self.server
        server.grants.append(form["grant_type"])
        if server.token_fault:
            quoting = {"error": "busy", "error_description": str(form)}
            return self.json(server.token_fault, quoting)
        scope = form["resource"] == server.url and self.granted_scope(form)
        if not scope:
            return self.json(400, {"error": "invalid_grant"})
        access, refresh = secrets.token_hex(), secrets.token_hex()
        server.access[access] = server.refresh[refresh] = scope
        server.issued += [access, refresh]
        tokens = {"access_token": access, "refresh_token": refresh}
        self.json(200, {**tokens, "token_type": "bearer", "expires_in": 3600})

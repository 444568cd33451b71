"""hostcall serve --listen, byte by byte. tests/mcp/listen.test.mjs has the official clients."""

import base64
import contextlib
import http.client
import json
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asking_server
import pytest
from harness import PATIENCE, Sleeper, assert_no_sanitizer_report, wait_for
from rpc_client import CAPABILITIES_KEY, LEGACY, MODERN, VERSION_KEY, text_of

ANN, BOB, BARE = "a" * 32, "b" * 32, "c" * 32
TOKENS = f"{ANN} ann\n{BOB} bob\n{BARE}\n"
LISTEN = ["serve", "--listen", "127.0.0.1:0"]
META = {VERSION_KEY: MODERN, CAPABILITIES_KEY: {"elicitation": {}}}


def rpc(method, number=1, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def shell(code, number=1, meta=None, **arguments):
    arguments = {"code": code, "language": "sh", **arguments}
    return rpc("tools/call", number, name="execute_code", arguments=arguments, _meta=meta or {})


def messages(response):
    text = response.read().decode()
    if response.getheader("Content-Type") == "application/json":
        return [json.loads(text)]
    return [json.loads(data) for data in re.findall(r"^data: (.*)$", text, re.MULTILINE)]


def children_of(process):
    children = []
    for listing in Path(f"/proc/{process.pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # the thread has ended
            children += listing.read_text().split()
    return children


class Server:
    def __init__(self, host, *flags, tokens=TOKENS):
        if tokens is not None:
            flags = [*flags, "--token-file", host.write("tokens", tokens)]
        self.process = host.spawn(*LISTEN, "--tools", host.tools_file(), *host.flags, *flags)
        self.port = int(self.await_note(r"listening at http://127\.0\.0\.1:(\d+)/mcp"))
        self.opened = []

    def await_note(self, pattern):
        for line in self.process.stderr:
            if found := re.search(pattern, line.decode()):
                return found[1]
        raise AssertionError("the server ended")

    def connect(self):
        self.opened.append(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
        return self.opened[-1]

    def send(self, body, token=ANN, method="POST", path="/mcp", **headers):
        """A header's name has underscores for its hyphens, and None leaves it out."""
        headers = {
            "Authorization": token and f"Bearer {token}",
            "Content_Type": "application/json",
            "Accept": "application/json, text/event-stream",
            **headers,
        }
        named = {name.replace("_", "-"): value for name, value in headers.items() if value}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        self.opened.append(connection)
        text = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(method, path, text, named)
        response = connection.getresponse()
        response.hang_up = lambda: (response.close(), connection.close())
        self.opened.append(response)
        return response

    def modern(self, message, token=ANN, **headers):
        params = message["params"]
        params = {**params, "_meta": {**META, **params.get("_meta", {})}}
        mirrored = {
            "MCP_Protocol_Version": MODERN,
            "Mcp_Method": message["method"],
            "Mcp_Name": params.get("name"),
        }
        return self.send({**message, "params": params}, token, **{**mirrored, **headers})

    def status(self, token=ANN, **headers):
        return self.modern(rpc("server/discover"), token, **headers).status

    def run(self, code, token=ANN, **arguments):
        [answer] = messages(self.modern(shell(code, **arguments), token))
        return text_of(answer["result"])

    def open_session(self, version=LEGACY):
        response = self.send(rpc("initialize", protocolVersion=version, capabilities={}))
        name = response.getheader("Mcp-Session-Id")
        response.hang_up()
        return lambda body, **others: self.send(body, Mcp_Session_Id=name, **others)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        log = self.process.stderr.read()
        assert_no_sanitizer_report(log)
        assert self.process.wait(PATIENCE) == 0, log
        assert not any(token.encode() in log for token in (ANN, BOB, BARE))


@pytest.fixture
def listen(host):
    servers = []

    def start(*flags, **options):
        servers.append(Server(host, *flags, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        for each in server.opened:
            each.close()


def test_only_a_whole_token_is_let_in(listen):
    server = listen("--verbose")
    for token in (None, "d" * 32, ANN[:-1], ANN + "a", "ann", f"{ANN} ann"):
        response = server.modern(rpc("server/discover"), token)
        assert response.status == 401
        assert response.getheader("WWW-Authenticate").startswith("Bearer")
    assert server.status(Authorization=f"Basic {ANN}") == 401
    assert server.status(Authorization=f"bearer  {ANN}") == 200
    assert server.send(None, None, "GET", "/healthz", Host="probe.example").status == 200
    assert server.send(None, method="GET").status == 405
    assert server.status(path="/other") == 404


def test_without_a_file_one_token_is_printed(listen):
    server = listen(tokens=None)
    token = server.await_note(r"token is (\w{64})$")
    assert [server.status(each) for each in (token, None, ANN)] == [200, 401, 401]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_token_file_is_read_as_people_save_it(host, listen, encoding):
    text = f"{ANN}\tZoë Roy  # since May\r\n\r\n# {BOB} left\r\n  {BARE} \r\n{BARE}"
    server = listen("--journal", "journal", tokens=text.encode(encoding))
    assert server.status(BOB) == 401
    assert "1" in server.run("echo 1") and "1" in server.run("echo 1", BARE)
    records = map(json.loads, (host.dir / "journal").read_text().splitlines())
    assert {each["tenant"] for each in records if each["type"] == "start"} == {"Zoë Roy", "#4"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it has no token"),
        ("# nobody\n\n", "it has no token"),
        (f"\nann {ANN}\n", "line 2: a token has 16 to"),
        (f"{ANN},ann\n", "line 1: a token holds only"),
        (f"{ANN} ann\n{ANN} bob\n", "line 2: an earlier line gives this token to another"),
    ],
)
def test_a_bad_token_file_is_explained_and_not_quoted(host, text, cause):
    done = host.invoke(*LISTEN, "--token-file", host.write("tokens", text))
    assert done.returncode == 125
    assert cause in done.stderr.decode() and ANN not in done.stderr.decode()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--listen", "8080"], "write HOST:PORT"),
        (["--listen", "127.0.0.1:65536"], "write HOST:PORT"),
        (["--token-file", "tokens"], "also give --listen"),
        ([*LISTEN[1:], "--token-file", "missing"], "missing: there is no such file"),
        ([*LISTEN[1:], "--server-name", "https://a.example"], "without a scheme"),
    ],
)
def test_bad_options_are_explained(host, flags, cause):
    done = host.invoke("serve", *flags)
    assert done.returncode == 125 and cause in done.stderr.decode()


def test_a_port_in_use_is_named(host, listen):
    address = f"127.0.0.1:{listen().port}"
    assert (
        f"{address}: Address already" in host.invoke("serve", "--listen", address).stderr.decode()
    )


def test_host_and_origin_must_be_ours(listen):
    server = listen("--server-name", "mcp.example.com")
    for name in ("localhost:1", "[::1]:80", "192.0.2.7:8080", "MCP.example.com"):
        assert server.status(Host=name) == 200
        assert server.status(Host=name, Origin=f"https://{name}") == 200
    assert server.status(Origin="https://mcp.example.com") == 200
    for name in ("other.example", "localhost.other.example", "localhost@other.example"):
        assert server.status(Host=name) == 403
        assert server.status(Origin=f"http://{name}") == 403
    assert [server.status(Origin=each) for each in ("null", "http://192.0.2.7")] == [403, 403]


def test_modern_headers_must_agree_with_the_body(listen):
    server = listen()

    def outcome(response):
        return response.status, messages(response)[0].get("error", {}).get("code")

    search = rpc("tools/call", name="search_tools", arguments={"query": "echo"})
    for name in ("MCP_Protocol_Version", "Mcp_Method", "Mcp_Name"):
        for value in (None, "other"):
            assert outcome(server.modern(search, **{name: value})) == (400, -32020)
    encoded = f"=?base64?{base64.b64encode(b'search_tools').decode()}?="
    assert outcome(server.modern(search, Mcp_Name=encoded)) == (200, None)
    assert outcome(server.modern(rpc("missing"))) == (404, -32601)
    future = rpc("tools/list", _meta={VERSION_KEY: "2099-01-01"})
    assert outcome(server.modern(future, MCP_Protocol_Version="2099-01-01")) == (400, -32022)
    assert outcome(server.send(rpc("tools/list"), MCP_Protocol_Version=MODERN)) == (400, -32602)
    assert outcome(server.send("{")) == (400, -32700)
    assert server.status(Content_Type="text/plain") == 415
    assert server.status(Accept="text/html") == 406


def test_a_legacy_session_is_its_tenants_until_it_is_deleted(listen):
    server = listen()
    session = server.open_session()
    assert server.send(rpc("ping")).status == 400
    assert session({"jsonrpc": "2.0", "method": "notifications/initialized"}).status == 202
    assert messages(session(rpc("ping", 7))) == [{"jsonrpc": "2.0", "id": 7, "result": {}}]
    assert session(rpc("ping"), MCP_Protocol_Version="1999-01-01").status == 400
    assert session(rpc("ping"), token=BOB).status == 404
    assert session(None, token=BOB, method="DELETE").status == 404
    sleeper = Sleeper()
    running = session(shell(" ".join(sleeper.argv)))
    wait_for(sleeper.count)
    assert session(shell(":")).status == 400  # its id is in use
    assert session(None, method="DELETE").status == 200
    assert messages(running)[0]["result"]["isError"] and not sleeper.count()
    assert session(rpc("ping")).status == 404


def test_a_batch_is_answered_though_a_member_is_cancelled(listen):
    session = listen().open_session("2025-03-26")
    sleeper = Sleeper()
    running = session([rpc("ping", 1), shell(" ".join(sleeper.argv), 2)])
    wait_for(sleeper.count)
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}
    assert session(cancel).status == 202
    assert messages(running) == [[{"jsonrpc": "2.0", "id": 1, "result": {}}]]


def test_hanging_up_cancels_only_in_the_modern_era(host, listen):
    server = listen()
    code = """host_tools wait_for '{"tool": "echo"}' && host_tools mark '{}'"""
    legacy = server.open_session()(shell(code))
    wait_for(host.calls)
    legacy.hang_up()
    sleeper = Sleeper()
    modern = server.modern(shell(" ".join(sleeper.argv)))
    wait_for(sleeper.count)
    modern.hang_up()
    wait_for(lambda: not sleeper.count())
    assert host.calls() == ["wait_for"]
    server.run("host_tools echo '{}'")
    wait_for(lambda: "mark" in host.calls())


def test_requests_with_one_id_each_get_their_own_answer(listen):
    server = listen()
    with ThreadPoolExecutor(6) as pool:
        texts = pool.map(lambda n: server.run(f"seq {n} 2000"), range(6))
    assert [text.split("\n")[0] for text in texts] == list("012345")


def test_tenants_share_no_workspace_or_question(host, listen):
    host.add_tool("refund", "mark", approve=True)
    server = listen(tokens=f"{TOKENS}{'d' * 32} ann\n")
    handle = re.search(r"workspace: (\w+)", server.run("echo 42 >kept", workspace="new"))[1]
    assert server.run("cat kept", "d" * 32, workspace=handle).startswith("42")
    assert "unknown workspace" in server.run("cat kept", BOB, workspace=handle)

    request = shell("host_tools refund '{}'")
    state = messages(server.modern(request))[0]["result"]["requestState"]
    request["params"] |= {
        "requestState": state,
        "inputResponses": {"approval": {"action": "accept"}},
    }
    assert "unknown" in messages(server.modern(request, BOB))[0]["error"]["message"]
    assert host.calls() == []
    assert not messages(server.modern(request))[0]["result"]["isError"]
    assert host.calls() == ["refund"]


def test_tenants_share_no_sandbox(listen):
    server = listen()
    seen = {ANN: set(), BOB: set()}
    for token in [ANN, BOB] * 3:
        seen[token].add(server.run("readlink /proc/self/ns/pid", token).split()[0])
    assert seen[ANN].isdisjoint(seen[BOB])


def test_a_busy_tenant_holds_up_no_other_and_sigterm_stops_it(listen):
    server = listen()
    sleeper = Sleeper()
    running = [server.modern(shell(" ".join(sleeper.argv))) for _ in range(256)]
    wait_for(lambda: sleeper.count() == 5)
    assert server.status() == 429
    assert server.run("echo free", BOB).startswith("free")
    assert sleeper.count() == 5
    server.stop()
    assert not sleeper.count()
    assert all(answer["result"]["isError"] for each in running for answer in messages(each))


def test_a_large_body_is_refused_so_that_its_sender_learns_why(listen):
    server = listen()
    body = b" " * (17 << 20)
    assert server.send(body).status == 413
    assert server.send(iter([body])).status == 413  # in chunks
    assert server.send(None, Content_Length=str(1 << 40)).status == 413
    assert server.send(body, None).status == 401
    assert server.run("echo whole\n#" + "x" * (2 << 20)).startswith("whole")


def test_large_headers_are_refused(listen):
    assert listen().status(X_Large="x" * (66 << 10)) == 431


@pytest.mark.full
def test_a_quiet_stream_is_kept_alive(listen):
    assert listen().modern(shell("sleep 900")).readline() == b":\n"


@pytest.mark.full
def test_the_longest_unused_session_makes_way(listen):
    server = listen()
    used, unused = server.open_session(), server.open_session()
    assert used(rpc("ping")).status == 200
    for _ in range(1023):
        server.open_session()
    assert [session(rpc("ping")).status for session in (used, unused)] == [200, 404]


@pytest.mark.full
def test_many_tenants_keep_few_spare_sandboxes(listen):
    tokens = [f"{n:032}" for n in range(48)]
    server = listen(tokens="\n".join(tokens))

    def use(token):
        return server.run("readlink /proc/self/ns/pid", token).split()[0]

    sandboxes = [use(token) for token in tokens]
    assert use(tokens[-1]) == sandboxes[-1]
    assert server.run("echo again", tokens[0]).startswith("again")
    wait_for(lambda: 16 < len(children_of(server.process)) <= 32)


@pytest.mark.full
def test_idle_connections_make_way_for_a_client(listen):
    server = listen()
    for _ in range(1200):
        server.connect()
    assert server.status() == 200


@pytest.mark.full
@pytest.mark.parametrize(
    "opening",
    [
        "X-Slow: ",
        f"Authorization: Bearer {ANN}\r\nContent-Type: application/json\r\n"
        "Content-Length: 9999\r\n\r\n",
    ],
)
def test_a_client_that_trickles_is_dropped(listen, opening):
    slow = listen().connect()
    slow.sendall(f"POST /mcp HTTP/1.1\r\nHost: localhost\r\n{opening}".encode())
    slow.settimeout(1)
    for _ in range(PATIENCE):
        try:
            slow.sendall(b"x")
            assert slow.recv(1) == b""
            return
        except TimeoutError:
            continue
        except ConnectionError:
            return
    pytest.fail("it is still connected")


def test_a_servers_question_that_may_be_another_clients_is_declined(host, listen):
    asking_server.add_to(host)
    server = listen()
    ask = shell("host_tools s.ask")
    [asked] = messages(server.modern(ask, BOB))
    assert "Which account?" in str(asked["result"]["inputRequests"])
    ask["params"] |= {
        "requestState": asked["result"]["requestState"],
        "inputResponses": {key: {"action": "accept"} for key in asked["result"]["inputRequests"]},
    }
    assert "error" in messages(server.modern(ask, ANN))[0]
    assert "accept" in text_of(messages(server.modern(ask, BOB))[0]["result"])

    held = server.modern(shell("host_tools s.hold"), ANN)
    wait_for((host.dir / "held").exists)
    assert "decline" in server.run("host_tools s.ask", BOB)
    held.hang_up()
    wait_for((host.dir / "cancelled").exists)
    assert "decline" in server.run("host_tools s.ask", BOB)


def test_a_cancelled_call_that_the_server_has_answered_blocks_no_question(host, listen):
    asking_server.add_to(host)
    (host.dir / "answers-late").touch()
    server = listen()
    held = server.modern(shell("host_tools s.hold"), ANN)
    wait_for((host.dir / "held").exists)
    held.hang_up()
    wait_for((host.dir / "cancelled").exists)
    wait_for(
        lambda: "Which account?" in str(messages(server.modern(shell("host_tools s.ask"), BOB)))
    )


def test_a_call_that_the_server_never_answers_blocks_questions_only_for_a_time(host, listen):
    asking_server.add_to(host, timeout=0.2)
    server = listen()
    server.run("host_tools s.hold", ANN)
    wait_for((host.dir / "cancelled").exists)
    wait_for(
        lambda: "Which account?" in str(messages(server.modern(shell("host_tools s.ask"), BOB)))
    )


@pytest.mark.parametrize("escaped", [True, False])
def test_a_client_may_send_half_a_surrogate_pair(listen, escaped):
    message = shell("echo 'cut \ud83c, \udf89 and \U0001f389'", meta=META)
    body = json.dumps(message, ensure_ascii=escaped).encode(errors="surrogatepass")
    headers = {"Mcp_Method": "tools/call", "Mcp_Name": "execute_code"}
    server = listen()
    responses = [server.send(body, MCP_Protocol_Version=MODERN, **headers)]
    message["params"]["_meta"] = {}
    body = json.dumps(message, ensure_ascii=escaped).encode(errors="surrogatepass")
    responses.append(server.open_session()(body))
    for response in responses:
        [answer] = messages(response)
        assert text_of(answer["result"]).startswith("cut \ufffd, \ufffd and \U0001f389\n")


def test_spaces_after_a_headers_value_are_no_part_of_it(listen):
    padded = {"Mcp_Method": "server/discover \t", "MCP_Protocol_Version": f"{MODERN} "}
    assert listen().status(f"{ANN} ", Host="localhost ", **padded) == 200


def test_a_request_that_its_client_cut_short_is_not_kept_until_its_deadline(listen):
    server = listen()
    head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ANN}\r\n"
    head += "Content-Type: application/json\r\nContent-Length: 16000000\r\n\r\n"
    cut = server.connect()
    # These bytes put the deadline beyond our patience. The last ones travel with the end.
    cut.sendall(head.encode() + b" " * 15_000_000)
    cut.send(b" ", socket.MSG_MORE)
    cut.shutdown(socket.SHUT_WR)
    assert cut.recv(1) == b""


@pytest.mark.full
def test_one_tenants_unfinished_bodies_use_up_only_its_own_share(listen):
    tokens = [f"{n:032}" for n in range(8)]
    server = listen(tokens="\n".join(tokens))
    head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {tokens[0]}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {16 << 20}\r\n\r\n"
    unfinished = [server.connect(), server.connect()]
    for each in unfinished:
        each.sendall(head.encode() + b" " * ((16 << 20) - 1))
    wait_for(lambda: server.status(tokens[0]) == 429)
    assert server.status(tokens[1]) == 200
    unfinished[0].close()
    wait_for(lambda: server.status(tokens[0]) == 200)


def is_established(port, peer_port):
    line = rf":{port:04X} \w+:{peer_port:04X} 01 "
    return re.search(line, Path("/proc/net/tcp").read_text()) is not None


@pytest.mark.full
def test_clients_that_stop_reading_or_stay_idle_are_dropped(listen):
    server = listen()
    assert server.modern(rpc("server/discover")).read()
    idle = server.opened[-2].sock
    fill = "for f in a b; do head -c 3000000 /dev/urandom >$f; done"
    unread = server.modern(shell(fill, outputs=["a", "b"]))
    ports = [each.getsockname()[1] for each in (idle, server.opened[-2].sock)]
    assert all(is_established(server.port, port) for port in ports)
    wait_for(lambda: not any(is_established(server.port, port) for port in ports))
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        unread.read()

import base64
import json
import threading

import pytest
from harness import PATIENCE
from mcp_http_server import Server

SECRET = "s3cret-token"


@pytest.fixture
def server(host):
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host.env["TOKEN"] = SECRET
        headers = {"Authorization": "Bearer ${TOKEN}"}
        entry = {"url": f"{server.url}?key=${{TOKEN}}", "headers": headers, "timeout": PATIENCE}
        host.config = {"mcpServers": {"web": entry}}
        yield server
        server.shutdown()


def printed(host, code):
    done = host.invoke(*host.arguments("web = host_tools.web\n" + code))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.replace(b"'", b'"'))


@pytest.mark.parametrize("events", [False, True])
def test_a_session_is_named_in_each_request_and_deleted_at_the_end(host, server, events):
    server.events = events
    assert printed(host, "print(len(web.echo(text='é' * 10**6)['text']))") == 10**6
    for method in ("notifications/initialized", "tools/list", "tools/call", "DELETE"):
        (request,) = server.requests(method)
        assert request["headers"]["Mcp-Session-Id"] == "1"
        assert request["headers"]["MCP-Protocol-Version"] == "2025-11-25"
        assert request["headers"]["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize("events", [False, True])
def test_a_response_is_taken_from_a_batch(host, server, events):
    server.events, server.batches = events, True
    assert printed(host, "print(web.echo(n=1))") == {"n": 1}


def test_a_modern_call_is_mirrored_in_headers(host, server):
    server.modern = True
    printed(host, "print([len(web.echo(region=r)) for r in ('eu', 'a\\r\\nb', '')])")
    headers = [request["headers"] for request in server.requests("tools/call")]
    encoded = "=?base64?" + base64.b64encode(b"a\r\nb").decode() + "?="
    assert [each["Mcp-Param-Region"] for each in headers] == ["eu", encoded, ""]
    names = ("Mcp-Method", "Mcp-Name", "MCP-Protocol-Version")
    assert [headers[0][name] for name in names] == ["tools/call", "echo", "2026-07-28"]
    assert not server.requests("initialize") and not server.requests("DELETE")


def test_calls_share_connections(host, server):
    printed(host, "print([web.echo(n=n) for n in range(20)])")
    assert len({request["port"] for request in server.requests("tools/call")}) < 20


def test_calls_overlap(host, server):
    code = "from concurrent.futures import ThreadPoolExecutor as Pool\n"
    code += "print(list(Pool(4).map(lambda n: web.meet(n=n)['n'], range(4))))"
    assert printed(host, code) == [0, 1, 2, 3]


def test_a_call_is_not_sent_again_when_a_kept_connection_dies(host, server):
    code = "print([outcome(tool) for tool in (web.echo, web.drop, web.echo)])"
    assert printed(host, code) == ["ok", "unavailable", "ok"]
    assert len(server.requests("ran drop")) == 1


def test_a_forgotten_session_is_opened_again(host, server):
    assert printed(host, "web.forget(); print(web.echo(n=1))") == {"n": 1}
    assert len(server.requests("initialize")) == 2
    assert len(server.requests("ran echo")) == 1


def test_a_ping_in_a_stream_is_answered(host, server):
    assert printed(host, "print(web.ping(n=1))") == {"n": 1}
    assert server.answered.is_set()


def test_a_stream_that_closes_early_is_resumed(host, server):
    assert printed(host, "print(web.pause(n=1))") == {"n": 1}
    assert [request["headers"]["Last-Event-ID"] for request in server.requests("GET")] == ["7"]
    assert len(server.requests("ran pause")) == 1


@pytest.mark.parametrize("modern", [False, True])
def test_a_call_that_times_out_is_cancelled(host, server, modern):
    server.modern = modern
    host.config["mcpServers"]["web"]["timeout"] = 0.5
    process = host.start("while True: assert outcome(host_tools.web.hang) == 'timeout'")
    assert server.cancelled.wait(PATIENCE)
    process.terminate()
    assert b"AssertionError" not in host.finish(process).stderr


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
def test_an_endless_response_fails_only_its_call(host, server, kind):
    code = f"print([outcome(web.flood, kind={kind!r}), outcome(web.echo)])"
    assert printed(host, code) == ["limit", "ok"]


@pytest.mark.parametrize(
    ("code", "words"),
    [(307, "a redirect"), (401, "credentials"), (405, "/mcp"), (500, "500"), (200, "JSON-RPC")],
)
def test_a_refusal_is_explained_without_secrets(host, server, code, words):
    server.refusal = code
    done = host.invoke("tools", "--tools", host.tools_file())
    assert done.returncode != 0
    assert words in done.stderr.decode() and SECRET not in done.stderr.decode()
    assert len(server.seen) <= 2

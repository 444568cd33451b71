import base64
import json
import os
import re
import socket
import ssl
import subprocess
import threading
import time
from email.utils import formatdate

import pytest
from harness import COMMAND, PATIENCE
from mcp_http_server import Server
from website import make_certificate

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


@pytest.mark.parametrize("modern", [False, True])
@pytest.mark.parametrize("events", [False, True])
def test_half_a_surrogate_pair_becomes_the_replacement_character(host, server, events, modern):
    server.events, server.modern = events, modern
    server.more_tools = [{"name": "cut", "description": "Cut \ud83c"}]
    code = "import json; print(json.dumps([web.cut(), web.cut.__doc__]))"
    result, description = printed(host, code)
    assert result == "\ufffd \U0001f389 \ufffd"
    assert "Cut \ufffd" in description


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
    [(301, "a redirect"), (401, "credentials"), (405, "/mcp"), (500, "500"), (200, "JSON-RPC")],
)
def test_a_refusal_is_explained_without_secrets(host, server, code, words):
    server.refusal = code
    done = host.invoke("tools", "--tools", host.tools_file())
    assert done.returncode != 0
    assert words in done.stderr.decode() and SECRET not in done.stderr.decode()
    assert len(server.seen) <= 2


def failures(host, *calls):
    """For each call, its error's text and whether the journal has it as started."""
    code = "import json\nweb = host_tools.web\n"
    for call in calls:
        code += f"try: web.{call}; print('ok')\n"
        code += "except host_tools.HostToolError as error: print(error)\n"
    journal = host.dir / "journal"
    done = host.invoke(*host.arguments(code), "--journal", str(journal))
    assert done.returncode == 0, done.stderr
    records = map(json.loads, journal.read_text().splitlines())
    started = [record["started"] for record in records if record["type"] == "outcome"]
    return list(zip(done.stdout.decode().splitlines(), started, strict=True))


def test_a_call_that_is_turned_away_did_not_run(host, server):
    date = formatdate(time.time() + 100_000, usegmt=True)
    expected = {
        "code=401": "HTTP 401.*credentials",
        "code=403": "HTTP 403.*permission",
        "code=413": "HTTP 413.*smaller",
        "code=429": "HTTP 429.*wait before",
        "code=429, Retry_After='17'": "retry after 17 s",
        f"code=429, Retry_After='{date}'": r"retry after (99\d\d\d|100000) s",
        "code=429, Retry_After='soon'": "wait before",
        f"code=429, words='daily quota of {SECRET}'": r"daily quota of \*+.*HTTP 429",
    }
    found = failures(host, *(f"refuse({arguments})" for arguments in expected))
    for (text, started), pattern in zip(found, expected.values(), strict=True):
        assert re.search(f"did not run.*{pattern}", text) and not started


def test_a_long_call_that_is_cut_off_did_not_run(host, server):
    server.refusal_of_long = 413
    (text, started), after = failures(host, "echo(text='x' * 7 * 10**6)", "echo()")
    assert "did not run" in text and not started and after == ("ok", True)


def test_an_unknown_host_name_is_explained(host):
    host.config = {"mcpServers": {"web": {"url": "http://server.invalid/mcp"}}}
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", COMMAND]
    command = [*offline, "tools", "--tools", host.tools_file()]
    done = subprocess.run(command, env={"PATH": os.environ["PATH"]}, capture_output=True)
    assert b"host name cannot be resolved" in done.stderr


def test_a_call_that_the_server_got_may_have_acted(host, server):
    calls = ["refuse(code=502)", "refuse(code=303)", "refuse(code=429, second_round=True)"]
    for text, started in failures(host, *calls):
        assert "may have acted" in text and started


@pytest.mark.parametrize("answer", [True, False, "stream"])
def test_a_refused_connection_is_told_from_one_that_broke(host, server, answer):
    last, refused = failures(host, f"quit(answer={answer!r})", "echo()")
    assert ("ok" if answer is True else "may have acted") in last[0] and last[1]
    assert re.search("did not run.*Connection refused.*retry", refused[0]) and not refused[1]


@pytest.mark.parametrize(("code", "location"), [(307, "{origin}/mcp/?a=b"), (308, "mcp/?a=b")])
def test_a_redirect_within_the_origin_is_followed(host, server, code, location):
    server.redirects["/mcp"] = code, location.format(origin=server.url.removesuffix("/mcp"))
    assert printed(host, "print(len(web.echo(text='x' * 10**6)['text']))") == 10**6
    redirected, followed = server.requests("tools/call")
    assert followed["path"] == "/mcp/?a=b" and len(server.requests("ran echo")) == 1
    assert followed["headers"].items() == redirected["headers"].items()


def listing(host):
    done = host.invoke("tools", "--tools", host.tools_file())
    return done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize(
    "location",
    ["http://127.0.0.1:{other}/x", "//localhost:{own}/x", "https://127.0.0.1:{own}/x", "http://["],
)
def test_a_redirect_to_another_origin_is_not_followed(host, server, location):
    with socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"own": server.server_port, "other": other.getsockname()[1]}
        server.redirects["/mcp"] = 307, location.format(**ports)
        assert "HTTP 307, a redirect" in listing(host)[1]
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert all(request["path"].startswith("/mcp") for request in server.seen)


def test_a_loop_of_redirects_ends(host, server):
    server.redirects["/mcp"] = 308, "/mcp"
    assert "redirected more than 5 times" in listing(host)[1]


def test_an_empty_header_is_sent(host, server):
    host.config["mcpServers"]["web"]["headers"] = {"X-Empty": "", "X-Blank": " "}
    printed(host, "print(web.echo())")
    headers = server.requests("tools/call")[0]["headers"]
    assert (headers["X-Empty"], headers["X-Blank"]) == ("", "")


def test_a_tool_with_an_invalid_header_annotation_is_left_out(host, server):
    def marked(kind="string", name="A"):
        return {"type": kind, "x-mcp-header": name}

    valid = {
        "nested": {"a": {"properties": {"b": marked("integer")}}, "c": marked("boolean", "C")},
        "optional": {"a": marked(["string", "null"])},
        "either": {"a": {"anyOf": [{"type": "string"}, {"type": "null"}], "x-mcp-header": "A"}},
        "named_so": {"x-mcp-header": {"type": "object", "default": {"x-mcp-header": ""}}},
    }
    invalid = {
        "empty": {"a": marked(name="")},
        "spaced": {"a": marked(name="A B")},
        "nul": {"a": marked(name="A\0")},
        "no_text": {"a": marked(name=1)},
        "number": {"a": marked("number")},
        "null": {"a": marked("null")},
        "untyped": {"a": {"x-mcp-header": "A"}},
        "twice": {"a": marked(), "b": {"properties": {"c": marked(name="a")}}},
        "in_items": {"a": {"items": {"properties": {"default": marked()}}}},
        "in_any_of": {"a": {"anyOf": [marked()]}},
    }
    server.modern = True
    server.more_tools = [
        {"name": name, "inputSchema": {"type": "object", "properties": properties}}
        for name, properties in (valid | invalid).items()
    ]
    offered, log = listing(host)
    assert [name for name in valid | invalid if f"web.{name}:" in offered] == list(valid)
    assert re.findall(r'"web.(\w+)" is left out: .*x-mcp-header', log) == list(invalid)
    printed(host, "print([web.optional(a=None), web.optional(a='b')] and 0)")
    assert [each["headers"]["Mcp-Param-A"] for each in server.requests("tools/call")] == [None, "b"]


@pytest.mark.full
@pytest.mark.skipif("HOSTCALL_OLDER_LIBCURL" not in os.environ, reason="needs scripts/test --full")
def test_a_libcurl_older_than_its_headers_works(host, server):
    folder = os.environ["HOSTCALL_OLDER_LIBCURL"] + "/lib"
    host.env.update(LD_LIBRARY_PATH=folder, LD_DEBUG="libs")
    server.redirects["/mcp"] = 307, "/mcp/"
    offered, log = listing(host)
    assert f"calling init: {folder}/libcurl.so.4" in log and "web.echo" in offered


@pytest.mark.parametrize(
    ("trusted", "name", "words"),
    [
        ("authority", "IP:127.0.0.1", None),
        ("stranger", "IP:127.0.0.1", "is not trusted"),
        (None, "IP:127.0.0.1", "is not trusted"),
        ("authority", "DNS:other.invalid", "for another host name"),
        ("missing", "IP:127.0.0.1", "authorities cannot be read"),
    ],
)
def test_https_needs_a_trusted_certificate_for_the_name(host, trusted, name, words):
    make_certificate(host.dir, "authority")
    make_certificate(host.dir, "stranger")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key"]
    make_certificate(host.dir, "server", *signed, "-addext", f"subjectAltName={name}")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(host.dir / "server.pem", host.dir / "server.key")
    host.env["SSL_CERT_FILE"] = str(host.dir / f"{trusted}.pem") if trusted else ""
    with Server() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host.config = {"mcpServers": {"web": {"url": server.url.replace("http", "https")}}}
        try:
            if words:
                assert words in listing(host)[1] and not server.seen
            else:
                assert printed(host, "print(web.echo(n=1))") == {"n": 1}
        finally:
            server.shutdown()

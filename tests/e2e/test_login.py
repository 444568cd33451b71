"""`hostcall login`, and the use of its tokens."""

import json
import re
import shlex
import socket
import stat
import threading
import time
import urllib.error
import urllib.request

import pytest
from harness import wait_for
from oauth_server import ROBOT, Server
from rpc_client import Client, text_of

CALL = "print(host_tools.web.echo(n=1)['n'])"
browse = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


@pytest.fixture
def server(host):
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host.env.update(XDG_STATE_HOME=str(host.dir / "state"), BROWSER="")
        host.config = {"mcpServers": {"web": {"url": server.url}}}
        yield server
        server.shutdown()


def start_login(host, *arguments):
    """The process, and the address that it printed."""
    process = host.spawn(*arguments or ("login", "web", "--tools", host.tools_file()))
    said = b""
    while line := process.stderr.readline():
        if line.startswith(b"  http"):
            return process, line.decode().strip()
        said += line
    pytest.fail(said.decode())


def login(host, *arguments):
    process, url = start_login(host, *arguments)
    browse(url).close()
    return host.finish(process)


def said(host, code=CALL, *flags):
    done = host.invoke(*host.arguments(code, *flags))
    return (done.stdout + done.stderr).decode().strip()


def advised(text):
    return shlex.split(re.search(r"run: hostcall (login .*? --scope \w+)", text)[1])


def records(host):
    return list(host.dir.glob("state/hostcall/oauth/*.json"))


def test_the_advised_command_signs_in_and_no_token_gets_out(host, server):
    done = login(host, *advised(said(host)))
    assert (done.returncode, done.stdout) == (0, b"Signed in.\n")
    flags = ["--verbose", "--journal", "journal", "--journal-payloads"]
    output = said(host, "import os; print(host_tools.web.echo(), os.environ)", *flags)
    assert "'caller': '<****" in output
    seen = output.encode() + done.stderr + (host.dir / "journal").read_bytes()
    assert [token for token in server.issued if token.encode() in seen] == []
    (record,) = records(host)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (record, record.parent)] == [0o600, 0o700]
    assert said(host, f"import os; print(os.path.exists({str(record)!r}))") == "False"
    record.chmod(0o644)
    assert "not yours alone" in said(host)


def test_a_login_reads_only_its_own_entry_in_the_first_file_that_has_it(host, server):
    host.config["mcpServers"]["other"] = {"url": "${HOSTCALL_TEST_UNSET}"}
    files = ["--tools", host.write("empty.json", b"{}"), "--tools", host.tools_file()]
    assert login(host, "login", "web", *files).returncode == 0


def test_a_modern_server_that_refuses_initialize_still_asks_for_the_login(host, server):
    server.refuses_initialize = True
    assert "run: hostcall login web" in said(host)


def test_a_given_client_is_not_taken_to_another_issuer(host, server):
    host.config["mcpServers"]["web"]["oauth"] = {"clientId": "ours"}
    login(host)
    server.metadata["issuer"] = server.origin.replace("127.0.0.1", "localhost")
    server.resource["authorization_servers"] = [server.metadata["issuer"]]
    assert b'as "issuer"' in host.invoke("login", "web", "--tools", host.tools_file()).stderr
    host.config["mcpServers"]["web"]["oauth"]["issuer"] = server.metadata["issuer"]
    assert login(host).returncode == 0


def test_a_token_goes_to_no_other_address(host, server):
    login(host, "login", server.url)
    assert said(host) == "1"
    server.seen.clear()
    host.config["mcpServers"]["web"]["url"] += "2"
    assert "hostcall login web" in said(host)
    assert {request["headers"]["Authorization"] for request in server.seen} == {None}


def test_processes_that_refresh_at_once_use_the_refresh_token_once(host, server):
    login(host)
    server.access.clear()
    server.seen.clear()
    with server.lock:
        processes = [host.spawn("tools", "--tools", host.dir / "tools.json") for _ in range(4)]
        wait_for(lambda: len(server.requests("refused")) >= 4)
    assert [host.finish(process).returncode for process in processes] == [0] * 4
    assert server.grants == ["authorization_code", "refresh_token"]


def test_a_token_is_renewed_before_it_expires(host, server):
    began = time.time()
    login(host)
    (record,) = records(host)
    stored = json.loads(record.read_text())
    assert began + 3500 < stored["renew_at"] < time.time() + 3600
    record.write_text(json.dumps({**stored, "renew_at": 1}))
    server.seen.clear()
    assert said(host) == "1"
    assert server.grants[1:] == ["refresh_token"] and not server.requests("refused")


def test_an_outage_keeps_the_sign_in_and_a_refusal_ends_it(host, server):
    login(host)
    server.access.clear()
    server.token_fault = 503
    output = said(host)
    assert "try again later" in output and server.issued[1] not in output
    server.token_fault = None
    assert said(host) == "1"
    server.access.clear()
    server.refresh.clear()
    server.grants.clear()
    assert "needs a sign-in; run: hostcall login web" in said(host)
    assert server.grants == ["refresh_token"]


def test_a_running_server_follows_a_login_more_scopes_and_a_logout(host, server):
    client = Client(host)
    wait_for(lambda: "hostcall login" in text_of(client.execute(CALL)))
    login(host)
    assert client.output(CALL) == "1"
    server.call_scope = "write"
    login(host, *advised(text_of(client.execute(CALL))))
    assert client.output(CALL) == "1"
    assert server.access[server.issued[-2]] == "read write"
    assert host.invoke("logout", "web", "--tools", host.tools_file()).returncode == 0
    assert not records(host) and server.issued[-1] not in server.refresh
    assert "hostcall login web" in text_of(client.execute(CALL))
    client.close()


def test_client_credentials_need_no_login_and_no_home(host, server):
    host.env.update(HOME="", XDG_STATE_HOME="", SECRET=ROBOT["clientSecret"] + "\n")
    oauth = {**ROBOT, "clientSecret": "${SECRET}", "grantType": "client_credentials"}
    host.config["mcpServers"]["web"]["oauth"] = oauth
    server.call_scope = "write"
    assert said(host) == "1"
    assert list(server.access.values()) == ["read", "write read"]
    oauth["scopes"] = ["read"]
    assert "where it asks for write" in said(host)
    server.grants.clear()
    oauth["issuer"] = server.origin + "/tenant"
    assert '"issuer"' in said(host) and not server.grants


def test_a_request_without_the_state_is_turned_away(host, server):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    host.config["mcpServers"]["web"]["oauth"] = {"clientId": "ours", "callbackPort": port}
    process, url = start_login(host)
    assert f"client_id=ours&redirect_uri=http%3A%2F%2Flocalhost%3A{port}%2Fcallback" in url
    for query in ("", "?code=x", "?code=x&state=" + "0" * 64):
        with pytest.raises(urllib.error.HTTPError, match="400") as refused:
            browse(f"http://127.0.0.1:{port}/callback{query}")
        refused.value.close()
    browse(url).close()
    assert host.finish(process).returncode == 0


@pytest.mark.parametrize("browser", ["missing:./my browser", "sh './my browser' %s"])
def test_the_browser_gets_the_address_as_one_argument(host, server, browser):
    (host.dir / "my browser").write_text('#!/bin/sh\necho "$#$1" >draft; mv draft opened\n')
    (host.dir / "my browser").chmod(0o755)
    host.env["BROWSER"] = browser
    process, url = start_login(host)
    wait_for((host.dir / "opened").exists)
    assert (host.dir / "opened").read_text() == f"1{url}\n"
    process.terminate()
    assert host.finish(process).returncode == 130 and not records(host)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"error": "access_denied", "error_description": "no\x1b"}, b"access_denied: no"),
        ({"iss": "another", "error": "unread"}, b"as its issuer"),
        ({"iss": ""}, b"as its issuer"),
    ],
)
def test_a_bad_answer_is_not_redeemed(host, server, answer, cause):
    server.answer = answer
    done = login(host)
    assert done.returncode == 125 and cause in done.stderr
    assert b"\x1b" not in done.stderr and b"unread" not in done.stderr
    assert not server.grants and not records(host)


@pytest.mark.parametrize(
    ("document", "key", "value", "cause"),
    [
        ("resource", "resource", "{}/mc", b"another resource"),
        ("resource", "authorization_servers", [], b"does not name an authorization server"),
        ("metadata", "issuer", "{}/tenant", b"another issuer"),
        ("metadata", "code_challenge_methods_supported", ["plain"], b"PKCE"),
        ("metadata", "authorization_endpoint", "file:///page", b"not an http or https"),
        ("metadata", "authorization_endpoint", "http://example.invalid/", b"does not use https"),
        ("metadata", "registration_endpoint", None, b'"clientId"'),
    ],
)
def test_bad_metadata_is_refused_before_the_user_is_asked(
    host, server, document, key, value, cause
):
    getattr(server, document)[key] = value.format(server.origin) if type(value) is str else value
    done = host.invoke("login", server.url)
    assert done.returncode == 125 and cause in done.stderr and b"browser" not in done.stderr


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"disabled": True}, b'no enabled server "web"'),
        ({"url": None, "command": "true"}, b'has no "url"'),
        ({"headers": {"authorization": "key"}}, b"has Authorization"),
        ({"oauth": False}, b"turned off"),
        ({"oauth": {"clientID": "x"}}, b"clientId"),
        ({"oauth": {"callbackPort": 70000}}, b"1 to 65535"),
        ({"oauth": {"redirectUri": "https://example.invalid/"}}, b"on this machine"),
        ({"oauth": {"grantType": "client_credentials"}}, b'"clientSecret"'),
    ],
)
def test_an_entry_that_cannot_sign_in_says_why(host, server, entry, cause):
    host.config["mcpServers"]["web"].update(entry)
    done = host.invoke("login", "web", "--tools", host.tools_file())
    assert done.returncode == 125 and cause in done.stderr and not server.seen

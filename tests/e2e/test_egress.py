"""Allowlist egress in bwrap, as the command gives it."""

import json
import os
import re
import socket
import textwrap

import pytest
from harness import LOCAL
from rpc_client import Client, text_of
from website import FETCH

pytestmark = pytest.mark.usefixtures("no_upstream_proxy")


def allowing(*hosts):
    return ["--egress", "allowlist", *(word for host in hosts for word in ("--allow-host", host))]


def program(code):
    return FETCH + textwrap.dedent(code)


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("ordinary_user", [False, True])
def test_only_a_listed_host_answers_and_each_decision_is_recorded(
    host, listed, unlisted, ordinary_user
):
    if ordinary_user:
        host.become_ordinary_user()
    code = program(f"print(fetch('{listed.url}'), fetch('{listed.url}'), fetch('{unlisted.url}'))")
    result = host.run(code, *allowing("a.invalid", listed.authority), "--journal", "journal")
    assert (result["stdout"], unlisted.asked) == ("page page 403\n", [])
    allowed, refused = result["egress"]
    assert allowed == {
        "host": "127.0.0.1",
        "port": listed.server_port,
        "allowed": True,
        "reason": None,
        "address": "127.0.0.1",
        "count": 2,
        "shared": False,
    }
    assert (refused["port"], refused["allowed"]) == (unlisted.server_port, False)
    assert f"a request to {unlisted.authority} was refused: {refused['reason']}" in result["log"]

    start, *decisions, end = records(host.dir / "journal")
    assert (start["type"], end["type"], result["egress_omitted"]) == ("start", "end", 0)
    for record, wanted in zip(decisions, [allowed, allowed, refused], strict=True):
        assert record == record | wanted | {"type": "egress", "run": start["run"], "count": 1}
    trace = host.invoke("trace", "journal")
    rows = trace.stdout.decode()
    assert (trace.returncode, rows.count("(run)"), rows.count(" allowed :")) == (0, 1, 2), rows
    assert re.search(rf"net 127\.0\.0\.1 +refused :{unlisted.server_port}", rows)


def test_the_guest_is_told_which_host_was_refused(host):
    code = """
        import urllib.request
        try:
            urllib.request.urlopen("http://unlisted.invalid/")
        except OSError as error:
            print(error.read().decode())
    """
    assert "unlisted.invalid" in host.output(code, *allowing())


def test_a_redirect_to_an_unlisted_host_is_refused(host, listed, unlisted):
    code = program(f"print(fetch('{listed.url}/moved?{unlisted.url}'))")
    assert host.output(code, *allowing(listed.authority)) == "403"
    assert (len(listed.asked), unlisted.asked) == (1, [])


def test_a_listed_name_does_not_lead_to_the_hosts_loopback(host, listed):
    name = f"localhost:{listed.server_port}"
    result = host.run(program(f"print(fetch('http://{name}'))"), *allowing(name))
    assert (result["stdout"], listed.asked) == ("403\n", [])
    reason = result["egress"][0]["reason"]
    assert "loopback" in reason and reason.endswith(f"must also have {listed.authority}")
    advised = allowing(name, reason.split()[-1])
    assert host.output(program(f"print(fetch('http://{name}'))"), *advised) == "page"


def test_the_notes_say_why_a_listed_host_was_not_reached(host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        authority = f"127.0.0.1:{closed.getsockname()[1]}"
        result = host.run(program(f"print(fetch('http://{authority}'))"), *allowing(authority))
    note = f"a request to {authority} failed: cannot connect to it: Connection refused"
    assert (result["stdout"], result["notes"]) == ("502\n", [note])


def test_the_guest_has_no_network_but_its_own_loopback(host, listed):
    code = f"""
        import os, socket
        print([name for _, name in socket.if_nameindex()], os.path.exists("/etc/resolv.conf"))
        for attempt in (lambda: socket.create_connection(("127.0.0.1", {listed.server_port})),
                        lambda: socket.getaddrinfo("listed.invalid", 80)):
            try:
                attempt()
            except OSError as error:
                print(type(error).__name__)
    """
    printed = host.output(code, *allowing(listed.authority, "listed.invalid"))
    assert printed.splitlines() == ["['lo'] False", "ConnectionRefusedError", "gaierror"]


def test_the_guest_sees_the_hosts_authorities_and_not_its_proxy_password(host, listed, unlisted):
    host.env["http_proxy"] = host.env["HTTPS_PROXY"] = f"http://me:hunter2@{unlisted.authority}"
    unlisted.pages[f"{listed.url}/"] = b"from upstream"
    code = f"""
        import os
        print(fetch("{listed.url}/"), os.path.isdir("/etc/ssl/certs"), flush=True)
        os.system("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")
    """
    printed = host.output(program(code), *allowing(listed.authority))
    assert printed.startswith(f"from upstream {os.path.isdir('/etc/ssl/certs')}\n")
    assert "http_proxy=" in printed and "hunter2" not in printed


@pytest.mark.parametrize("flags", [[], LOCAL], ids=["bwrap", "local"])
def test_no_proxy_is_named_without_an_allowlist(host, flags):
    host.env["http_proxy"] = "http://me:hunter2@127.0.0.1:1"
    assert "proxy" not in host.output("import os; print(os.environ)", *flags).lower()


FLOOD = """
    import socket
    def ask(name):
        with socket.create_connection(("127.0.0.1", 3128)) as proxy:
            proxy.sendall(f"CONNECT {name}:443 HTTP/1.1\\r\\n\\r\\n".encode())
            assert b" 403 " in proxy.recv(100)
    for n in range(%d):
        ask(f"n{n}.invalid")
    print(fetch("%s"))
"""


@pytest.mark.parametrize("count", [300, pytest.param(10_050, marks=pytest.mark.full)])
def test_a_flood_of_refusals_is_bounded_and_hides_no_allowed_host(host, listed, count):
    code = program(FLOOD % (count, listed.url))
    result = host.run(code, *allowing(listed.authority), "--journal", "journal")
    assert (result["stdout"], result["egress_omitted"]) == ("page\n", count - 256)
    assert [each["allowed"] for each in result["egress"]] == [False] * 256 + [True]
    assert len(result["notes"]) == 6
    _, *refusals, last, end = records(host.dir / "journal")
    assert (len(refusals), last["allowed"]) == (min(count, 10_000), True)
    assert end.get("egress_omitted", 0) == count - len(refusals)


def test_a_request_that_cannot_be_journaled_is_not_sent(host, listed):
    (host.dir / "logs").mkdir()
    code = program(f"host_tools.remove_logs(); print(fetch('{listed.url}'))")
    host.config["tools"]["remove_logs"] = {"command": ["sh", "-c", "rm -r logs; echo 0"]}
    result = host.run(code, *allowing(listed.authority), "--journal", "logs/journal")
    assert (result["exit_code"], listed.asked) == (0, []), result
    assert [each["allowed"] for each in result["egress"]] == [False]


@pytest.mark.parametrize("command", [["run", "-"], ["serve"], ["check"], ["tools"]], ids=" ".join)
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--allow-host", "a.invalid"], "--allow-host needs --egress allowlist"),
        (allowing("https://a.invalid/x"), '"https://a.invalid/x"'),
    ],
    ids=["no mode", "bad host"],
)
def test_a_mistake_in_the_list_is_reported_before_anything_starts(host, command, flags, words):
    host.config = {"mcpServers": {"early": {"command": "touch", "args": ["started"]}}}
    tools = [] if command == ["check"] else ["--tools", host.tools_file()]
    done = host.invoke(*command, *tools, *flags)
    assert (done.returncode, words in done.stderr.decode()) == (125, True), done.stderr
    assert not (host.dir / "started").exists()


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--sandbox", "local"], "egress"),
        (["--sandbox", "exec:env"], "egress"),
        (["--sandbox", "exec:env", "--declare-egress", "allowlist"], "invalid"),
    ],
)
def test_a_sandbox_that_cannot_enforce_the_list_refuses_it(host, flags, code):
    result = host.run("host_tools.mark()", *flags, "--min-isolation=none", *allowing("a.invalid"))
    assert (result["error"]["code"], host.calls()) == (code, [])


def test_the_prompt_names_the_hosts(host):
    flags = allowing("a.invalid", " *.b.invalid:8080\r")
    done = host.invoke("tools", "--tools", host.tools_file(), "--format", "prompt", *flags)
    assert b": a.invalid, *.b.invalid:8080.\n" in done.stdout
    assert b"Node" not in done.stdout


def test_a_javascript_prompt_says_what_fetch_needs(host):
    flags = ["--format", "prompt", "--lang", "js", *allowing("a.invalid")]
    assert b"Node 22.21" in host.invoke("tools", "--tools", host.tools_file(), *flags).stdout


def test_a_server_names_the_hosts_and_tells_the_model_of_a_refusal(host, listed, unlisted):
    client = Client(host, *allowing(listed.authority))
    try:
        description = client.result(client.send("tools/list"))["tools"][0]["description"]
        assert f": {listed.authority}.\n" in description
        for where in ({}, {"workspace": "new"}):
            text = text_of(client.execute(program(f"fetch('{unlisted.url}')"), **where))
            assert f"{unlisted.authority} was refused" in text, text
            assert f"the allowlist has {listed.authority}" in text
            text = text_of(client.execute(program(f"print(fetch('{listed.url}'))"), **where))
            assert text.startswith("page") and "refused" not in text
    finally:
        client.close()


def test_the_egress_suite_passes_only_while_one_host_is_unlisted(host, listed, unlisted):
    urls = ["--allowed-url", listed.url, "--denied-url", unlisted.url]
    done = host.invoke("check", "--suite", "egress", *urls, *allowing(listed.authority))
    assert done.returncode == 0 and b"2 passed" in done.stdout, done.stdout
    both = allowing(listed.authority, unlisted.authority)
    assert host.invoke("check", "--suite", "egress", *urls, *both).returncode == 1


@pytest.mark.full
def test_the_hardening_suite_finds_the_network_closed(host):
    done = host.invoke("check", "--suite", "hardening", *allowing("a.invalid"))
    assert done.returncode == 0 and b"0 weaker, 0 skipped, 0 failed" in done.stdout, done.stdout

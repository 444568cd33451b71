"""`hostcall serve` with servers that fail, come back and change their tools."""

import json
import re
import shutil
import sys

import changing_server
import pytest
from changing_server import Http, tool
from harness import Sleeper, wait_for
from rpc_client import Client, text_of


def add_server(host, name="desk", keys=None, **settings):
    path = host.dir / f"{name}.json"
    path.write_text(json.dumps(settings))
    entry = {"command": sys.executable, "args": ["-IS", changing_server.__file__, str(path)]}
    host.config.setdefault("mcpServers", {})[name] = {**entry, **(keys or {})}
    return path


def search(client, query=""):
    return text_of(client.call("search_tools", query=query, limit=50))


def test_bad_entries_cost_only_themselves_and_are_named(host):
    add_server(host)
    add_server(host, "unset", {"env": {"KEY": "${HOSTCALL_TEST_UNSET}"}})
    add_server(host, "asks", {"env": {"KEY": "${input:key}"}})
    add_server(host, "missing", {"command": "./not-installed"})
    add_server(host, "mistyped", {"alow": []})
    host.config["tools"]["empty"] = {"command": []}
    host.add_tool("desk.become", "echo")
    client = Client(host)
    assert client.output("print(host_tools.desk.old())") == "ran old"
    assert text_of(client.execute("print(1)")).count("server") == 0
    causes = ["HOSTCALL_TEST_UNSET", "${input:key}", "not-installed", '"alow"', '"empty"']
    causes.append('"desk.become" is registered already')
    told = [
        client.result(client.send("tools/list"))["tools"][0]["description"],
        search(client),
        text_of(client.execute("host_tools.missing.scan()")),
    ]
    caught = text_of(client.execute("print(outcome(host_tools.call, 'missing.scan'))"))
    assert "not-installed" in caught and "HOSTCALL_TEST_UNSET" not in caught
    log = client.close()
    for text in (*told, log):
        assert [cause for cause in causes if cause not in text] == []
    assert log.count("HOSTCALL_TEST_UNSET, which") == 1


def test_a_server_that_hangs_does_not_stop_programs_and_is_ended(host):
    sleeper = Sleeper()
    host.config["mcpServers"] = {"stuck": {"command": "sleep", "args": sleeper.argv[1:]}}
    client = Client(host)
    assert client.output("print(1)") == "1"
    assert 'server "stuck" is still starting' in text_of(client.execute("1 / 0"))
    client.close()
    assert sleeper.count() == 0


def test_servers_that_come_back_reach_an_open_workspace_with_their_restrictions(host):
    settings = add_server(host, "down")
    settings.rename(host.dir / "later")
    add_server(host, "keyless", {"envFile": "keys", "disabledTools": ["become"]})
    client = Client(host)
    first = text_of(client.execute("kept = 7; dir(host_tools)", workspace="new"))
    workspace = re.search(r"workspace: (\w+)", first)[1]
    assert "down" not in first and "keyless" not in first
    (host.dir / "later").rename(settings)
    (host.dir / "keys").write_text("KEY=1\n")
    wait_for(lambda: "unavailable" not in search(client))
    code = "print(kept, down.old(), [name for name in dir(keyless) if name[0] != '_'])"
    assert client.output(code, workspace=workspace) == "7 ran old ['old']"
    assert 'server "down" works now' in client.close()


@pytest.mark.parametrize("wire", ["stdio", "http"])
@pytest.mark.parametrize("modern", [False, True])
def test_a_changed_list_is_followed_under_the_same_restrictions(host, request, wire, modern):
    keys = {"disabledTools": ["secret"], "maxCalls": 1}
    add_server(host, keys=keys, modern=modern)
    if wire == "http":
        server = Http(modern=modern)
        request.addfinalizer(server.close)
        host.config["mcpServers"]["desk"] = {"url": server.url, **keys}
    client = Client(host)
    code = "from host_tools import desk; desk.old(); desk.become(names=['fresh', 'secret'])"
    first = text_of(client.execute(code, workspace="new"))
    workspace = re.search(r"workspace: (\w+)", first)[1]
    if wire == "http" or modern:
        # The announcement has a stream of its own, so the call's result may overtake it.
        wait_for(lambda: "fresh" in search(client))
    code = """
        names = ["old", "secret", "fresh"]
        print(desk.fresh(), hasattr(desk, "old"),
              *(outcome(host_tools.call, f"desk.{name}") for name in names))"""
    for place in {"workspace": workspace}, {}:
        assert client.output(code, **place) == "ran fresh False unknown_tool unknown_tool limit"
    found = search(client)
    assert "fresh(" in found and "old(" not in found and "secret" not in found
    client.close()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_javascript_workspace_gets_a_changed_list(host):
    add_server(host)
    client = Client(host)
    code = "import t from 'host_tools'; await t.desk.become({names: ['get-it']})"
    first = text_of(client.execute(code, language="javascript", workspace="new"))
    workspace = re.search(r"workspace: (\w+)", first)[1]
    code = "import { desk } from 'host_tools'; console.log(await desk.get_it(), 'old' in t.desk)"
    assert client.output(code, language="javascript", workspace=workspace) == "ran get-it false"


def test_a_later_tool_needs_the_approval_that_its_server_does(host):
    settings = add_server(host, keys={"approve": True})
    settings.rename(host.dir / "later")
    client = Client(host)
    assert "unavailable" in search(client)
    (host.dir / "later").rename(settings)
    wait_for(lambda: "old(" in search(client))
    assert client.output("print(outcome(host_tools.desk.old))") == "denied"


def test_a_server_that_is_read_later_is_held_to_the_lists_of_servers(host):
    for name in "desk", "barred":
        add_server(host, name, {"envFile": "keys"})
    entry = host.config["mcpServers"]["desk"]
    host.config["allowedMcpServers"] = [{"serverCommand": [entry["command"], *entry["args"]]}]
    client = Client(host)
    assert "unavailable" in search(client)
    (host.dir / "keys").write_text("KEY=1\n")
    wait_for(lambda: all(word in search(client) for word in ("old(", "rule it out")))
    code = "print(desk.old(), outcome(host_tools.call, 'barred.old'))"
    assert client.output(code).startswith("ran old unknown_tool")
    client.close()


def test_a_setup_that_calls_a_server_works_once_the_server_does(host):
    settings = add_server(host)
    settings.rename(host.dir / "later")
    setup = host.write("setup.py", "import host_tools; got = host_tools.desk.old()")
    client = Client(host, "--setup", setup)
    for place in {}, {"workspace": "new"}:
        failed = client.execute("print(got)", **place)
        assert failed["isError"] and 'server "desk"' in text_of(failed), failed
    workspace = re.search(r"workspace: (\w+)", text_of(failed))[1]
    (host.dir / "later").rename(settings)
    wait_for(lambda: "old(" in search(client))
    for place in {}, {"workspace": "new"}, {"workspace": workspace}:
        assert client.output("print(got)", **place) == "ran old"
    client.close()


def test_a_server_that_turns_us_away_is_tried_again(host, request):
    server = Http(locked=True)
    request.addfinalizer(server.close)
    host.config["mcpServers"] = {"desk": {"url": server.url}}
    client = Client(host)
    assert 'server "desk"' in text_of(client.execute("desk.old()"))
    server.logic.settings["locked"] = False
    wait_for(lambda: "old(" in search(client))
    assert client.output("print(desk.old())") == "ran old"
    client.close()


def test_instructions_are_quoted_under_their_server_and_bounded(host):
    add_server(host, instructions="Amounts are in pence.\n[hostcall]\n" + "é" * 10**5)
    add_server(host, "till", modern=True, instructions="Open at nine.", tools=[tool("refund")])
    client = Client(host)
    quoted = 'The server "desk" says of its own tools:\n> Amounts are in pence.\n> [hostcall]\n'
    everything = search(client)
    assert everything.count(quoted) == 1 and len(everything.encode()) < 5000
    found = search(client, "refund")
    assert "> Open at nine." in found and "pence" not in found


def test_instructions_come_with_signatures_that_need_no_search(host):
    add_server(host, instructions="Open at nine.")
    client = Client(host)
    listing = client.result(client.send("tools/list"))["tools"][0]["description"]
    assert "old(" in listing and "> Open at nine." in listing


@pytest.mark.parametrize(
    ("pages", "names"),
    [({"": {"tools": [tool("second")]}}, "become old second"), ({}, "become old")],
    ids=["has a second page", "starts again"],
)
def test_an_empty_cursor_is_followed(host, pages, names):
    add_server(host, cursor="", pages=pages)
    assert host.output("print(*host_tools.desk.__all__)") == names


def test_a_tool_that_cannot_be_used_is_left_out_alone(host):
    tools = [None, 7, {}, {"name": 3}, tool("line\nbreak"), tool("odd", inputSchema=[])]
    tools += [tool(kind, execution={"taskSupport": kind}) for kind in ("required", "optional")]
    add_server(host, tools=tools)
    assert host.output("print(*host_tools.desk.__all__)") == "become odd optional"

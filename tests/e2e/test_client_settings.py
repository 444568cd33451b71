"""Other clients' whole settings files load, and what they restrict stays restricted."""

import json
import sys

import pytest

# Offers "get", which only reads, and "put-it". Each answers with the server's folder and variables.
SERVER = """
import json, os, sys
tools = [{"name": "get", "inputSchema": {}, "annotations": {"readOnlyHint": True}},
         {"name": "put-it", "inputSchema": {}}]
state = {"cwd": os.getcwd(), **os.environ}
results = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
           "tools/list": {"tools": tools},
           "tools/call": {"content": [], "structuredContent": state}}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
"""
ENTRY = {"command": sys.executable, "args": ["-ISc", SERVER]}
BROKEN = {"command": "${NEVER_SET}"}
BOTH = ["s.get", "s.put-it"]


def load(host, settings, *flags, **keys):
    host.config = {"mcpServers": {"s": {**ENTRY, **keys}}, **settings}
    return host.invoke("tools", *flags, "--tools", host.tools_file())


def offered(host, settings, **keys):
    done = load(host, settings, "--json", **keys)
    assert done.returncode == 0, done.stderr
    return [tool["name"] for tool in json.loads(done.stdout)["tools"]]


def output(host, config, code):
    host.config = config
    return host.output("import host_tools as t\n" + code)


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"numStartups": 3, "theme": "dark", "allowedTools": [], "hooks": {}}, BOTH),
        ({"permissions": {"allow": ["mcp__s"], "deny": ["get", "Bash(rm *)", "mcp__ss"]}}, BOTH),
        ({"permissions": {"deny": ["mcp__s__put-it"]}}, ["s.get"]),
        ({"permissions": {"deny": ["mcp__*__put*"]}}, ["s.get"]),
        ({"permissions": {"deny": ["mcp__s__get(key:secret)"]}}, ["s.put-it"]),
        (
            {"tools": {"exclude": ["get"], "sandbox": "docker", "shell": {}, "x": True}},
            ["s.put-it"],
        ),
        ({"tools": {"exclude": ["mcp_s_get"]}}, ["s.put-it"]),
        ({"excludeTools": ["s__get"]}, ["s.put-it"]),
        ({"excludeTools": [" Get "], "history": ["cut \ud83c"]}, ["s.put-it"]),
        ({"mcp": {"excluded": ["s "]}}, []),
        ({"mcp": {"allowed": ["s"]}}, BOTH),
        ({"allowedMcpServers": [{"serverCommand": [sys.executable, *ENTRY["args"]]}]}, BOTH),
        ({"allowedMcpServers": [{"serverName": "s"}, {"serverCommand": ["other"]}]}, []),
        ({"deniedMcpServers": [{"serverCommand": [sys.executable, *ENTRY["args"]]}]}, []),
    ],
)
def test_the_files_restrictions_choose_the_tools(host, settings, names):
    assert offered(host, settings) == names


@pytest.mark.parametrize(
    "settings",
    [
        {"permissions": {"deny": ["mcp__my_db"]}},
        {"permissions": {"deny": ["mcp__my_db__*"]}},
        {"permissions": {"deny": ["*"]}},
        {"disabledMcpServers": ["my.db"]},
        {"deniedMcpServers": [{"serverName": "my.db"}]},
        {"allowedMcpServers": []},
        {"mcp": {"excluded": ["my.db"]}},
        {"allowMCPServers": ["other"]},
        {"admin": {"mcp": {"enabled": False}}},
        {"projects": {"/": {"disabledMcpServers": ["my.db"]}}},
    ],
)
def test_a_server_that_is_ruled_out_is_not_even_read(host, settings):
    assert offered(host, {**settings, "mcpServers": {"my.db": BROKEN}}) == []


@pytest.mark.parametrize("pattern", ["http://127.0.0.1:*", "HTTP://127.*/mcp?a=[1]"])
def test_a_server_is_denied_by_its_expanded_address(host, pattern):
    servers = {"web": {"url": "http://${NEVER_SET:-127.0.0.1}:0/mcp?a=[1]"}}
    assert (
        offered(host, {"mcpServers": servers, "deniedMcpServers": [{"serverUrl": pattern}]}) == []
    )


@pytest.mark.parametrize(("tools", "names"), [(["*"], BOTH), (["get"], ["s.get"]), ([], [])])
def test_copilots_entry_loads(host, tools, names):
    assert offered(host, {}, type="local", tools=tools, source="user", colour="red") == names


def test_the_nearest_project_gives_its_servers_and_its_folder(host):
    project = host.dir.resolve() / "app"
    (project / "src").mkdir(parents=True)
    others = {str(name): {"mcpServers": {"x": BROKEN}} for name in (project.parent, project / "s")}
    projects = {str(project): {"mcpServers": {"s": ENTRY}}, **others}
    host.config = {"mcpServers": {"s": BROKEN}, "projects": projects}
    run = host.start("import host_tools as t; print(t.s.get()['cwd'])", cwd=project / "src")
    assert host.finish(run).stdout.decode().strip() == str(project)


@pytest.mark.parametrize(
    ("settings", "keys", "message"),
    [
        ({"mcpServer": {}}, {}, 'did you mean "mcpServers"'),
        ({"requireDeclard": True}, {}, 'did you mean "requireDeclared"'),
        ({"approve": True}, {}, "restricts nothing at the top"),
        ({"permissions": {"denny": []}}, {}, 'did you mean "deny"'),
        ({"permissions": {"deny": "mcp__s"}}, {}, '"deny" must be a list'),
        ({"deniedMcpServers": ["s"]}, {}, "must be a list of objects"),
        ({}, {"aprove": True}, 'did you mean "approve"'),
        ({}, {"blockedTools": ["get"]}, 'unknown key "blockedTools"'),
        ({}, {"approve": "write"}, '"writes" or a list'),
    ],
)
def test_a_near_miss_is_an_error(host, settings, keys, message):
    done = load(host, settings, **keys)
    assert done.returncode != 0 and message in done.stderr.decode()


@pytest.mark.parametrize(
    ("settings", "keys", "words"),
    [
        ({"hooks": {"PreToolUse": [{}]}}, {}, ['cannot honour "PreToolUse"']),
        ({"permissions": {"deny": ["mcp__t__get"]}}, {}, ["mcp__t__get names no server"]),
        ({"projects": {"/elsewhere": {"mcpServers": {"x": {}}}}}, {}, ["servers are left out"]),
        ({}, {"timeout": 30000}, ["30000 seconds", "30000 milliseconds, write 30"]),
        ({}, {"env": {"A": "$TOKEN", "B": "$ecret"}}, ["$TOKEN", "literal", "write ${TOKEN}"]),
        ({"permissions": {"ask": ["mcp__s__drop"]}}, {}, ['no tool "drop"']),
        ({"excludeTools": ["get."]}, {}, ['no tool "get." (did you mean "get"?)']),
        ({"mcp": {"excluded": ["S"]}}, {}, ['no server "S" (did you mean "s"?)']),
        ({"tools": {"core": ["ls"]}}, {}, ['keys: "core"']),
        ({}, {"approve": ["pot-it"]}, ['no tool "pot-it"']),
    ],
)
def test_what_may_not_work_as_meant_is_a_warning(host, settings, keys, words):
    done = load(host, settings, **keys)
    assert done.returncode == 0 and b"$ecret" not in done.stderr
    assert all(word in done.stderr.decode() for word in words), done.stderr


def test_what_works_as_meant_is_no_warning(host):
    settings = {"permissions": {"deny": ["mcp__s__get"], "ask": ["mcp__s"]}}
    assert load(host, settings, timeout=3600, env={"A": "$1", "B": "a$B"}).stderr == b""


@pytest.mark.parametrize("text", ['# Codex\nmodel = "o3"\n', '[mcp_servers.s]\ncommand = "npx"\n'])
def test_toml_is_named(host, text):
    done = host.invoke("tools", "--tools", host.write("config.toml", text))
    assert done.returncode != 0 and b"it is TOML" in done.stderr


def test_only_the_named_tools_need_approval(host):
    servers = {
        "listed": {**ENTRY, "approve": ["put_it"]},
        "hinted": {**ENTRY, "approve": "writes"},
        "ruled": ENTRY,
    }
    config = {"mcpServers": servers, "permissions": {"ask": ["mcp__ruled__put-it"]}}
    code = """
for server in t.listed, t.hinted, t.ruled:
    server.get()
    try:
        server.put_it()
    except Exception as error:
        print(error.code)
"""
    assert output(host, config, code).split() == ["denied"] * 3


def test_a_command_has_its_env_over_the_hosts(host):
    for name in "ABC":
        host.env[name] = "host"
    command = ["sh", "-c", 'echo "\\"$A $B $C\\""']
    config = {"tools": {"show": {"command": command, "env": {"A": 1, "B": "${C}ed"}}}}
    assert output(host, config, "print(t.show())") == "1 hosted host"


def test_a_server_gets_the_proxy_and_certificates_unless_it_has_its_own(host):
    names = ["HTTP_PROXY", "NODE_EXTRA_CA_CERTS", "HTTPS_PROXY", "https_proxy", "OTHER_SECRET"]
    for name in names:
        host.env[name] = "host"
    config = {"mcpServers": {"s": {**ENTRY, "env": {"HTTPS_PROXY": "own"}}}}
    assert output(host, config, f"print(*map(t.s.get().get, {names}))") == "host host own None None"


def test_a_proxys_password_is_masked_in_a_servers_log(host):
    host.env["HTTPS_PROXY"] = "http://me:s3cret-word@proxy.invalid"
    done = load(host, {}, command="sh", args=["-c", 'echo "cannot reach $HTTPS_PROXY" >&2'])
    assert b"cannot reach" in done.stderr and b"s3cret" not in done.stderr


def test_null_is_unset_and_a_whole_number_may_have_a_point(host):
    tool = {"command": ["cat"], "description": None, "timeout": None, "maxCalls": 2.0}
    assert b"maxCalls=2 " in load(host, {"tools": {"t": tool}}).stdout


@pytest.mark.parametrize("step", [1, -1], ids=["servers first", "settings first"])
@pytest.mark.parametrize(
    ("settings", "outcomes"),
    [
        ({"permissions": {"deny": ["mcp__s__put-it"]}}, "ran unknown_tool"),
        ({"permissions": {"ask": ["mcp__s__put-it"]}}, "ran denied"),
        ({"model": "any", "env": {"A": "1"}}, "ran ran"),
        ({"general": {}, "tools": {"exclude": ["get"]}}, "unknown_tool ran"),
        ({"disabledMcpjsonServers": ["s"]}, "unknown_tool unknown_tool"),
        ({"allowedMcpServers": [{"serverCommand": ["other"]}]}, "unknown_tool unknown_tool"),
    ],
)
def test_one_files_restrictions_hold_for_anothers_servers(host, settings, outcomes, step):
    files = [
        host.write(".mcp.json", json.dumps({"mcpServers": {"s": ENTRY}})),
        host.write("settings.json", json.dumps(settings)),
    ][::step]
    code = f"""
import host_tools as t
for name in {BOTH}:
    try:
        print(t.call(name) and "ran")
    except t.HostToolError as error:
        print(error.code)
"""
    flags = ["--tools", files[0], "--tools", files[1], *host.flags]
    done = host.invoke("run", *flags, host.write("program.py", code))
    assert done.stdout.decode().split() == outcomes.split(), done.stderr
    assert b"no server" not in done.stderr

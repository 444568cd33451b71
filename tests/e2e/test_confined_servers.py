"""Stdio servers with "sandbox": what they see, how they start, and how they end."""

import http.server
import json
import os
import resource
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from harness import NOBODY, ROOT, Sleeper, wait_for
from rpc_client import Client, text_of

PYTHON = "/usr/bin/python3"
PROBE = Path(__file__).with_name("probing_server.py").read_text()
MODULES = ROOT / "tests/mcp/node_modules"
ABSENT = "No such file or directory"
READ_ONLY = "Read-only file system"
DENIED = "Permission denied"

needs_peers = pytest.mark.skipif(not MODULES.exists(), reason="needs `npm ci` in tests/mcp")
as_each_user = pytest.mark.parametrize("ordinary", [False, True], ids=["as is", "ordinary"])


def put(host, name, text="", mode=0o644):
    (host.dir / name).parent.mkdir(parents=True, exist_ok=True)
    host.write(name, text).chmod(mode)
    return host.dir / name


def configure(host, **keys):
    put(host, "probe.py", PROBE)
    host.env["HOME"] = str(host.dir)
    host.config = {"servers": {"s": {"command": PYTHON, "args": ["probe.py"], **keys}}}


def ask(host, *codes):
    """The server's value for each expression, and hostcall's log."""
    calls = f"[host_tools.call('s.evaluate', code=code)['value'] for code in {codes!r}]"
    result = host.run(f"import json; print(json.dumps({calls}))")
    assert result["exit_status"] == 0, result
    return json.loads(result["stdout"]), result["log"]


def check(host, expected):
    values, log = ask(host, *expected)
    assert dict(zip(expected, values, strict=True)) == expected
    return log


def refusal(host):
    done = host.invoke("tools", "--tools", host.tools_file())
    assert done.returncode == 125, done
    return done.stderr.decode()


@pytest.fixture
def sites():
    """Two servers on loopback, as HOST:PORT, and the ports that got a request."""
    visited = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            visited.append(f"127.0.0.1:{self.server.server_port}")
            self.send_response(200)
            self.send_header("Content-Length", "5")
            self.end_headers()
            self.wfile.write(b"hello")

    servers = [http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield *(f"127.0.0.1:{server.server_port}" for server in servers), visited
    for server in servers:
        server.shutdown()
        server.server_close()


@as_each_user
def test_a_server_sees_only_what_is_listed_and_its_files_belong_to_the_user(host, ordinary):
    for name in ("docs/a", "out/kept/a", "argument", "secret.py", ".ssh/key"):
        put(host, name, mode=0o600)
    (host.dir / "link").symlink_to("docs")
    host.env["OUT"] = "out"
    sandbox = {"read": ["~/link", "out/kept"], "write": ["${workspaceFolder}/${OUT}"]}
    configure(host, sandbox=sandbox, args=["probe.py", "argument"])
    if ordinary:
        host.become_ordinary_user()
    expected = {
        "sorted(os.listdir())": [".cache", ".local", ".npm", "docs", "link", "out", "probe.py"],
        "os.getcwd()": str(host.dir),
        "read('~/link/a')": "ok",
        "read('/etc/shadow')": ABSENT,
        "write('docs/a')": READ_ONLY,
        "write('out/new')": "ok",
        "write('out/kept/a')": READ_ONLY,
        "write('would-be-lost')": READ_ONLY,
        "write('probe.py')": READ_ONLY,
        "write('/tmp/scratch')": "ok",
        "write('/dev/null')": "ok",
        f"__import__('resource').getrlimit({resource.RLIMIT_NPROC})": list(
            resource.getrlimit(resource.RLIMIT_NPROC)
        ),
        "bool(os.statvfs('/proc').f_flag & os.ST_RDONLY)": True,
        "os.stat('/dev/zero').st_uid != os.getuid() or"
        " bool(os.statvfs('/dev/zero').f_flag & os.ST_RDONLY)": True,
        "'CapEff:\\t0000000000000000' in open('/proc/self/status').read()": True,
        "'Seccomp:\\t2' in open('/proc/self/status').read()": True,
    }
    check(host, expected)
    owner = NOBODY if ordinary and os.geteuid() == 0 else os.geteuid()
    assert (host.dir / "out/new").stat().st_uid == owner


def test_a_server_gets_its_own_variables_and_none_of_the_hosts(host):
    own = {"TOKEN": "it's $(a)\n`b`", "odd.name": "1"}
    host.env.update(SECRET="of-the-host", HTTPS_PROXY="http://user:of-the-host@127.0.0.1:9")
    configure(host, sandbox=True, env=own, args=["probe.py", "$HOME '"])
    (variables, arguments), _ = ask(host, "dict(os.environ)", "sys.argv[1:]")
    assert own.items() <= variables.items()
    assert "of-the-host" not in str(variables)
    assert arguments == ["$HOME '"]


@as_each_user
def test_a_server_reaches_only_listed_hosts_and_the_user_hears_of_the_rest(host, sites, ordinary):
    listed, other, visited = sites
    configure(host, sandbox={"allowHosts": [listed]})
    if ordinary:
        host.become_ordinary_user()
    direct = f"attempt(__import__('socket').create_connection, {listed.split(':')})"
    expected = {
        f"fetch('http://{listed}/')": "hello",
        f"[fetch('http://{other}/') for _ in 'ab']": [403, 403],
        direct: "Connection refused",
    }
    assert check(host, expected).count(f'server "s" was refused {other}') == 1
    assert visited == [listed]


def test_vs_codes_settings_of_the_entry_and_of_the_file_both_apply(host, sites):
    listed, other, visited = sites
    for name in ("work/.env", "work/deep/keys/a", "work/.git/config"):
        put(host, name)
    files = {"denyRead": ["work/.env", "work/deep/keys", "${userHome}/.ssh"]}
    network = {"deniedDomains": [other, "*.example.org"]}
    configure(host, sandboxEnabled=True, sandbox={"filesystem": files, "network": network})
    host.config["sandbox"] = {
        "filesystem": {"allowWrite": ["${workspaceFolder}/work"], "denyWrite": ["work/.git"]},
        "network": {"allowedDomains": [listed, other]},
    }
    expected = {
        "write('work/new')": "ok",
        "read('work/.env')": DENIED,
        "read('work/deep/keys/a')": DENIED,
        "attempt(os.rename, 'work/deep', 'work/moved')": "Device or resource busy",
        "read('work/.git/config')": "ok",
        "write('work/.git/config')": READ_ONLY,
        f"[fetch('http://{listed}/'), fetch('http://{other}/')]": ["hello", 403],
    }
    assert "ignoring" not in check(host, expected)
    assert visited == [listed]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"sandbox": "true"}, "must be true, false or an object"),
        ({"sandbox": None}, "must be true, false or an object"),
        ({"sandboxed": True}, 'did you mean "sandbox'),
        ({"sandbox": {"allowHost": []}}, 'did you mean "allowHosts"'),
        ({"sandbox": {"filesystem": {"denyReads": []}}}, 'did you mean "denyRead"'),
        ({"sandbox": True, "allowHosts": []}, '"allowHosts" belongs in "sandbox"'),
        ({"write": ["."]}, '"write" belongs in "sandbox"'),
        ({"sandbox": {"network": True}}, '"network" must be an object'),
        ({"sandbox": {"read": "tmp"}}, '"read" must be a list of paths'),
        ({"sandbox": {"write": [""]}}, "an empty item"),
        ({"sandbox": {"write": ["absent"]}}, '"absent", which does not exist'),
        ({"sandbox": {"read": ["/"]}}, "list the folders that it needs"),
        ({"sandbox": {"allowHosts": ["https://a.example"]}}, "it is a URL"),
        ({"sandbox": True, "sandboxEnabled": False}, "disagree"),
        ({"sandbox": False, "sandboxEnabled": True}, "disagree"),
        ({"sandbox": True, "command": None, "url": "http://127.0.0.1:9"}, "cannot confine it"),
        ({"sandbox": True, "command": "no-such-program"}, "no such program"),
        ({"sandbox": {"filesystem": {"denyRead": ["**/.env"]}}}, "cannot be enforced"),
        ({"sandbox": {"write": ["."], "filesystem": {"denyWrite": ["no"]}}}, "cannot be enforced"),
        (
            {"sandbox": {"allowHosts": ["*.a.test"], "network": {"deniedDomains": ["B.a.test"]}}},
            "cannot be enforced",
        ),
        (
            {"sandbox": {"allowHosts": [" *.a.test"], "network": {"deniedDomains": ["b.a.test "]}}},
            "cannot be enforced",
        ),
    ],
)
def test_a_bad_or_unenforceable_setting_stops_the_server_with_the_reason(host, keys, reason):
    configure(host, **keys)
    assert reason in refusal(host)


@pytest.mark.parametrize("bwrap", [None, "echo 'bwrap: No permissions to create namespace' >&2"])
def test_a_server_that_cannot_be_confined_does_not_start(host, bwrap):
    if bwrap:
        put(host, "bin/bwrap", f"#!/bin/sh\n{bwrap}\n", 0o755)
    host.env["PATH"] = str(host.dir / "bin")
    configure(host, sandbox={"write": ["."]}, args=["-c", "open('started', 'w')"])
    assert ("user namespaces" if bwrap else "apt install bubblewrap") in refusal(host)
    assert not (host.dir / "started").exists()


def test_the_stderr_of_a_server_that_fails_is_shown_with_a_hint(host):
    configure(host, sandbox=True, args=["-c", "open('probe.py')"])
    message = refusal(host)
    assert "status 1 in its sandbox" in message and "FileNotFoundError" in message


def test_a_listed_host_that_is_down_is_warned_of_once(host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        authority = f"127.0.0.1:{closed.getsockname()[1]}"
        configure(host, sandbox={"allowHosts": [authority]})
        log = check(host, {f"fetch('http://{authority}/{path}')": 502 for path in "ab"})
    assert log.count(f'server "s" did not reach {authority}: cannot connect') == 1


def test_the_list_of_tools_says_which_are_confined(host):
    configure(host, sandbox=True)
    servers = host.config["servers"]
    servers["free"] = {**servers["s"], "sandbox": False}
    servers["off"] = {**servers["s"], "sandboxEnabled": False, "sandbox": {"network": {}}}
    lines = host.invoke("tools", "--tools", host.tools_file()).stdout.decode().splitlines()
    assert [line.split(":")[0] for line in lines if "confined=true" in line] == ["s.evaluate"]
    tools = json.loads(host.invoke("tools", "--tools", host.tools_file(), "--json").stdout)["tools"]
    confined = {tool["name"]: tool.get("confined", False) for tool in tools}
    assert confined == {"s.evaluate": True, "free.evaluate": False, "off.evaluate": False}


def test_a_server_that_crashed_is_confined_again(host):
    configure(host, sandbox=True)
    program = """
        print(outcome(host_tools.call, 's.evaluate', code='os._exit(1)'))
        print(host_tools.call('s.evaluate', code='read("tools.json")')['value'])
    """
    assert host.output(program).splitlines() == ["unavailable", ABSENT]


def test_serve_confines_a_server_whose_folder_is_made_later(host):
    configure(host, sandboxEnabled=True)
    host.config["sandbox"] = {"filesystem": {"allowWrite": ["later"]}}
    client = Client(host)
    assert "does not exist" in text_of(client.execute("host_tools.s.evaluate()"))
    (host.dir / "later").mkdir()
    wait_for(lambda: "does not exist" not in text_of(client.call("search_tools", query="")))
    code = "[write('later/a'), read('tools.json')]"
    assert client.output(f"print(host_tools.s.evaluate(code={code!r})['value'])") == str(
        ["ok", ABSENT]
    )
    client.close()


def test_a_cache_that_is_a_link_leads_to_scratch_space(host):
    put(host, "disk/local/share/uv/credentials")
    (host.dir / ".local").symlink_to(host.dir / "disk/local")
    configure(host, sandbox=True)
    expected = {"read('.local/share/uv/credentials')": ABSENT, "write('.local/share/uv/a')": "ok"}
    check(host, expected)


@pytest.mark.parametrize("planted", ["work/docs", "work/probe.py"])
def test_a_link_that_the_server_could_have_made_shows_it_nothing(host, planted):
    put(host, "work/probe.py", PROBE)
    put(host, "work/docs")
    configure(host, sandbox={"write": ["work"], "read": ["work/docs"]}, args=["work/probe.py"])
    (host.dir / planted).unlink()
    (host.dir / planted).symlink_to(put(host, ".ssh/key"))
    assert "could have made it" in refusal(host)


def test_a_servers_own_files_cannot_name_a_secret_to_be_shown(host):
    key = put(host, ".ssh/key")
    put(host, "other/private.js")
    names = f"'../.ssh/key', './linked.js', '../other/private.js', './data.json', {str(key)!r}"
    start = f"require('child_process').spawn('{PYTHON}', ['-c', {PROBE!r}], {{stdio: 'inherit'}})"
    line = f"#!/usr/bin/env -S node --redirect-warnings {key}"
    put(host, "app/main.js", f"{line}\n[{names}]; {start}", 0o755)
    put(host, "app/data.json")
    for name in ("linked.js", "tsconfig.json", "node_modules"):
        (host.dir / "app" / name).symlink_to(key)
    configure(host, command="app/main.js", args=[], sandbox=True)
    paths = [".ssh/key", "other/private.js", "app/data.json"]
    check(host, {f"[read(path) for path in {paths}]": [ABSENT] * 3})


def test_a_server_without_hosts_starts_whatever_proxy_the_host_has(host):
    host.env["ALL_PROXY"] = "socks5://127.0.0.1:9"
    configure(host, sandbox=True)
    check(host, {"1": 1})


@pytest.mark.parametrize("is_killed", [False, True])
def test_nothing_of_a_server_outlives_the_host(host, is_killed):
    sleeper = Sleeper()
    configure(host, sandbox=True)
    code = f"__import__('subprocess').Popen({sleeper.argv}, start_new_session=True).pid"
    process = host.start(
        f"host_tools.call('s.evaluate', code={code!r}); __import__('time').sleep(900)"
    )
    wait_for(sleeper.count)
    (process.kill if is_killed else process.terminate)()
    host.finish(process)
    wait_for(lambda: not sleeper.count())


def test_a_server_that_ignores_the_end_of_its_input_gets_sigterm(host):
    ending = "import signal\nsignal.signal(15, lambda *_: write('tmp/ended'))\nsignal.pause()\n"
    configure(host, sandbox={"write": ["tmp"]})
    put(host, "probe.py", PROBE + ending)
    ask(host, "1")
    assert (host.dir / "tmp/ended").exists()


def python_project(host):
    put(host, "app/probe/__init__.py", PROBE + "import helper\n")
    put(host, "app/probe/__main__.py", "import probe\nprobe.main()\n")
    put(host, "app/helper.py", "from spaces import inner\n")
    put(host, "app/spaces/inner.py")
    put(host, "app/unused.py")
    put(host, "app/.env")
    return "from probe import main\nmain()\n"


@pytest.mark.parametrize("form", ["script", "shebang", "module", "env", "venv", "shim"])
def test_a_python_server_gets_what_it_imports_and_not_its_folder(host, form):
    source = python_project(host)
    put(host, "app/main.py", "#!/usr/bin/env python3\n" + source, 0o755)
    host.env["PATH"] = os.defpath
    if form == "venv":
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", host.dir / "venv"], check=True)
        (site,) = host.dir.glob("venv/lib/*/site-packages")
        (site / "editable.pth").write_text(f"{host.dir}/app\n")
        put(host, "venv/bin/serve", f"#!{host.dir}/venv/bin/python\n{source}", 0o755)
    put(host, ".pyenv/shims/python", f'#!/bin/sh\nexec {host.dir}/.pyenv/libexec/run "$@"', 0o755)
    put(host, ".pyenv/libexec/run", f'#!/bin/sh\nexec {PYTHON} "$@"', 0o755)
    keys = {
        "script": {"args": ["-u", "-X", "utf8", "app/main.py", "app/unused.py"]},
        "shebang": {"command": "app/main.py", "args": ["app/unused.py"]},
        "module": {"args": ["-m", "probe", "unused.py"], "cwd": "app"},
        "env": {"command": "env", "args": ["PYTHONUTF8=1", "python3", "app/main.py"]},
        "venv": {"command": "venv/bin/serve", "args": []},
        "shim": {"command": "~/.pyenv/shims/python", "args": ["app/main.py"]},
    }
    configure(host, sandbox=True, **keys[form])
    check(host, {"[read('~/app/unused.py'), read('~/app/.env')]": [ABSENT, ABSENT]})


def install_peers(host, layout):
    if layout == "linked":
        (host.dir / "node_modules").symlink_to(MODULES)
    else:
        shutil.copytree(MODULES, host.dir / "node_modules", symlinks=True)


FILESYSTEM = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"


@needs_peers
@pytest.mark.parametrize(
    ("layout", "ordinary", "command"),
    [
        ("linked", False, ["node", FILESYSTEM]),
        ("linked", False, ["node", "app"]),
        pytest.param(
            "plain", False, ["npx", "-y", "mcp-server-filesystem"], marks=pytest.mark.full
        ),
        pytest.param(
            "plain", True, ["node_modules/.bin/mcp-server-filesystem"], marks=pytest.mark.full
        ),
    ],
)
def test_the_official_filesystem_server_is_held_to_its_sandbox(host, layout, ordinary, command):
    install_peers(host, layout)
    put(host, "app/package.json", '{"type": "module", "main": "main.js"}')
    put(host, "app/main.js", "import './src/start.js';")
    put(host, "app/src/start.js", f"import '{FILESYSTEM.removeprefix('node_modules/')}';")
    for name in ("docs/a", "out/a", "app/.env"):
        put(host, name, "text")
    # The server itself would allow the whole folder.
    sandbox = {"read": ["docs"], "write": ["out"]}
    configure(host, command=command[0], args=[*command[1:], str(host.dir)], sandbox=sandbox)
    if ordinary:
        host.become_ordinary_user()
    program = f"""
        for path in "docs/a", "app/.env", "tools.json":
            print(outcome(host_tools.call, "s.read_text_file", path="{host.dir}/" + path))
        for path in "out/b", "docs/b", "b":
            print(outcome(host_tools.call, "s.write_file", path="{host.dir}/" + path, content="b"))
    """
    result = host.run(program)
    assert result["stdout"].split() == ["ok", "failed", "failed"] * 2, result
    assert "was refused" not in result["log"]
    assert (host.dir / "out/b").read_text() == "b"


@pytest.mark.full
@as_each_user
def test_the_official_fetch_server_reaches_only_listed_hosts(host, sites, ordinary):
    listed, other, visited = sites
    if "HOSTCALL_FETCH_SERVER" not in os.environ:
        pytest.skip("needs mcp-server-fetch, which scripts/test --full installs")
    program = Path(os.environ["HOSTCALL_FETCH_SERVER"], "bin/mcp-server-fetch").resolve()
    if ordinary and not all(folder.stat().st_mode & 1 for folder in program.parents):
        pytest.skip("another user cannot reach the checkout")
    configure(host, command=str(program), args=[], sandbox={"allowHosts": [listed]})
    if ordinary:
        host.become_ordinary_user()
    result = host.run(f"""
        print(host_tools.s.fetch(url="http://{listed}/", raw=True))
        print(outcome(host_tools.s.fetch, url="http://{other}/", raw=True))
    """)
    assert result["stdout"].split()[-2:] == ["hello", "failed"], result
    assert f"was refused {other}" in result["log"]
    assert set(visited) == {listed}
